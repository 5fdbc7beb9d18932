"""Change a warehouse: take its lock, stage new files, and publish them with one rename."""

import contextlib
import fcntl
import os
import shutil
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from itertools import pairwise
from pathlib import Path

from losslake.config import FILE_NAME, MARKER
from losslake.errors import WarehouseError
from losslake.store import parquet, shard, snapshot
from losslake.store.layout import (
    CURRENT,
    EVIDENCE,
    MANIFEST,
    SNAPSHOTS,
    STAGING,
    VIEWS,
    Manifest,
    StoredFile,
    sync,
)
from losslake.store.sharing import make_folder, share
from losslake.store.views import script

GRACE_SECONDS = 3600
"""How long a replaced snapshot stays, for readers that opened it without our code."""

_ABOUT = "This folder is a losslake warehouse. `current` holds its tables as Parquet.\n"
_HARMLESS = {".DS_Store", ".gitkeep", ".gitignore", ".keep", "lost+found"}
_held: set[int] = set()


def _release_in_child() -> None:
    """A forked worker would share the lock, and keep it if its parent were killed."""
    while _held:
        os.close(_held.pop())


os.register_at_fork(after_in_child=_release_in_child)


class Writer:
    """The one process that may commit. `folder` and `manifest` are the snapshot it builds on."""

    def __init__(self, root: Path) -> None:
        self.root = root
        found = snapshot.current(root)
        self.manifest = Manifest.read(found) if found else Manifest()
        self.folder = (
            self._numbered(self.manifest.number) if found is None or found.name == CURRENT else found
        )
        shutil.rmtree(root / STAGING, ignore_errors=True)
        self.staging = root / STAGING / parquet.new_name()
        make_folder(self.staging)
        make_folder(root / SNAPSHOTS)
        if not (root / CURRENT).is_symlink():
            self._require_links()
        if found:
            self._recover(found)

    def _require_links(self) -> None:
        """Found out before any log is read, not at the first commit."""
        trial = self.staging / CURRENT
        try:
            trial.symlink_to(SNAPSHOTS)
        except OSError as error:
            if error.errno not in parquet.NO_LINKS:
                raise
            raise WarehouseError(
                f"cannot write to {self.root}: its file system allows no symbolic links, and a commit needs "
                "one. Give --warehouse a folder on another file system; the logs can stay where they are"
            ) from error
        trial.unlink()

    def _numbered(self, number: int) -> Path:
        return self.root / SNAPSHOTS / f"{number:06}"

    def _recover(self, found: Path) -> None:
        """Mend the link of a copied warehouse, and clear what a killed ingest left."""
        if found != self.folder:
            if FILE_NAME in self.manifest.configs and not (self.root / FILE_NAME).exists():
                self.write_config(self.manifest.configs[FILE_NAME])  # only `current` was copied
            found.rename(self.folder)
        link = self.root / CURRENT
        if not link.is_symlink() or os.readlink(link) != f"{SNAPSHOTS}/{self.folder.name}":
            if link.is_dir() and not link.is_symlink():
                link.rename(self.staging / "copied")
            self._point_at(self.folder)
        for folder in snapshot.numbered(self.root):
            if int(folder.name) > int(self.folder.name):
                self._discard(folder)
        snapshot.refresh_views(self.folder)

    def write_config(self, text: str) -> None:
        """Replace the warehouse's own `losslake.toml` in one step."""
        draft = self.staging / FILE_NAME
        parquet.write_bytes(draft, text.encode())
        draft.replace(self.root / FILE_NAME)
        sync(self.root)

    def commit(
        self, added: Iterable[StoredFile], removals: Mapping[str, shard.Removal], configs: dict[str, str]
    ) -> None:
        """Publish the staged files `added`, less the `removals`, which are by shard, old or staged."""
        has_empty = any(file.shard == shard.EMPTY for file in self.manifest.files)
        added = list(added) if has_empty else [*shard.empty_shard(self.staging), *added]
        files: list[shard.Located] = []
        for root, members in ((self.folder, self.manifest.files), (self.staging, added)):
            for file in members:
                removal = removals.get(file.shard)
                files += shard.without(root, file, removal, self.staging) if removal else [(root, file)]
        newest = {file.shard for file in added[-1:]}
        self.publish(shard.compact(files, self.staging, leave=newest), configs)

    def assume(self, files: list[shard.Located]) -> None:
        """Build on these files as if they were the snapshot. Nothing is published until the next commit."""
        base = self.staging / "assumed"
        _link_all(files, base)
        self.folder = base
        self.manifest = Manifest(self.manifest.number, [file for _, file in files], self.manifest.configs)

    def publish(self, files: list[shard.Located], configs: dict[str, str]) -> None:
        last = max((int(folder.name) for folder in snapshot.numbered(self.root)), default=0)
        manifest = Manifest(max(last, self.manifest.number) + 1, [file for _, file in files], configs)
        draft, final = self.staging / "snapshot", self._numbered(manifest.number)
        folders = {draft / file.path.rpartition("/")[0] for file in manifest.files}
        for folder in folders:
            make_folder(folder)
        _link_all(files, draft)
        (draft / VIEWS).write_bytes(script(str(final)).encode())
        (draft / MANIFEST).write_text(manifest.to_json())
        share(draft / VIEWS)
        share(draft / MANIFEST)
        for path in (draft / VIEWS, draft / MANIFEST, *folders, draft / "metrics", draft):
            sync(path)
        draft.rename(final)
        sync(final.parent)
        self._point_at(final)
        self.folder, self.manifest = final, manifest
        for leftover in self.staging.iterdir():
            shutil.rmtree(leftover, ignore_errors=True)

    def _point_at(self, folder: Path) -> None:
        link = self.staging / CURRENT
        link.symlink_to(f"{SNAPSHOTS}/{folder.name}")
        link.replace(self.root / CURRENT)
        sync(self.root)

    def clear_old(self) -> None:
        for folder, successor in pairwise(snapshot.numbered(self.root)):
            if folder != self.folder and time.time() - _made_at(successor) > GRACE_SECONDS:
                self._discard(folder)

    def clear_old_evidence(self) -> None:
        """Take from the replaced snapshots the evidence that the present one lacks. Queries read none."""
        needed = {file.path for file in self.manifest.files}
        for folder in snapshot.numbered(self.root):
            for path in (folder / EVIDENCE).glob("*"):
                if f"{EVIDENCE}/{path.name}" not in needed:
                    path.unlink()

    def _discard(self, folder: Path) -> None:
        """Unless a reader holds it. It leaves by a rename, so no one finds half of it."""
        with contextlib.ExitStack() as stack, contextlib.suppress(BlockingIOError, PermissionError):
            if (folder / MANIFEST).exists():
                fcntl.flock(
                    stack.enter_context(open(folder / MANIFEST, "r+b")), fcntl.LOCK_EX | fcntl.LOCK_NB
                )
            shutil.rmtree(folder.rename(self.staging / f"old-{folder.name}"), ignore_errors=True)


def _link_all(files: list[shard.Located], into: Path) -> None:
    """Bundles can share a chunk, which is then listed once for each."""
    for path, root in {file.path: root for root, file in files}.items():
        parquet.link_or_copy(root / path, into / path)


def _made_at(folder: Path) -> float:
    try:
        return (folder / MANIFEST).stat().st_mtime
    except FileNotFoundError:
        return 0.0


def _claim(root: Path) -> None:
    if found := snapshot.current(root):
        with contextlib.suppress(FileNotFoundError):  # another ingest cleared it; `Writer` looks again
            Manifest.read(found)
    elif root.exists() and not root.is_dir():
        raise WarehouseError(f"{root} is a file, so it cannot be the warehouse")
    elif root.exists() and MARKER not in (names := set(os.listdir(root))) and names - _HARMLESS:
        raise WarehouseError(
            f"{root} holds other files and is no warehouse; give --warehouse a new or empty folder"
        )
    make_folder(root)


@contextlib.contextmanager
def writing(root: Path, on_wait: Callable[[str], None]) -> Iterator[Writer]:
    """Hold the warehouse's lock, making the warehouse if there is none. The lock dies with the process."""
    try:
        _claim(root)
        descriptor = os.open(root / MARKER, os.O_RDWR | os.O_CREAT, 0o666)
        _held.add(descriptor)
        try:
            share(root / MARKER)
            try:
                fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                on_wait(f"waiting for another ingest into {root} to finish")
                fcntl.flock(descriptor, fcntl.LOCK_EX)
            if not os.fstat(descriptor).st_size:
                os.write(descriptor, _ABOUT.encode())
            writer = Writer(root)
            try:
                writer.clear_old()
                yield writer
            finally:
                shutil.rmtree(root / STAGING, ignore_errors=True)
        finally:
            _held.discard(descriptor)
            os.close(descriptor)
    except OSError as error:
        cause = str(error.strerror or error).lower()
        raise WarehouseError(
            f"cannot write to {root}: {cause}. What was committed before is intact"
        ) from error
