"""TensorBoard event files: scalars in both encodings, hparams, settings logged as text, and session logs.

`records` frames the file, `events` parses one record, `columns` reads all records like it at once,
`notes` reads settings, and `folders` finds the run.
"""

from collections.abc import Iterator

from losslake.decode import Source
from losslake.errors import NotALogError
from losslake.formats.model import CERTAIN, Format, Log, Match

_LFS_POINTER = b"version https://git-lfs"
_APPLE_DOUBLE = b"\x00\x05\x16\x07"


def sniff(source: Source) -> Match | None:
    head = source.head
    if "tfevents" in source.name:
        # An export may keep the name. Text is left to other formats.
        if b"\0" in head[:8] or head.startswith(_LFS_POINTER) or source.is_binary:
            return Match(CERTAIN, "its name holds tfevents")
    elif head[2:8] == bytes(6) and head[23:35] == b"brain.Event:":
        return Match(CERTAIN, "its first record names TensorBoard's file version")
    return None


def read(source: Source) -> Iterator[Log]:
    from losslake.formats.tensorboard.assemble import read_events

    if source.name.endswith(".profile-empty"):
        raise NotALogError("it only marks a profiler's folder")
    if source.head.startswith(_LFS_POINTER):
        raise NotALogError("it is a Git LFS pointer; `git lfs pull` fetches the event file")
    if source.head.startswith(_APPLE_DOUBLE):
        raise NotALogError("it holds macOS attributes of another file")
    yield read_events(source)


FORMATS = [Format("tensorboard", sniff, read, precision=50)]
