"""A date means the same in a table and in console output, and one that can be read two ways says so."""

from datetime import UTC, datetime

import numpy as np
import pytest

from losslake.decode import Source
from losslake.decode.dates import read_dates
from losslake.decode.lines import by_mask
from losslake.interpret.reading import read

NOON = datetime(2031, 12, 24, 12, tzinfo=UTC).timestamp()


def dates(*texts):
    data = [text.encode() for text in texts]
    return read_dates(by_mask(b"".join(data), np.cumsum([0, *map(len, data)])), len(data))


@pytest.mark.parametrize(
    ("text", "offset"),
    [
        ("2031-12-24 12:00", 0),
        ("2031-12-24T12:00:01.250Z", 1.25),
        ("2031/12/24 12:00:01,5 UTC", 1.5),
        ("2031-12-24T14:30:00+02:30", 0),
        ("2031-12-24 07:00:00 -0500", 0),
        ("2031-12-24 13:00:00+01", 0),
        ("2031-12-24_12-00-05", 5),
        ("20311224T120005", 5),
        ("24.12.2031, 12:00", 0),
        ("12/24/2031 12:00:00 AM", -43200),
        ("24/12/2031 12:00 PM", 0),
        ("12/24/31 1:00 pm", 3600),
        ("12/24/2031 13:00:00 PM", 3600),
        ("Wed Dec 24 12:00:00 2031", 0),
        ("December 24, 2031 12:00", 0),
        ("24-Dec-31 12:00:00", 0),
        ("2031年12月24日 12:00:00", 0),
    ],
)
def test_spellings(text, offset):
    seconds, is_ambiguous = dates(text)
    assert (seconds.tolist(), is_ambiguous) == ([NOON + offset], False)


@pytest.mark.parametrize(
    "text", ["", "soon", "2031-12-24", "12:00:00", "2031-02-30 12:00", "13/13/2031 1:00"]
)
def test_what_is_no_date_costs_only_its_row(text):
    np.testing.assert_equal(dates("2031-12-24 12:00", text).seconds, [NOON, np.nan])


@pytest.mark.parametrize(
    ("texts", "span", "is_ambiguous"),
    [
        (["3/4/2031 12:00", "13/4/2031 12:00"], 10 * 86400, False),
        (["03.04.2031 12:00", "03.04.2031 12:01"], 60, False),
        (["04/04/2031 12:00", "04/04/2031 12:01"], 60, False),
        (["03/04/2031 12:00", "03/04/2031 12:01"], 60, True),
        (["03/04 12:00", "03/04 12:01"], 60, False),
        (["03/04 23:59", "04/04 00:00"], 60, True),
    ],
)
def test_the_order_of_day_and_month(texts, span, is_ambiguous):
    found = dates(*texts)
    assert (np.ptp(found.seconds), found.is_ambiguous) == (span, is_ambiguous)


@pytest.mark.parametrize(("date", "lines"), [("03/04/2031", [2]), ("03/14/2031", [])])
def test_console_output_notes_an_ambiguous_date_once(date, lines):
    steps = (
        f"{date} 12:00:0{n} step {n} loss 0.{9 - n}5\n{date} 12:00:0{n} val_loss 0.5\n" for n in range(5)
    )
    source = Source.of_bytes("/logs/train.log", "".join(["training\n", *steps]).encode())
    read(source)
    assert [line for line, message in source.notes if f"{date} 12:00:00 may have" in message] == lines
