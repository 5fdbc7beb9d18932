"""Corrections by hand. Each is an entry in the warehouse's `losslake.toml`, and is undone by deleting it."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any, NamedTuple

import tomlkit

from losslake.config import FILE_NAME, Config
from losslake.errors import LosslakeError, UsageError
from losslake.masking import Scalar, mask_param, mask_text
from losslake.pipeline import configs
from losslake.pipeline.coordinator import remake
from losslake.pipeline.migration import upgraded
from losslake.pipeline.summary import IngestedRun
from losslake.runs.declare import split_from
from losslake.store.catalog import Catalog
from losslake.store.layout import PathLike
from losslake.store.rows import RunRow
from losslake.store.snapshot import Snapshot
from losslake.store.transaction import Writer
from losslake.terminal import plain

_HEADING = "# Corrections made by hand. Edit or delete an entry, then run `losslake rebuild`.\n"

Runs = str | Iterable[str]
OnWait = Callable[[str], None]


class _Edit(NamedTuple):
    writer: Writer
    chosen: list[RunRow]
    document: tomlkit.TOMLDocument

    def entries(self, run_id: str) -> list[Any]:
        return [each for each in self.document.get("runs", []) if each.get("id") == run_id]

    def add(self, run: RunRow) -> Any:
        entry = tomlkit.table().add("id", run.run_id)
        entry["id"].comment(plain(run.name))
        self.document.setdefault("runs", tomlkit.aot()).append(entry)
        return self.document["runs"][-1]

    def apply(self) -> list[RunRow]:
        """Gives every run. The file is written first, so after a kill the next ingest applies it."""
        text = tomlkit.dumps(self.document)
        config = configs.remembered(self.writer, text)
        self.writer.write_config(text)
        remake(self.writer, config, ())
        runs = Catalog(self.writer.folder, self.writer.manifest).runs.values()
        return sorted(runs, key=lambda run: (run.name, run.run_id))


@contextmanager
def _editing(runs: Runs, warehouse: PathLike | None, on_wait: OnWait) -> Iterator[_Edit]:
    snapshot = Snapshot(warehouse)
    snapshot.close()
    with upgraded(snapshot.root, on_wait) as writer:
        path = snapshot.root / FILE_NAME
        try:
            text = path.read_text(encoding="utf-8-sig") if path.exists() else _HEADING
        except UnicodeDecodeError as error:
            raise UsageError(f"{path} cannot be read: {error}") from error
        Config({str(path): text})  # which names any mistake in it
        yield _Edit(writer, Catalog(writer.folder, writer.manifest).choose(runs), tomlkit.parse(text))


def _brief(runs: Iterable[RunRow]) -> list[IngestedRun]:
    return [IngestedRun(run.run_id, run.name, run.format, run.points) for run in runs]


def annotate(
    runs: Runs,
    warehouse: PathLike | None = None,
    *,
    name: str | None = None,
    tags: str | Iterable[str] = (),
    note: str | None = None,
    group: str | None = None,
    settings: Mapping[str, Scalar] | None = None,
    on_wait: OnWait = lambda message: None,
) -> list[IngestedRun]:
    """Rename, tag, note or regroup the runs with these ids, names or name patterns, or add settings to them.

    An empty `name`, `note` or `group` takes back the one given before. Gives the runs as they now are.
    """
    tags = [tags] if isinstance(tags, str) else list(tags)
    texts = {"name": name, "note": note and mask_text(note), "group": group}
    if not (tags or settings or any(text is not None for text in texts.values())):
        raise UsageError("there is nothing to change: give a name, a tag, a note, a group or a setting")
    if odd := [key for key, value in (settings or {}).items() if not isinstance(value, str | int | float)]:
        raise UsageError(f"the setting {odd[0]!r} must be text, a number, true or false")
    with _editing(runs, warehouse, on_wait) as edit:
        if name and len(edit.chosen) > 1:
            raise UsageError(f"a name is for one run, and {len(edit.chosen):,} were chosen")
        for run in edit.chosen:
            entries = edit.entries(run.run_id) or [edit.add(run)]
            entry = entries[-1]
            for key, text in texts.items():
                for each in entries if text == "" else ():
                    each.pop(key, None)
                if text:
                    entry[key] = text
            if tags:
                entry["tags"] = list(dict.fromkeys([*entry.get("tags", []), *tags]))
            for key, value in (settings or {}).items():
                entry.setdefault("settings", tomlkit.inline_table())[key] = mask_param(key, value)
        ids = {run.run_id for run in edit.chosen}
        return _brief(run for run in edit.apply() if run.run_id in ids)


def merge(
    runs: Runs, warehouse: PathLike | None = None, *, on_wait: OnWait = lambda message: None
) -> IngestedRun:
    """Make one run of these. It keeps the id and the name of the first."""
    with _editing(runs, warehouse, on_wait) as edit:
        if len(edit.chosen) < 2:
            raise UsageError(f"it takes two runs or more to merge, and {len(edit.chosen)} was chosen")
        first, *others = edit.chosen
        edit.add(first)["merge"] = [run.run_id for run in others]
        return _brief(run for run in edit.apply() if run.run_id == first.run_id)[0]


def split(
    run: str, warehouse: PathLike | None = None, *, on_wait: OnWait = lambda message: None
) -> list[IngestedRun]:
    """Make a run of each log of this one, and of each launch in those.

    The first part keeps the id and the name. A run that was merged by hand is only parted again.
    """
    with _editing(run, warehouse, on_wait) as edit:
        if len(edit.chosen) > 1:
            raise UsageError(f"split takes one run, and {run!r} matches {len(edit.chosen):,}")
        (whole,) = edit.chosen
        before = tomlkit.dumps(edit.document)
        if merges := [each for each in edit.entries(whole.run_id) if "merge" in each]:
            ids = {whole.run_id, *(run_id for each in merges for run_id in each.pop("merge"))}
            return _brief(each for each in edit.apply() if each.run_id in ids)
        if not split_from(whole.declared):
            (edit.entries(whole.run_id) or [edit.add(whole)])[-1]["split"] = True
            parts = [each for each in edit.apply() if whole.run_id in split_from(each.declared)]
            if len(parts) > 1:
                return _brief(parts)
            edit._replace(document=tomlkit.parse(before)).apply()
        raise LosslakeError(f"{whole.name} is one launch in one log, so there is nothing to split")
