"""Rewrite numbers that a spreadsheet saved with decimal commas or with thousands marked."""

import re

from losslake.errors import LogError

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
    unusual = [name for name, (_, cells) in columns.items() if _UNUSUAL.search("\n".join(cells))]
    if not unusual:
        return
    distinct = {cell for _, cells in columns.values() for cell in cells if len(cell) < 100}
    pointed = {cell for cell in distinct if _POINTED.fullmatch(cell)}
    commaed = {cell for cell in distinct if _COMMAED.fullmatch(cell)}
    has_points, has_commas = bool(pointed - commaed), bool(commaed - pointed)
    for name, (rows, cells) in columns.items():
        own = set(cells)
        # A table can mix the two, where one column was formatted and another was not.
        is_commaed, is_pointed = bool(own & commaed - pointed), bool(own & pointed - commaed)
        if is_commaed == is_pointed:
            is_commaed = has_commas and not has_points if has_commas or has_points else delimiter == ";"
            doubtful = next(
                (cell for cell in cells if "," in cell and cell in pointed and cell in commaed), None
            )
            if doubtful and has_commas == has_points and delimiter != ";":
                message = f"{doubtful} under {name} may have a decimal comma or a thousands mark"
                raise LogError(
                    f"{message}; save the table with plain numbers", lines[rows[cells.index(doubtful)]]
                )
        plain = {cell: cell.translate(_FROM_POINTED) for cell in own & pointed}
        plain |= {
            cell: cell.translate(_FROM_COMMAED) for cell in own & commaed if is_commaed or cell not in plain
        }
        cells[:] = [plain.get(cell, cell) for cell in cells]
