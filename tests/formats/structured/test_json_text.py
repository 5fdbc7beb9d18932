"""The fast and the lenient JSON parsers agree with the standard one."""

import json

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from losslake.errors import LogError
from losslake.formats.records.columns import records_of
from losslake.formats.records.flat_json import read_flat
from losslake.formats.records.json_text import parse_leniently

quick = settings(max_examples=100, derandomize=True, deadline=None)
numbers = st.floats() | st.integers(-(2**70), 2**70)
keys = st.sampled_from(["loss", "step", "eval/f1", "e", "1e5", "损失", ""])


def columns(records):
    return {
        name: (rows.tolist(), list(map(repr, values + 0.0)))
        for name, (rows, values) in records.numbers.items()
    }


@quick
@given(
    st.lists(st.dictionaries(keys, numbers, min_size=1), min_size=2, max_size=6),
    st.sampled_from([{}, {"indent": 2}, {"separators": (",", ":")}]),
    st.sampled_from([",", ",\n", "\n"]),
)
def test_objects_of_numbers_are_read_by_column(objects, style, between):
    records, _ = read_flat(
        between.join(json.dumps(each, ensure_ascii=False, **style) for each in objects).encode()
    )
    assert columns(records) == columns(records_of(objects))


@pytest.mark.parametrize(
    "odd",
    [
        '{"loss": null}',
        '{"loss": "1"}',
        '{"loss": {"a": 1}}',
        '{"loss": [1, 2]}',
        '{"a:1,b": 2}',
        '{"a\\"": 2}',
        '{"loss": 1, "loss": 2}',
        '{"loss": 1 2}',
        '{"loss": 1',
        '{"loss":}',
        "{}",
        "7",
    ],
)
def test_anything_else_is_left_to_the_general_parser(odd):
    plain = '{"loss": 1.5, "step": 1},\n' * 40
    assert read_flat((plain + odd).encode()) is None
    assert read_flat((plain + odd + ',\n{"loss": 1}').encode()) is None


@pytest.mark.parametrize("indent", [None, 1])
def test_every_cut_gives_whole_records_only(indent):
    history = [
        {"note": 'a "}], \\', "loss": 0.125 * n, "by": {"a": n}, "top": [n, 2], "step": 10 * n}
        for n in (1, 2, 3)
    ]
    data = json.dumps({"seed": 17, "history": history}, indent=indent).encode()
    counts = []
    for end in range(1, len(data)):
        [document], [problem] = parse_leniently(data[:end])
        counts.append(len(document.get("history", [])))
        assert document.get("history", []) == history[: counts[-1]]
        assert (document.get("seed", 17), problem.severity) == (17, "warning"), data[:end]
    assert counts == sorted(counts)
    assert counts[-1] == 3


def test_a_cut_list_of_numbers_loses_its_last():
    assert parse_leniently(b'{"loss": [0.75, 0.5, 0.2')[0] == [{"loss": [0.75, 0.5]}]
    assert parse_leniently(b'{"loss": [0.75, 0.5,')[0] == [{"loss": [0.75, 0.5]}]


@pytest.mark.parametrize("between", ["", ",", "\n\n"])
def test_documents_that_follow_each_other(between):
    data = between.join(['{"loss": 1}', '{"note": "}{"}', '{"loss": 0.']).encode()
    whole = [{"loss": 1}, {"note": "}{"}]
    assert parse_leniently(data + b"5}") == ([*whole, {"loss": 0.5}], [])
    documents, [problem] = parse_leniently(data)
    assert (documents, problem.severity) == (whole, "warning")


@pytest.mark.parametrize("end", [b'"name": "ba', b"'name': 'ba", b'"lr": 1e-0', b'"lr": Na'])
def test_a_cut_value_is_left_out(end):
    assert parse_leniently(b'{"loss": [Infinity], ' + end)[0] == [{"loss": [np.inf]}]


def test_damage_is_an_error_with_its_place():
    [document], [problem] = parse_leniently(b'[\n{"loss": 1},\n{"loss": ?},\n{"loss": 3}\n]')
    assert (document, problem.severity) == ([{"loss": 1}], "error")
    assert "line 3" in problem.message


def test_a_printed_dict_is_read_without_evaluating_it():
    [document], problems = parse_leniently(
        b"{'loss': [np.float32(0.5), nan, tensor(2., device='cpu'),], 'a': None}"
    )
    np.testing.assert_equal(document, {"loss": [0.5, np.nan, 2.0], "a": None})
    assert not problems


@pytest.mark.parametrize(
    ("name", "opening"),
    [
        ("trainer_state.json", '{"log_history": [{"step": 1, "loss": '),
        ("history.json", '{"loss": '),
        ("log.jsonl", '{"step": 1, "loss": 1}\n{"step": 2, "loss": '),
        ("config.json", '{"layers": '),
    ],
)
def test_deep_nesting_is_refused(read, name, opening):
    with pytest.raises(LogError, match="nested over 100 levels"):
        read(name, opening + "[" * 100_000)


def test_half_a_character_is_replaced():
    assert parse_leniently(rb'["\ud800", "\ud83d\ude00", "\\ud800"]')[0] == [["\ufffd", "😀", "\\ud800"]]


def test_brackets_in_strings_are_no_nesting():
    assert parse_leniently(json.dumps({"text": "[" * 500}).encode()) == ([{"text": "[" * 500}], [])
