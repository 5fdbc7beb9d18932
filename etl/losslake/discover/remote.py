"""List and fetch logs in object storage, through fsspec."""

import time
from collections.abc import Callable, Mapping
from typing import Any, TypeVar

from losslake.discover.listing import Entry, Listing
from losslake.errors import UsageError
from losslake.masking import mask_text

_ATTEMPTS = 4
_STAMP_FIELDS = ("ETag", "etag", "md5Hash", "generation", "LastModified", "last_modified", "mtime", "created")
_T = TypeVar("_T")


def _file_system(url: str, options: Mapping[str, Any]) -> tuple[Any, str]:
    try:
        import fsspec

        system, path = fsspec.core.url_to_fs(url, **options)
    except (ImportError, ValueError) as error:
        advice = "for s3://, install losslake[remote]; other schemes need their own fsspec package"
        raise UsageError(f"cannot open {mask_text(url)}: {error}; {advice}") from error
    return system, path


def _retried(call: Callable[[], _T]) -> _T:
    """Raises OSError, whatever the driver raised."""
    attempt = 1
    while True:
        try:
            return call()
        except (FileNotFoundError, PermissionError):
            raise
        except Exception as error:  # each driver has errors of its own
            if attempt == _ATTEMPTS or "credentials" in str(error).lower():
                raise OSError(0, mask_text(str(error)) or type(error).__name__) from error
            time.sleep(0.1 * 3**attempt)
            attempt += 1


def list_objects(url: str, options: Mapping[str, Any], listing: Listing) -> None:
    system, top = _file_system(url, options)
    top, url = top.rstrip("/"), url.rstrip("/")
    shown = mask_text(url)
    try:
        system.invalidate_cache()
        found = _retried(lambda: system.find(top, detail=True))
    except OSError as error:
        listing.failures[shown] = f"it cannot be listed: {mask_text(str(error.strerror or error))}"
        return
    if not found:
        listing.failures[shown] = "there is no such object, and none below it"
        return
    listing.roots.append(shown.rpartition("/")[0] if top in found else shown)
    for name, info in found.items():
        if info["type"] == "file" and not name.endswith("/"):
            rest = name.removeprefix(top)
            stamp = next((str(info[field]) for field in _STAMP_FIELDS if info.get(field)), "")
            listing.add(Entry(shown + rest, int(info["size"] or 0), stamp, url + rest))
            if not rest:
                listing.named.add(shown)


def fetch(entry: Entry, options: Mapping[str, Any], start: int, end: int) -> bytes:
    if start >= end:
        return b""
    system, path = _file_system(entry.location, options)
    return bytes(_retried(lambda: system.cat_file(path, start=start, end=end)))
