"""List the formats, and choose the one that reads a file."""

from collections.abc import Iterator
from functools import cache
from importlib import import_module
from importlib.metadata import EntryPoint, entry_points

from losslake.decode import Source
from losslake.errors import LogError, NotALogError, UsageError
from losslake.formats.model import CERTAIN, Format, Log, Match

ENTRY_POINT_GROUP = "losslake.formats"

# In the order they are asked. A module is imported only once a file gets as far as it.
_MODULES = (
    "huggingface",
    "tensorboard",
    "wandb",
    "mlflow",
    "json_records",
    "tables",
    "settings",
    "trainers",
    "text",
)


@cache
def _built_in(module: str) -> list[Format]:
    return list(import_module(f"losslake.formats.{module}").FORMATS)


@cache
def _entry_points() -> list[EntryPoint]:
    return sorted(entry_points(group=ENTRY_POINT_GROUP), key=lambda entry: entry.value)


def plugin_versions() -> list[str]:
    return [f"{entry.value}=={entry.dist and entry.dist.version}" for entry in _entry_points()]


@cache
def plugins() -> list[Format]:
    """Formats that other packages add. Each entry point names a `Format`."""
    found = []
    for entry in _entry_points():
        try:
            loaded = entry.load()
        except Exception as error:  # another package's code can raise anything
            raise UsageError(f"the format plugin {entry.value} failed to load: {error!r}") from error
        if not isinstance(loaded, Format):
            raise UsageError(f"the format plugin {entry.value} is not a losslake.formats.model.Format")
        found.append(loaded)
    return found


def formats() -> Iterator[Format]:
    yield from plugins()
    for module in _MODULES:
        yield from _built_in(module)


def named(name: str) -> Format:
    for candidate in formats():
        if candidate.name == name:
            return candidate
    known = ", ".join(sorted(candidate.name for candidate in formats()))
    raise UsageError(f"there is no format {name!r}; the formats are {known}")


def matches(source: Source) -> Iterator[tuple[Format, Match]]:
    """The formats that claim a file, best first."""
    unsure = []
    for candidate in formats():
        match = candidate.sniff(source)
        if match and match.score >= CERTAIN:
            yield candidate, match
        elif match:
            unsure.append((candidate, match))
    yield from sorted(unsure, key=lambda pair: -pair[1].score)


def read(source: Source, forced: Format | None = None) -> tuple[Format, Match, list[Log]]:
    """Read a file with the best format that finds something in it."""
    if forced:
        logs = list(forced.read(source))
        if not logs:
            raise LogError(f"losslake.toml has it read as {forced.name}, which found nothing in it")
        return forced, Match(CERTAIN, "losslake.toml says so"), logs
    for candidate, match in matches(source):
        if logs := list(candidate.read(source)):
            return candidate, match, logs
    if not source.head:
        raise NotALogError("it is empty")
    raise NotALogError(
        "it is binary, in no known format" if source.is_binary else "it holds no training metrics"
    )
