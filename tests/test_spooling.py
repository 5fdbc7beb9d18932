import numpy as np
import pytest

from losslake import limits
from losslake.spooling import Mapped, by_piece, joined_bytes


@pytest.mark.parametrize("length", [0, 8, 9, 1000])
def test_an_array_made_by_piece_is_whole_and_can_be_written_to(monkeypatch, length):
    monkeypatch.setattr(limits, "PIECE_BYTES", 64)
    array = by_piece(length, lambda rows: np.arange(rows.start, rows.stop))
    array += 1
    assert array.tolist() == list(range(1, length + 1))


def test_a_long_text_serves_a_plugin_as_bytes_do(monkeypatch):
    monkeypatch.setattr(limits, "PIECE_BYTES", 4)
    data = joined_bytes([b"1 2.5\n", b"2 2.4\n"])
    assert isinstance(data, Mapped)
    assert (data.splitlines(), data[2:5], b"2.4" in data, b"x" in data) == (
        [b"1 2.5", b"2 2.4"],
        b"2.5",
        True,
        False,
    )
