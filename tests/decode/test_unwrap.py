"""Encodings, line ends, colours, pasted tables and timestamp prefixes all come off a log."""

from datetime import UTC, datetime

import numpy as np
import pytest

from losslake import limits
from losslake.decode import Source, unwrap
from losslake.errors import LogError

CLEAN = "epoch 1 loss 0.75\nepoch 2 loss 0.50\nepoch 3 loss 0.25\n"
NOON = datetime(2031, 3, 4, 12, tzinfo=UTC).timestamp()


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"])
def test_unicode_encodings(encoding):
    source = Source.of_bytes("/logs/out", ("é " + CLEAN).encode(encoding))
    assert not source.is_binary
    assert source.text.data == source.text_head == ("é " + CLEAN).encode()


@pytest.mark.parametrize(
    ("text", "encoding"), [("训练损失 0.5 准确率 0.9\n", "gbk"), ("época 1 pérdida 0.5\n", "cp1252")]
)
def test_windows_code_pages(text, encoding):
    assert unwrap(text.encode(encoding)).data == text.encode()


def test_a_bad_byte_below_the_head_leaves_the_rest_as_utf8():
    text = unwrap((CLEAN * 2000 + "损失函数的值 ").encode() + b"\xff 0.5\n")
    assert text.data.decode() == CLEAN * 2000 + "损失函数的值 \ufffd 0.5\n"


def test_a_bad_byte_in_the_head_costs_no_number():
    assert unwrap("██ ".encode() + b"\xff\n" + CLEAN.encode()).data.endswith(b"\n" + CLEAN.encode())


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "gbk"])
@pytest.mark.parametrize("padding", range(3))
def test_a_head_that_ends_within_a_character_is_read_as_its_file_is(encoding, padding):
    text = " " * padding + "训练损失函数的值 0.5\n" * 5000
    source = Source.of_bytes("/logs/out", text.encode(encoding))
    assert source.text.data == text.encode()
    assert source.text.data.startswith(source.text_head)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_half_a_character_at_the_end_is_left_for_later(encoding):
    assert unwrap((CLEAN + "损").encode(encoding)[:-1]).data == CLEAN.encode()


@pytest.mark.parametrize("line_end", ["\r\n", "\r", "\r\r\n", "\b\b\b\r"])
def test_line_ends(line_end):
    assert unwrap(CLEAN.replace("\n", line_end).encode()).data == CLEAN.encode()


def test_colours_and_window_titles():
    coloured = "\x1b]0;job\x07" + CLEAN.replace("loss", "\x1b[1;32mloss\x1b[0m\x1b[K")
    assert unwrap(coloured.encode()).data == CLEAN.encode()


def test_holes_that_a_network_file_system_leaves_do_not_make_a_log_binary():
    source = Source.of_bytes("/logs/out", b"\0" * 5000 + CLEAN.encode())
    assert not source.is_binary
    assert source.text.data == CLEAN.encode()


@pytest.mark.parametrize("head", [b"PK\x03\x04loss", b"\x93NUMPY", bytes(range(256)) * 8, b"\0" * 4096])
def test_binary_files_have_no_text(head):
    assert Source.of_bytes("/logs/weights", head).text_head == b""


@pytest.mark.parametrize("row", ["| {} |", "| {} | |"])
def test_a_log_pasted_from_a_web_page(row):
    pasted = "\n".join(row.format(line) for line in CLEAN.splitlines())
    text = unwrap(pasted.encode())
    assert (text.data, text.notes) == (CLEAN.rstrip().encode(), [])


def test_a_real_table_keeps_its_pipes():
    table = b"| epoch | loss |\n| 1 | 0.75 |\n| 2 | 0.50 |\n"
    assert unwrap(table).data == table


@pytest.mark.parametrize(
    ("prefix", "offset"),
    [
        ("[task 2031-03-04T12:00:0{}.250Z] ", 0.25),
        ("2031-03-04T12:00:0{}.500000000Z ", 0.5),
        ("[2031-03-04 12:00:0{},125] ", 0.125),
        ("2031/03/04 12:00:0{} ", 0),
        ("2031-03-04T14:30:0{}+02:30 ", 0),
    ],
)
def test_timestamp_prefixes_become_times(prefix, offset):
    stamped = "".join(prefix.format(at) + line for at, line in enumerate(CLEAN.splitlines(keepends=True)))
    text = unwrap(stamped.encode())
    assert text.data == CLEAN.encode()
    assert (text.times - NOON).tolist() == [offset, 1 + offset, 2 + offset]


def test_a_line_without_a_stamp_has_no_time():
    text = unwrap(b"2031-03-04 12:00:00 a\n" * 3 + b"Traceback\n")
    assert text.data == b"a\na\na\nTraceback\n"
    assert np.isnan(text.times).tolist() == [False, False, False, True]


@pytest.mark.parametrize("delimiter", [",", ";", "\t", ", "])
def test_a_table_keeps_its_first_column_of_timestamps(delimiter):
    rows = [["time", "step", "loss"], *([f"2031-03-04 12:00:0{n}", f"{n}00", "0.5"] for n in range(1, 9))]
    table = "".join(delimiter.join(row) + "\n" for row in rows).encode()
    assert unwrap(table).data == table


def test_an_overlong_line_is_refused_with_its_number(monkeypatch):
    monkeypatch.setattr(limits, "LINE_BYTES", 1000)
    assert unwrap(b"50%\r" * 1000).data == b"50%\n" * 1000
    with pytest.raises(LogError, match="longer than") as refusal:
        unwrap(b"one\ntwo\n" + b"x" * 1001 + b"\n")
    assert refusal.value.position == 3
