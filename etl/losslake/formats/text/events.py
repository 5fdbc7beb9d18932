"""Find starts, resumes, checkpoints, ends and crashes, and from them the run's status."""

import re
from collections.abc import Mapping
from functools import lru_cache

import numpy as np

from losslake.formats.model import Event, EventKind, Status
from losslake.formats.text.cells import FIRST_REAL_TIME, Cells
from losslake.formats.text.shapes import Shapes
from losslake.formats.text.template import LONGEST_LINE, pattern, slot_of, template_of

_CUE = (
    r"(?i)sav|start|begin|running|resum|restor|load|finish|complet|done|stop|error|exception|interrupt|exit|"
    r"kill|cancel|memory|fault|abort|\xe4\xbf\x9d\xe5\xad\x98|\xe5\xae\x8c\xe6\x88\x90|\xe7\xbb\x93\xe6\x9d\x9f"
)
WORDINGS: Mapping[EventKind, str] = {
    "crash": (
        r"(?:^|^\[\w+\]: ?|\^C)(?:[a-z_][\w.]{0,80}\.)?(?:[A-Z]\w{0,60}(?:Error|Exception)(?::|\s*$)|KeyboardInterrupt)"
        r"|CUDA (?:error: )?out of memory|\bCANCELLED AT\b|DUE TO TIME LIMIT|oom[-_]kill|Out Of Memory"
        r"|(?:^|line 0+: +0+ )(?:Killed|Aborted|Segmentation fault|Bus error|Terminated)\b"
        r"|=>> PBS: job killed|TERM_(?:RUNLIMIT|MEMLIMIT|OWNER)|^srun: error: .{0,200}(?:Exited|Killed|Terminated)"
    ),
    "end": (
        r"(?i)\b(?:finished|done|completed?|end of) (?:the )?training\b(?! (?:for |of )?(?:epoch|step|batch|fold))"
        r"|(?<!epoch )(?<!0 )\btrain(?:ing)? (?:is |has |was )?(?:finished|completed?|done|ended)\b(?! (?:for |of )?(?:epoch|fold))"
        r"|\boptimization (?:done|finished)|\bearly stopping(?: triggered| at|[.!]*\s*$)|`Trainer.fit` stopped"
        r"|^\W*0+ epochs completed in|^(?:.{0,60}INFO\W+)?Training time 0+:00:00|训练(?:完成|结束)"
    ),
    "resume": r"(?i)\bresum(?:e|ed|ing)(?: training)? (?:from|at) (?!None)|\bloaded checkpoint .{0,300}\(epoch|Continuing training from",
    "start": r"(?i)\b(?:start(?:ing|ed)?|begin(?:ning)?|running) (?:of |the |to )?train(?:ing)?\b(?!.{0,12}epoch 0| ?[:=] ?[\w/])|\btraining (?:has )?start(?:ed|s)\b",
    "checkpoint": (
        r"(?i)\bsav(?:ing|ed)\b(?! (?:fig|plot|image|sample|result|predict|vocab|log|config|token|feature))"
        r"(?:.{0,40}?\b(?:model|checkpoint|ckpt|weights|state|snapshot|best|at (?:step|epoch|iter))|\W*$)"
        r"|\b(?:model|checkpoint|ckpt|weights)s? (?:\w+ ){0,2}saved\b|\bsave (?:the )?(?:best )?(?:model|checkpoint)\b(?!\w|\s*[:=]\s*(?:True|False|0))"
        r"|Snapshotting to|保存.{0,12}模型|模型.{0,9}保存"
    ),
}
_WORD = re.compile(r"[^\s'\"`,()\[\]]{3,400}")
_IS_PATH = re.compile(r"[/\\][\w.]|\w\.[A-Za-z]\w{0,11}$")
_TO_FOLDER = re.compile(r"(?:checkpoint|model) to ([\w.-]{1,200})\s*$")
_STAMP = pattern("<stamp>")
_LONGEST_DETAIL = 500
_LAUNCHER_ERRORS = ("ChildFailedError", "CalledProcessError", "srun: error", "ProcessRaisedException")


@lru_cache(maxsize=1 << 14)
def _kind_of(shape: bytes, wordings: tuple[tuple[EventKind, str], ...]) -> EventKind | None:
    text = shape[:2000].decode(errors="replace")
    return next((kind for kind, wording in wordings if re.search(wording, text)), None)


def find(
    shapes: Shapes, wordings: Mapping[EventKind, str], first: int, last: int
) -> tuple[list[Event], Status]:
    """`first` and `last` are the lines of the first and the last training record."""
    events: list[Event] = []
    key = tuple(wordings.items())
    for each in np.flatnonzero(shapes.matching(_CUE)).tolist():
        if kind := _kind_of(shapes.shapes[each], key):
            lines = shapes.lines_of([each])
            for line, time in zip(lines.tolist(), _times(shapes, each), strict=True):
                events.append(
                    Event(
                        kind,
                        line + 1,
                        None,
                        time if time > FIRST_REAL_TIME else None,
                        _detail(kind, shapes.line(line)),
                    )
                )
    events = _without_repeats(sorted(events, key=lambda event: event.position or 0), first + 1, last + 1)
    closing = [event.kind for event in events if (event.position or 0) > last]
    status: Status = "finished" if "end" in closing else "failed" if "crash" in closing else "partial"
    return events, status


def _times(shapes: Shapes, shape: int) -> list[float]:
    lines = shapes.lines_of([shape])
    if shapes.text.times is not None:
        return list(shapes.text.times[lines].tolist())
    if len(shapes.shapes[shape]) <= LONGEST_LINE and (
        stamp := _STAMP.search(template_of(shapes.shapes[shape]).text)
    ):
        return list(Cells(shapes, [shape], lines).stamps(slot_of(stamp[0])).tolist())
    return [np.nan] * len(lines)


def _detail(kind: EventKind, line: str) -> str | None:
    if kind != "checkpoint":
        return line.strip()[:_LONGEST_DETAIL]
    start = re.search(r"(?i)sav|snapshot|保存", line)
    rest = line[start.start() if start else 0 :][:2000]
    words = (
        word.rstrip(".:").rpartition("=")[2] if "/" not in word.partition("=")[0] else word.rstrip(".:")
        for word in _WORD.findall(rest)
    )
    folder = _TO_FOLDER.search(rest)
    paths = (word for word in words if _IS_PATH.search(word) and re.search("[A-Za-z]", word))
    return next(paths, folder[1] if folder else None)


def _without_repeats(events: list[Event], first: int, last: int) -> list[Event]:
    """Ranks announce one start many times, a save takes several lines, and one crash sets off others."""
    kept: list[Event] = []
    for event in events:
        position = event.position or 0
        if event.kind in ("crash", "end", "checkpoint") and position < first:
            continue
        if event.kind == "start" and first < position:
            continue  # normalize finds later launches by their steps
        before = kept[-1] if kept and kept[-1].kind == event.kind else None
        is_close = before is not None and position - (before.position or 0) <= (
            2 if event.kind == "checkpoint" else 400
        )
        if (
            before is None
            or not is_close
            or (
                event.kind == "checkpoint"
                and None not in (before.detail, event.detail)
                and before.detail != event.detail
            )
        ):
            if event.kind != "end" or position >= last:
                kept.append(event)
        elif before.detail is None or (
            event.kind == "crash" and any(each in before.detail for each in _LAUNCHER_ERRORS)
        ):
            kept[-1] = event
    return kept
