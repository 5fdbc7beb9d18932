"""Find a warehouse's current snapshot, and keep it from being cleared while it is read."""

import contextlib
import fcntl
import os
import weakref
from pathlib import Path

from losslake.errors import WarehouseError
from losslake.store.layout import CURRENT, MANIFEST, SNAPSHOTS, VIEWS, Manifest, PathLike, warehouse_path
from losslake.store.sharing import share


def numbered(root: Path) -> list[Path]:
    """The snapshot folders, oldest first. Each is whole, since it got its name by a rename."""
    try:
        names = [name for name in os.listdir(root / SNAPSHOTS) if name.isascii() and name.isdigit()]
    except (FileNotFoundError, NotADirectoryError):
        return []
    return [root / SNAPSHOTS / name for name in sorted(names, key=int)]


def current(root: Path) -> Path | None:
    """A copy or an archive can have lost the link, or have turned it into a folder."""
    link = root / CURRENT
    with contextlib.suppress(OSError):
        target = root / SNAPSHOTS / os.path.basename(os.readlink(link).rstrip("/"))
        if target.is_dir():
            return target
    whole = [folder for folder in numbered(root) if (folder / MANIFEST).exists()]
    if whole:
        return whole[-1]
    return link if (link / MANIFEST).exists() else None


class Snapshot:
    """One state of the warehouse. It stays on disk until this object is closed or collected."""

    def __init__(self, warehouse: PathLike | None) -> None:
        self.root = warehouse_path(warehouse)
        while True:
            folder = current(self.root)
            if folder is None:
                raise WarehouseError(
                    f"there is no warehouse at {self.root}; make one with `losslake ingest LOG_FOLDER`, "
                    "or name another with --warehouse"
                )
            if self._pin(folder):
                break
            if current(self.root) == folder:
                raise WarehouseError(f"{folder / MANIFEST} is missing; restore it from a backup")
        self.folder = folder
        self.manifest = Manifest.read(folder)

    def _pin(self, folder: Path) -> bool:
        try:
            self.descriptor = os.open(folder / MANIFEST, os.O_RDONLY)
        except FileNotFoundError:
            return False
        self.close = weakref.finalize(self, os.close, self.descriptor)
        # Where the file system has no locks, the hour that a replaced snapshot stays must do.
        with contextlib.suppress(OSError):
            fcntl.flock(self.descriptor, fcntl.LOCK_SH)
        if (folder / MANIFEST).exists():
            return True
        self.close()
        return False


def refresh_views(folder: Path) -> str:
    """The snapshot's script. Its `views.sql` is brought up to date too, after a move or an upgrade."""
    from losslake.store.views import script

    text = script(str(folder))
    with contextlib.suppress(OSError):  # a read-only warehouse still opens
        if not (folder / VIEWS).exists() or (folder / VIEWS).read_bytes() != text.encode():
            scratch = folder / f".{VIEWS}.{os.urandom(6).hex()}"
            scratch.write_bytes(text.encode())
            share(scratch)
            scratch.replace(folder / VIEWS)
    return text
