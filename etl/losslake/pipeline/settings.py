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


def gather(
    listing: Listing,
    given: PathLike | None,
    remembered: Mapping[str, str],
    storage_options: Mapping[str, Any],
) -> Config:
    """From among the logs, the folders above them, the working folder, the one `given` and earlier ingests.

    One that went together with its logs stays in force, or a purge would take the runs' tokens with it.
    """
    folders = {
        str(each) for root in listing.roots if not is_url(root) for each in (root, *Path(root).parents)
    }
    paths = {os.path.join(folder, FILE_NAME) for folder in (*folders, os.getcwd())} | remembered.keys()
    entries = [*listing.configs, *(entry for path in paths if not is_url(path) and (entry := look_up(path)))]
    if given is not None:
        if (entry := look_up(os.path.abspath(given))) is None:
            raise UsageError(f"there is no settings file {given}")
        entries.append(entry)
    texts = {entry.path: _text(entry, storage_options, remembered) for entry in entries}
    for path, text in remembered.items():
        rules = [] if path in texts else Config({path: text}).rules
        if rules and not any(rule.paths.match(each) for rule in rules for each in listing.entries):
            texts[path] = text
    config = Config(texts)
    for rule in config.rules:
        try:
            forced_format(rule.values)
        except UsageError as error:
            raise UsageError(f"{rule.where}: {error}") from error
    return config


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
