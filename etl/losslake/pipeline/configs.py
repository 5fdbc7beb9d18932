"""Gather the `losslake.toml` files that are in force."""

import os
from collections.abc import Mapping
from contextlib import closing
from pathlib import Path
from typing import Any

from losslake.config import FILE_NAME, Config
from losslake.discover.listing import Entry, Listing, is_url, look_up
from losslake.errors import UsageError
from losslake.interpret.reading import forced_format
from losslake.limits import SETTINGS_BYTES
from losslake.pipeline.opening import Opened
from losslake.store.layout import PathLike
from losslake.store.transaction import Writer


def gather(
    listing: Listing, given: PathLike | None, writer: Writer, storage_options: Mapping[str, Any]
) -> Config:
    """From among the logs, the folders above them, the working folder, the one `given`, earlier ingests
    and the warehouse itself.

    One that went together with its logs stays in force, or a purge would take the runs' tokens with it.
    """
    remembered = {path: text for path, text in writer.manifest.configs.items() if path != FILE_NAME}
    folders = {
        str(each) for root in listing.roots if not is_url(root) for each in (root, *Path(root).parents)
    }
    paths = {os.path.join(folder, FILE_NAME) for folder in (*folders, os.getcwd())} | remembered.keys()
    paths.add(own := str(writer.root / FILE_NAME))
    entries = [*listing.configs, *(entry for path in paths if not is_url(path) and (entry := look_up(path)))]
    if given is not None:
        if (entry := look_up(os.path.abspath(given))) is None:
            raise UsageError(f"there is no settings file {given}")
        entries.append(entry)
    known = remembered | {own: writer.manifest.configs.get(FILE_NAME, "")}
    texts = {entry.path: _text(entry, storage_options, known) for entry in entries}
    for path, text in remembered.items():
        rules = [] if path in texts else Config({path: text}).rules
        if rules and not any(rule.paths.match(each) for rule in rules for each in listing.entries):
            texts[path] = text
    config = Config(texts, own)
    for rule in config.rules:
        try:
            forced_format(rule.values)
        except UsageError as error:
            raise UsageError(f"{rule.where}: {error}") from error
    return config


def remembered(writer: Writer, own_text: str | None = None) -> Config:
    """As it was at the last commit, or with another text for the warehouse's own file."""
    own = str(writer.root / FILE_NAME)
    texts = {own if path == FILE_NAME else path: text for path, text in writer.manifest.configs.items()}
    return Config(texts if own_text is None else texts | {own: own_text}, own)


def to_remember(config: Config) -> dict[str, str]:
    """The warehouse's own file goes by its name alone, since the warehouse may be moved."""
    return {FILE_NAME if path == config.own else path: text for path, text in config.texts.items()}


def _text(entry: Entry, storage_options: Mapping[str, Any], remembered: Mapping[str, str]) -> str:
    try:
        with closing(Opened(entry, storage_options)) as opened:
            if opened.entry.size > SETTINGS_BYTES:
                raise UsageError(f"{entry.path} is over {SETTINGS_BYTES:,} bytes, the limit")
            return opened.stream().read().decode("utf-8-sig")
    except (OSError, UnicodeDecodeError) as error:
        if isinstance(error, PermissionError) and entry.path in remembered:  # it is another user's
            return remembered[entry.path]
        raise UsageError(f"{entry.path} cannot be read: {error}") from error
