"""A half-written number at the end of a file is never read as a shorter one."""

import pytest

from losslake.decode import unwrap


@pytest.mark.parametrize(
    ("before", "number"),
    [
        (b"loss 0.9876\nloss 0.8765\nloss ", b"0.7654"),
        (b"loss 9.8765\nloss 9.9876\nloss ", b"10.7654"),
        (b"lr 1.25e-05\nlr 2.50e-05\nlr ", b"3.75e-05"),
        (b"tokens 1,048,576\ntokens 2,097,152\ntokens ", b"3,145,728"),
        (b"step 980\nstep 990\nstep ", b"1000"),
        (b"1,0.9876\n2,0.8765\n3,", b"0.7654"),
        (b"1;0,9876\n2;0,8765\n3;", b"0,7654"),
        (b"0.5,0.9876\n0.4,0.8765\n0.3,", b"-0.7654"),
    ],
)
def test_no_cut_leaves_part_of_the_last_number(before, number):
    for end in range(1, len(number)):
        kept = unwrap(before + number[:end]).data[len(before) :]
        assert kept in (b"", b"-"), number[:end]


def test_a_held_number_is_named_with_its_line():
    text = unwrap(b"loss 0.9876\nloss 0.8765\nloss 0.76")
    assert not text.is_ended
    [(line, message)] = text.notes
    assert line == 3
    assert "0.76" in message


def test_a_number_as_long_as_those_before_it_is_whole():
    data = b"loss 0.9876\nloss 0.8765\nloss 0.7654"
    assert (unwrap(data).data, unwrap(data).notes) == (data, [])


def test_a_line_end_makes_any_number_whole():
    assert unwrap(b"loss 0.9876\nloss 0.8\n").data.endswith(b"0.8\n")
