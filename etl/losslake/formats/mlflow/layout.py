"""Find a file's place in an MLflow file store: `<experiment id>/<run id>/metrics/<key>` and so on."""

import posixpath
import re
from typing import NamedTuple

from losslake.decode import Source

_RUN_ID = r"[0-9a-f]{32}"
_IN_RUN = re.compile(rf"(.*?/{_RUN_ID})/(?:(metrics|params|tags)/(.+)|meta\.yaml)", re.DOTALL)
_STORE = r"/ml(?:runs|artifacts)/(?:\.trash/)?"
_BOOKKEEPING = re.compile(
    rf"{_STORE}(?:models/|\d+/(?:meta\.yaml$|(?:tags|datasets|models|traces)/)|[^/]+/{_RUN_ID}/)"
    rf"|/\d+/(?:{_RUN_ID}/(?:artifacts|inputs|outputs)|models/m-{_RUN_ID}|datasets/{_RUN_ID})/"
)
_METRIC_LINE = re.compile(
    rb"(?:\xef\xbb\xbf)?\d{10}(?:\d{3})? (?:[-+.\de]+|nan|-?inf)(?: -?\d+(?: \S+ \S+)?)?\r?\n"
)


class Place(NamedTuple):
    kind: str
    """`metrics`, `params`, `tags`, `meta`, or `other` for a file that tells nothing of a run's course."""
    run: str = ""
    """The run's folder."""
    name: str = ""


def locate(source: Source) -> Place | None:
    path = posixpath.join(source.folder, source.name)
    in_run = _IN_RUN.fullmatch(path)
    if _BOOKKEEPING.search(in_run[1] if in_run else path):
        return Place("other")
    if in_run and (posixpath.basename(posixpath.dirname(in_run[1])).isdigit() or not _has_suffix(source)):
        return Place(in_run[2] or "meta", in_run[1], in_run[3] or "")
    # A run's folder that was renamed is known by what its files hold.
    if source.name == "meta.yaml":
        if b"\nrun_uuid: " in source.head or (b"\nrun_id: " in source.head and b"\nstatus: " in source.head):
            return Place("meta", source.folder)
        return Place("other") if source.head.startswith(b"artifact_location: ") else None
    run, is_metric, name = path.rpartition("/metrics/")
    return Place("metrics", run, name) if is_metric and _METRIC_LINE.match(source.head) else None


def _has_suffix(source: Source) -> bool:
    """Other tools name folders by a hash too, but give their files a suffix."""
    return source.name.endswith((".json", ".jsonl", ".csv", ".tsv", ".txt", ".log", ".yaml"))
