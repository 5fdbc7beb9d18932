"""Put the separate lists of one JSON document on one axis."""

import numpy as np

from losslake.arrays import Ints
from losslake.formats.model import Block, Log, Problem


def join_parts(parts: list[Log]) -> list[Log]:
    """One log for each label."""
    logs: dict[str | None, Log] = {}
    for part in parts:
        log = logs.setdefault(part.label, part)
        if log is not part:
            log.blocks += part.blocks
            log.params |= part.params
            log.problems += part.problems
    for log in logs.values():
        if len(log.blocks) > 1:
            _align(log)
    return list(logs.values())


def _align(log: Log) -> None:
    """Give each record the position of the longest block's record at the same point in training."""
    lead = max(log.blocks, key=lambda block: len(block.position))
    others = [block for block in log.blocks if block is not lead]
    if lead.step is None and lead.epoch is None:
        lead.step, log.step_basis = np.arange(1.0, len(lead.position) + 1), "ordinal"
    for block in others:
        if block.step is not None and lead.step is not None and log.step_basis == "logged":
            _follow(block, lead, np.searchsorted(np.fmax.accumulate(lead.step), block.step, "right") - 1)
        elif block.epoch is not None and lead.epoch is not None:
            _follow(block, lead, np.searchsorted(lead.epoch, block.epoch, "right") - 1)
        else:
            _spread(block, lead, log)


def _follow(block: Block, lead: Block, rows: Ints) -> None:
    block.position = np.maximum.accumulate(lead.position[np.clip(rows, 0, len(lead.position) - 1)])


def _spread(block: Block, lead: Block, log: Log) -> None:
    """Lists of 1,000 losses and of 10 validation losses: the latter are taken to end each hundred.

    A list that is just one shorter is taken to lack its last value, as when training is under way.
    """
    count, total = len(block.position), len(lead.position)
    rows = np.arange(count) if count >= total - 1 else np.arange(1, count + 1) * total // count - 1
    _follow(block, lead, rows)
    block.step = None if lead.step is None else lead.step[rows]
    if lead.epoch is not None:
        block.epoch = lead.epoch[rows]
    if count < total - 1:
        name, lead_name = block.series[0].raw_name, lead.series[0].raw_name
        message = f"{name} has no steps: its {count:,} values were spread over the {total:,} of {lead_name}"
        log.problems.append(Problem("warning" if total % count else "info", message))
