"""Rewrite numbers that a spreadsheet saved with decimal commas or with thousands marked."""

import re

from losslake.errors import LogError
from losslake.vocabulary import axis_of

_SPACED = r"[ '’\u00a0\u202f]"
_TAIL = r"(?:[eE][-+]?\d+)?\s?%?"
_POINTED = re.compile(rf"[-+−]?(?:\d*|[1-9]\d{{0,2}}(?:(?:,|{_SPACED})\d{{3}})+)(?:\.\d*)?(?<=[\d.]){_TAIL}")
_COMMAED = re.compile(rf"[-+−]?(?:\d*|[1-9]\d{{0,2}}(?:(?:\.|{_SPACED})\d{{3}})+)(?:,\d+)?(?<=\d){_TAIL}")
_UNUSUAL = re.compile(rf"\d(?:,|{_SPACED})\d|−")
_FROM_POINTED = str.maketrans({"−": "-"} | dict.fromkeys(", '’\u00a0\u202f"))
_FROM_COMMAED = str.maketrans({"−": "-", ",": "."} | dict.fromkeys(". '’\u00a0\u202f"))


def to_plain_numbers(
    columns: dict[str, tuple[list[int], list[str]]], delimiter: str, lines: list[int]
) -> None:
    """Change the cells in place. `0,25` anywhere in the table shows that `1,234` is a little over one."""
    if not any(_UNUSUAL.search("\n".join(cells)) for _, cells in columns.values()):
        return
    distinct = {cell for _, cells in columns.values() for cell in cells if len(cell) < 100}
    pointed = {cell for cell in distinct if _POINTED.fullmatch(cell)}
    commaed = {cell for cell in distinct if _COMMAED.fullmatch(cell)}
    only_pointed, only_commaed = pointed - commaed, commaed - pointed
    either = {cell for cell in pointed & commaed if "," in cell or "." in cell}
    for name, (rows, cells) in columns.items():
        own = set(cells)
        # A table can mix the two, where one column was formatted and another was not.
        is_commaed, is_pointed = bool(own & only_commaed), bool(own & only_pointed)
        doubtful = next((cell for cell in cells if cell in either), None)
        if doubtful and is_commaed == is_pointed:
            axis = axis_of(name)
            if axis and axis.role != "epoch":  # steps are whole
                is_commaed = "." in doubtful
            elif bool(only_commaed) != bool(only_pointed):
                is_commaed = bool(only_commaed)
            elif "," in doubtful and delimiter != ";":
                message = f"{doubtful} under {name} may have a decimal comma or a thousands mark"
                line = lines[rows[cells.index(doubtful)]]
                raise LogError(f"{message}; save the table with plain numbers", line)
            else:
                is_commaed = "," in doubtful
        plain = {cell: cell.translate(_FROM_POINTED) for cell in own & pointed}
        plain |= {
            cell: cell.translate(_FROM_COMMAED) for cell in own & (commaed if is_commaed else only_commaed)
        }
        cells[:] = [plain.get(cell, cell) for cell in cells]
