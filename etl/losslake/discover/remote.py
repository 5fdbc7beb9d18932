"""List and fetch logs in object storage, through fsspec."""

from collections.abc import Mapping
from typing import Any

from losslake.discover.listing import Entry, Listing, is_web
from losslake.discover.objects import entry_of
from losslake.discover.requests import file_system, retried
from losslake.discover.web import list_site
from losslake.masking import mask_text


def list_url(url: str, options: Mapping[str, Any], listing: Listing) -> None:
    try:
        (list_site if is_web(url) else _list_objects)(url, options, listing)
    except OSError as error:
        cause = str(error.strerror)
        is_missing = isinstance(error, FileNotFoundError)
        listing.failures[mask_text(url.rstrip("/"))] = (
            cause if is_missing else f"it cannot be listed: {cause}"
        )


def _list_objects(url: str, options: Mapping[str, Any], listing: Listing) -> None:
    system, top = retried(lambda: file_system(url, options))
    top, shown = top.rstrip("/"), mask_text(url.rstrip("/"))
    system.invalidate_cache()
    found = retried(lambda: system.find(top, detail=True))
    if not found:
        raise FileNotFoundError(0, "there is no such object, and none below it")
    # Asked to list a file, some systems give only its name, and FTP gives it as its own child.
    if top and len(found) == 1 and (info := retried(lambda: system.info(top)))["type"] == "file":
        found = {top: info}
    listing.roots.append(shown.rpartition("/")[0] if top in found else shown)
    # In a chain such as `zip://runs::s3://bucket/logs.zip`, the path is in the first link.
    first, mark, others = url.partition("::")
    start = first.rstrip("/") if top else first.removesuffix("/")
    for name, info in found.items():
        if info["type"] == "file" and not name.endswith("/"):
            rest = name.removeprefix(top) if top else f"/{name.lstrip('/')}"
            listing.add(entry_of(shown + rest, start + rest + mark + others, info))
            if not rest:
                listing.named.add(shown)


def fetch(entry: Entry, options: Mapping[str, Any], start: int, end: int) -> bytes:
    def request() -> bytes:
        system, path = file_system(entry.location, options)
        return bytes(system.cat_file(path, start=start, end=end))

    return retried(request) if start < end else b""
