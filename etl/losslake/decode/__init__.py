"""Decode opens a file for every format alike: decompressed, as UTF-8, with its wrappers undone."""

from losslake.decode.source import Source
from losslake.decode.unwrap import Text, unwrap

__all__ = ["Source", "Text", "unwrap"]
