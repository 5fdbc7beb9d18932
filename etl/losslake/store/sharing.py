"""Let a group share a warehouse: what is made in a setgid folder gets the group's rights to that folder.

The umask would take them away, and it belongs to the whole process, so it is left alone.
"""

import contextlib
import stat
from pathlib import Path


def share(path: Path) -> None:
    """Files need the right to write too, though none is changed: Linux asks for it to make a hard link."""
    around = path.parent.stat().st_mode
    if around & stat.S_ISGID and around & stat.S_IWGRP:
        mode = path.stat().st_mode
        rights = stat.S_IRWXG if stat.S_ISDIR(mode) else stat.S_IRGRP | stat.S_IWGRP
        with contextlib.suppress(PermissionError):  # another member made it, or the file system has no modes
            path.chmod(stat.S_IMODE(mode) | (around & rights))


def make_folder(path: Path) -> None:
    """With those above it, unless it exists."""
    if not path.is_dir():
        make_folder(path.parent)
        path.mkdir(exist_ok=True)
        share(path)
