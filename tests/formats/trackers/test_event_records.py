"""Event files at the level of bytes: encodings, tails, damage and size."""

import bz2
import gzip
import io
import lzma
import math
import random
import struct
import sys
import tracemalloc

import pytest

from formats.trackers.builders import (
    EVENTS,
    START,
    VERSION,
    event,
    field,
    float_tensor,
    image,
    points,
    read_bytes,
    record,
    series,
    simple,
    tensor,
    varint,
)
from losslake import limits
from losslake.decode import Source
from losslake.errors import LogError, NotALogError
from losslake.formats.tensorboard import records
from losslake.interpret.reading import read as read_source

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

PATH = f"/logs/run/{EVENTS}"


def losses(count, encode=simple):
    return [event(step, encode("loss", step / 4)) for step in range(count)]


def expected(steps):
    return [(step, step / 4) for step in steps]


@pytest.mark.parametrize("encode", [simple, float_tensor])
@pytest.mark.parametrize("count", [2, 20_000])
def test_both_encodings_give_every_point_with_its_time_and_record(encode, count):
    log = read_bytes(PATH, VERSION + b"".join(losses(count, encode)))
    assert points(log, "loss") == expected(range(count))
    assert points(log, "loss", "position")[-1][0] == count + 1
    assert points(log, "loss", "logged_at")[-1][0] == START + count - 1
    assert (log.started_at, log.problems) == (START, [])


@pytest.mark.parametrize(
    ("dtype", "stored", "value"),
    [
        (1, field(5, struct.pack("<f", 1.5)), 1.5),
        (1, b"\x2d" + struct.pack("<f", 1.5), 1.5),
        (1, b"", 0),
        (2, field(6, struct.pack("<d", 0.1)), 0.1),
        (2, field(4, struct.pack("<d", -math.inf)), -math.inf),
        (3, field(7, varint(-7)), -7),
        (9, field(10, varint(2**40 + 1)), 2**40 + 1),
        (9, field(4, struct.pack("<q", -3)), -3),
        (10, field(11, varint(1)), 1),
        (14, field(13, varint(0x3FC0)), 1.5),
        (19, field(13, varint(0x3E00)), 1.5),
    ],
)
def test_a_tensor_of_any_number_type_is_a_scalar(dtype, stored, value):
    data = b"".join(event(step, tensor("x", field(1, dtype) + stored)) for step in (1, 2))
    assert points(read_bytes(PATH, data), "x") == [(1, value), (2, value)]


def test_other_plugins_tensors_are_no_scalars_even_where_only_the_first_says_so():
    pair = field(1, 1) + field(2, field(2, field(1, 2))) + field(4, bytes(8))
    data = event(1, float_tensor("mesh", 1, "mesh"), float_tensor("loss", 1), tensor("pair", pair))
    data += event(2, float_tensor("mesh", 2, None), float_tensor("loss", 2, None))
    log = read_bytes(PATH, data)
    assert list(series(log)) == ["loss"]
    assert points(log, "loss") == [(1, 1), (2, 2)]


def test_steps_of_any_size_and_fields_in_any_order():
    steps = [-1, 1, 127, 128, 2**21, 2**42 - 1, 2**42, 2**52]
    data = b"".join(event(step, simple("a", 1)) for step in steps)
    data += record(field(5, field(1, simple("a", 2))) + field(2, 9) + field(1, 5.0)) + record(b"")
    log = read_bytes(PATH, data)
    assert points(log, "a") == [*((step, 1) for step in steps), (9, 2)]
    assert points(log, "a", "logged_at")[-1] == (5, 2)


@pytest.mark.parametrize("chunk", [64, 1000, 1 << 22])
def test_a_mixed_file_reads_the_same_in_chunks_of_any_size(chunk, monkeypatch):
    monkeypatch.setattr(records, "_CHUNK", chunk)
    monkeypatch.setattr(records, "_LARGE", 2500)
    draw, wanted, data = random.Random(chunk), {}, [VERSION]
    for step in range(1, 600):
        tags = draw.sample([f"layer{n}/{kind}" for n in range(12) for kind in ("w", "é")], draw.randint(1, 2))
        data.append(event(step, *(draw.choice([simple, float_tensor])(tag, step) for tag in tags)))
        for tag in tags:
            wanted.setdefault(tag, []).append((step, step))
        if draw.random() < 0.02:  # an image may hold anything, event files included
            data.append(event(step, image("sample", b"".join(losses(draw.randint(1, 90))))))
    log = read_bytes(PATH, b"".join(data))
    assert {name: points(log, name) for name in series(log)} == wanted
    assert log.problems == []


def test_a_file_cut_anywhere_gives_its_whole_records_and_no_problem():
    whole = losses(40)
    data = VERSION + b"".join(whole)
    for cut in range(1, 2 * len(whole[-1]) + 1):
        log = read_bytes(PATH, data[:-cut])
        assert points(log, "loss") == expected(range(39 if cut <= len(whole[-1]) else 38))
        assert log.problems == []


@pytest.mark.parametrize("count", [5, 80])
def test_a_flipped_bit_costs_its_own_record_only(count):
    parts, hit = losses(count), count // 2
    before = VERSION + b"".join(parts[:hit])
    for at in range(len(parts[hit])):
        data = bytearray(before + b"".join(parts[hit:]))
        data[len(before) + at] ^= 1 << at % 8
        log = read_bytes(PATH, bytes(data))
        assert points(log, "loss") == expected(step for step in range(count) if step != hit)
        assert [(each.severity, each.position) for each in log.problems] == [("error", hit + 2)]
        assert points(log, "loss", "position")[-1][0] == count + 1


def test_the_same_damage_in_two_records_does_not_cancel_out():
    parts = [bytearray(each) for each in losses(100)]
    parts[50][-6] ^= 1
    parts[51][-6] ^= 1
    assert [each.position for each in read_bytes(PATH, b"".join(parts)).problems] == [51, 52]


def test_a_writer_that_died_mid_record_does_not_hide_what_was_appended():
    parts = losses(60)
    log = read_bytes(PATH, b"".join(parts[:30]) + parts[30][:20] + b"".join(parts[31:]))
    assert points(log, "loss") == expected(step for step in range(60) if step != 30)
    assert {each.severity for each in log.problems} == {"error"}


def test_a_hole_is_an_error_and_closing_zeros_are_a_warning(monkeypatch):
    monkeypatch.setattr(records, "_CHUNK", 512)
    parts = losses(10)
    log = read_bytes(PATH, b"".join(parts[:5]) + bytes(3000) + b"".join(parts[5:]) + bytes(2000))
    assert points(log, "loss") == expected(range(10))
    hole, end = log.problems
    assert (hole.severity, end.severity) == ("error", "warning")
    assert f"3,000 bytes from byte {len(b''.join(parts[:5]))}" in hole.message
    assert "2,000 zero bytes" in end.message


def test_much_damage_is_summed_up():
    parts = [each[:-1] + bytes([each[-1] ^ 1]) if at % 2 else each for at, each in enumerate(losses(200))]
    log = read_bytes(PATH, b"".join(parts))
    assert points(log, "loss") == expected(range(0, 200, 2))
    assert len(log.problems) == 21
    assert log.problems[-1].message.startswith("80 more places")


def test_a_sound_record_that_is_no_event_is_reported():
    log = read_bytes(PATH, record(b"\xff\xff\xff") + b"".join(losses(2)))
    assert points(log, "loss") == expected(range(2))
    assert "no TensorBoard event" in log.problems[0].message


@pytest.mark.parametrize(
    ("suffix", "compress"),
    [(".gz", gzip.compress), (".bz2", bz2.compress), (".xz", lzma.compress), (".zst", zstd.compress)],
)
def test_compressed(suffix, compress):
    assert points(read_bytes(PATH + suffix, compress(b"".join(losses(50)))), "loss") == expected(range(50))


def test_a_renamed_file_is_known_by_its_first_record_and_stands_alone():
    log = read_bytes("/logs/baseline.bin", VERSION + b"".join(losses(3)))
    assert (log.format, log.key, len(points(log, "loss"))) == ("tensorboard", None, 3)


@pytest.mark.parametrize(
    ("name", "data", "error", "cause"),
    [
        (EVENTS, b"", NotALogError, "empty"),
        (EVENTS, b"version https://git-lfs.github.com/spec/v1\n", NotALogError, "git lfs pull"),
        (f"._{EVENTS}", b"\x00\x05\x16\x07" + bytes(60), NotALogError, "macOS"),
        (f"{EVENTS}.profile-empty", VERSION, NotALogError, "profiler"),
        (EVENTS, random.Random(0).randbytes(5000), LogError, "no record"),
        ("train.tfrecord", record(field(1, b"example")) * 9, NotALogError, "binary"),
    ],
    ids=["empty", "lfs", "macos", "profile", "noise", "data set"],
)
def test_what_is_no_event_file_says_why(name, data, error, cause):
    with pytest.raises(error, match=cause):
        read_bytes(f"/logs/{name}", data)


def test_too_many_tags_are_refused(monkeypatch):
    monkeypatch.setattr(limits, "METRICS", 10)
    with pytest.raises(LogError, match="over 10 different tags"):
        read_bytes(PATH, b"".join(event(1, simple(f"t{n}", 1)) for n in range(11)))


def test_images_pass_through_without_being_kept():
    picture, video = event(1, image("x", bytes(300_000))), event(1, image("x", bytes(40 * limits.MIB)))
    data = b"".join(picture + scalar for scalar in losses(200)) + video + event(200, simple("loss", 50))
    tracemalloc.start()
    (log,) = read_source(Source(PATH, len(data), lambda: io.BytesIO(data)))[2]
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert (points(log, "loss"), log.problems) == (expected(range(201)), [])
    assert peak < len(data) / 4
