"""Make an entry of what an fsspec file system says of a file. Each has its own words, and some say little."""

from collections.abc import Mapping
from typing import Any

from losslake.discover.listing import Entry

_OF_CONTENT = (
    "ETag",
    "etag",
    "md5Hash",
    "generation",
    "blob_id",
    "sha",
    "hex",
    "CRC",
    "Content-MD5",
    "Digest",
)
_OF_TIME = (
    *("LastModified", "last_modified", "Last-Modified", "mtime"),
    *("modify", "modified", "modificationTime", "created"),
)


def entry_of(path: str, location: str, info: Mapping[str, Any]) -> Entry:
    """A file with no size or no stamp cannot be known to be unchanged, so it is read at every ingest."""
    if info.get("size") is None or int(info["size"]) < 0:
        return Entry(path, 0, "", location, has_size=False)
    stamp = next((str(info[field]) for field in (*_OF_CONTENT, *_OF_TIME) if info.get(field)), "")
    return Entry(path, int(info["size"]), stamp, location)
