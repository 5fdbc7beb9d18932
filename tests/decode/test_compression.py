"""Compressed files read as their plain bytes, and cut, damaged or swollen ones say so."""

import bz2
import gzip
import lzma
import random
import sys

import pytest

from losslake import limits
from losslake.decode import Source
from losslake.errors import LogError

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

CODECS = {
    "gzip": (".gz", gzip.compress),
    "zstd": (".zst", lambda data: zstd.compress(data, options={zstd.CompressionParameter.checksum_flag: 1})),
    "bzip2": (".bz2", lambda data: bz2.compress(data, 1)),
    "xz": (".xz", lambda data: lzma.compress(data, preset=0)),
}
_random = random.Random(1)
LOG = "".join(f"step {step} loss {_random.random():.8f}\n" for step in range(12_000)).encode()
each_codec = pytest.mark.parametrize("codec", CODECS)


@each_codec
def test_gives_the_plain_bytes_under_the_plain_name(codec):
    suffix, compress = CODECS[codec]
    source = Source.of_bytes(f"/logs/train.log{suffix}", compress(LOG))
    assert (source.codec, source.name, source.text.data, source.notes) == (codec, "train.log", LOG, [])
    assert LOG.startswith(source.head)
    with source.on_disk() as path, open(path, "rb") as copy:
        assert copy.read() == LOG


@each_codec
def test_reads_streams_that_were_appended_to_each_other(codec):
    compress = CODECS[codec][1]
    assert Source.of_bytes("/logs/out", compress(b"one\n") + compress(b"two\n")).text.data == b"one\ntwo\n"


def test_a_suffix_alone_does_not_make_a_file_compressed():
    assert Source.of_bytes("/logs/train.log.gz", b"loss 1\n").text.data == b"loss 1\n"


@each_codec
def test_a_cut_stream_gives_what_it_has_and_a_note(codec):
    packed = CODECS[codec][1](LOG)
    source = Source.of_bytes("/logs/out", packed[: len(packed) * 3 // 4])
    assert len(source.text.data) > len(LOG) // 4
    assert LOG.startswith(source.text.data)
    assert any("stops early" in message for _, message in source.notes)


@each_codec
def test_damage_is_an_error_that_names_the_codec(codec):
    packed = bytearray(CODECS[codec][1](LOG))
    packed[len(packed) // 2] ^= 0xFF
    with pytest.raises(LogError, match=f"{codec} stream is damaged"):
        _ = Source.of_bytes("/logs/out", bytes(packed)).text


@each_codec
def test_a_file_that_swells_past_the_limit_is_refused(codec, monkeypatch):
    monkeypatch.setattr(limits, "EXPANSION_FREE_BYTES", limits.MIB)
    with pytest.raises(LogError, match="times its size"):
        _ = Source.of_bytes("/logs/out", CODECS[codec][1](b"\n" * 8 * limits.MIB)).text


def test_a_document_past_the_limit_is_refused(monkeypatch):
    monkeypatch.setattr(limits, "DOCUMENT_BYTES", limits.MIB)
    with pytest.raises(LogError, match="over 1 MiB"):
        _ = Source.of_bytes("/logs/out", LOG * 8).text
