"""List the files under local paths and URLs."""

import os
import posixpath
import stat
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from losslake.config import FILE_NAME, MARKER
from losslake.discover.folders import home

# Folders of code and caches, which are large and hold no runs. A folder named outright is still read.
IGNORED = {".git", ".hg", ".svn", "__pycache__", "node_modules", "site-packages", ".ipynb_checkpoints"}
IGNORED |= {".trash", ".mypy_cache", ".ruff_cache", ".pytest_cache", "__MACOSX"}
FOREIGN_MARKS = {MARKER, "pyvenv.cfg", "conda-meta"}
_SQLITE_PAGE = 512
"""The size of every SQLite database is a multiple of this."""


class Entry(NamedTuple):
    path: str
    """Absolute or a URL, as it is stored: valid UTF-8, with no credentials."""
    size: int
    stamp: str
    location: str
    """What to open."""
    has_size: bool = True
    """False where a server does not tell it. `size` then means nothing until the file is opened."""


@dataclass
class Listing:
    roots: list[str] = field(default_factory=list)
    """The folders that were listed, and those of the files named outright."""
    entries: dict[str, Entry] = field(default_factory=dict)
    named: set[str] = field(default_factory=set)
    configs: list[Entry] = field(default_factory=list)
    failures: dict[str, str] = field(default_factory=dict)
    """Why a path could not be listed."""
    _common: dict[str, str] = field(default_factory=dict)

    def add(self, entry: Entry) -> None:
        if entry.path.endswith(f"/{FILE_NAME}"):
            self.configs.append(entry)
        else:
            self.entries[entry.path] = entry

    def root_of(self, path: str) -> str:
        """What run names are relative to: the folder common to all roots in the same place."""
        scheme, mark, _ = path.rpartition("://")
        if scheme not in self._common:
            alike = [root.rpartition("://")[2] for root in self.roots if root.rpartition("://")[0] == scheme]
            self._common[scheme] = scheme + mark + posixpath.commonpath(alike)
        return self._common[scheme]


def respell(listing: Listing, known: Collection[str]) -> None:
    """Give the files of a run folder that is `known` by another path, as through a link, that other path."""
    new = {home(path) for path in listing.entries if path not in known and not is_url(path)}
    old = {home(path) for path in known if not is_url(path)} if new else set()
    if not (old and new - old):
        return
    spellings = {_identity(folder): folder for folder in sorted(old, reverse=True)}
    moves = {
        folder: spellings[key] for folder in new - old if (key := _identity(folder)) and key in spellings
    }

    def moved(path: str) -> str:
        folder = home(path)
        return moves[folder] + path.removeprefix(folder) if folder in moves else path

    if moves:
        entries = [entry._replace(path=moved(entry.path)) for entry in listing.entries.values()]
        listing.entries, listing.named = {each.path: each for each in entries}, set(map(moved, listing.named))
        listing.configs = [entry._replace(path=moved(entry.path)) for entry in listing.configs]


def _identity(folder: str) -> tuple[int, int] | None:
    try:
        status = os.stat(folder)
    except OSError:
        return None
    return (status.st_dev, status.st_ino) if status.st_ino else None


def is_url(path: str) -> bool:
    return "://" in path


def is_web(path: str) -> bool:
    return path.startswith(("http://", "https://"))


def as_text(location: str) -> str:
    """A name with bytes that are not UTF-8 is stored with them spelt out, as in `\\xff`."""
    return location if location.isascii() else os.fsencode(location).decode("utf-8", "backslashreplace")


def entry_for(location: str, status: os.stat_result) -> Entry:
    stamp = f"{status.st_mtime_ns}:{status.st_ctime_ns}"
    if status.st_size % _SQLITE_PAGE == 0:  # which spares nearly every other file a second look
        stamp += _write_ahead_stamp(location)
    return Entry(as_text(location), status.st_size, stamp, location)


def _write_ahead_stamp(location: str) -> str:
    """A SQLite database in WAL mode grows in a file beside it, while its own size and times stand still.

    That file's ctime is left out, since SQLite sets its owner when root so much as reads the database.
    """
    try:
        status = os.stat(f"{os.path.realpath(location)}-wal")
    except OSError:
        return ""
    return f"+{status.st_size}:{status.st_mtime_ns}" if status.st_size else ""


def look_up(path: str) -> Entry | None:
    """A local file as it is now, or None if it has gone."""
    try:
        status = os.stat(path)
    except (OSError, ValueError):
        return None
    return entry_for(path, status) if stat.S_ISREG(status.st_mode) else None


def find(paths: Iterable[str], storage_options: Mapping[str, Any]) -> Listing:
    listing, walk = Listing(), _Walk()
    for path in paths:
        path = path.removeprefix("file://")
        if is_url(path):
            from losslake.discover.remote import list_url

            list_url(path, storage_options, listing)
        else:
            walk.start(os.path.abspath(path), listing)
    walk.follow_links(listing)
    return listing


class _Walk:
    """Links are followed last, and only to what was not reached directly, so loops end."""

    def __init__(self) -> None:
        self._seen: set[tuple[int, int]] = set()
        self._links: list[str] = []

    def start(self, location: str, listing: Listing) -> None:
        path = as_text(location)
        try:
            status = os.stat(location)
        except OSError as error:
            listing.failures[path] = str(error.strerror).lower()
            return
        if stat.S_ISDIR(status.st_mode):
            listing.roots.append(path)
            self._descend(location, listing)
        elif stat.S_ISREG(status.st_mode):
            listing.roots.append(posixpath.dirname(path))
            listing.named.add(path)
            listing.add(entry_for(location, status))
        else:
            listing.failures[path] = "it is a pipe or device; save its output to a file first"

    def _is_new(self, status: os.stat_result) -> bool:
        count = len(self._seen)
        self._seen.add((status.st_dev, status.st_ino))
        return len(self._seen) > count or not status.st_ino

    def _descend(self, top: str, listing: Listing) -> None:
        waiting = [top]
        while waiting:
            folder = waiting.pop()
            try:
                if not self._is_new(os.stat(folder)):
                    continue
                with os.scandir(folder) as scan:
                    children = list(scan)
            except (FileNotFoundError, NotADirectoryError):
                continue
            except OSError as error:
                listing.failures[as_text(folder)] = (
                    f"the folder cannot be listed: {str(error.strerror).lower()}"
                )
                continue
            if FOREIGN_MARKS.isdisjoint(child.name for child in children):
                waiting += [child.path for child in children if self._visit(child, listing)]

    def _visit(self, child: os.DirEntry[str], listing: Listing) -> bool:
        """Lists a file, and says whether it is a folder to enter."""
        try:
            if child.is_symlink():
                self._links.append(child.path)
            elif child.is_dir():
                return child.name not in IGNORED
            elif child.is_file():
                status = child.stat()
                self._is_new(status)
                listing.add(entry_for(child.path, status))
        except FileNotFoundError:
            pass
        except OSError as error:
            listing.failures[as_text(child.path)] = str(error.strerror).lower()
        return False

    def follow_links(self, listing: Listing) -> None:
        while self._links:
            links, self._links = sorted(self._links), []
            for link in links:
                try:
                    status = os.stat(link)
                except OSError:  # dangling, or a loop
                    continue
                if stat.S_ISREG(status.st_mode) and self._is_new(status):
                    listing.add(entry_for(link, status))
                # A link to a folder above itself would bring in everything around the logs.
                elif stat.S_ISDIR(status.st_mode) and not _leads_up(link):
                    self._descend(link, listing)


def _leads_up(link: str) -> bool:
    target = os.path.realpath(link).rstrip("/") + "/"
    return (os.path.realpath(os.path.dirname(link)) + "/").startswith(target)


def has_gone(path: str) -> bool:
    """Whether a path is known to be no more. A URL is not looked up."""
    return not is_url(path) and not os.path.lexists(path)
