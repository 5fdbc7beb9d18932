"""Read the columns that tell the time. `interpret.times` decides which length of time is the run's clock."""

from losslake.formats.model import Block, Problem
from losslake.formats.records.columns import Records
from losslake.formats.records.spelled import read_spans
from losslake.interpret.tables.dates import read_stamps
from losslake.vocabulary import is_stamp_name, timing


def add_clocks(block: Block, records: Records, problems: list[Problem]) -> None:
    """Timestamps leave `records` for the block. Lengths of time stay, as numbers."""
    for name in dict.fromkeys([*records.numbers, *records.words]):
        if is_stamp_name(name) and (stamps := read_stamps(records, name, problems)) is not None:
            records.pop(name)
            block.logged_at = stamps if block.logged_at is None else block.logged_at
        elif timing(name):
            read_spans(records, name)
