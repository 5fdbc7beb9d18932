"""Sort a log's JSON objects into settings and records."""

import re
from typing import Any

import numpy as np

from losslake import vocabulary
from losslake.arrays import Ints
from losslake.formats.model import Scalar
from losslake.formats.records.columns import Records, records_of
from losslake.formats.records.params import flatten

_PER_BATCH = re.compile(r"(?i)batch|step|iter")


def read_entries(objects: list[dict[str, Any]], position: Ints) -> tuple[Records, dict[str, Scalar]]:
    """Objects that describe the run, as mmcv's first line does, become params."""
    distinct = set(map(tuple, objects))
    describing = set(filter(_describes_run, distinct))
    params: dict[str, Scalar] = {}
    if describing and describing != distinct:
        shapes = list(map(tuple, objects))
        for each, shape in zip(objects, shapes, strict=True):
            if shape in describing:
                params |= flatten(each)
        kept = [at for at, shape in enumerate(shapes) if shape not in describing]
        objects, position = [objects[at] for at in kept], position[kept]
    keys = {key for shape in distinct for key in shape}
    listed = sorted(key for key in keys if vocabulary.is_loss(key) and _PER_BATCH.search(key))
    if listed and "epoch" in keys and not any(key != "epoch" and vocabulary.axis_of(key) for key in keys):
        objects, position = _unroll(objects, position, listed)
    return records_of(objects, position), params


def _unroll(
    objects: list[dict[str, Any]], position: Ints, listed: list[str]
) -> tuple[list[dict[str, Any]], Ints]:
    """`{"epoch": 2, "batch_losses": [...]}` becomes a record for each batch, then one for the epoch."""
    unrolled, counts = [], []
    for each in objects:
        lists = {key: each[key] for key in listed if isinstance(each.get(key), list)}
        batches = max(map(len, lists.values()), default=0)
        for at in range(batches):
            own = {key: values[at] for key, values in lists.items() if at < len(values)}
            unrolled.append({"epoch": each.get("epoch"), "batch_number": at + 1} | own)
        unrolled.append({key: value for key, value in each.items() if key not in lists})
        counts.append(batches + 1)
    return unrolled, np.repeat(position, counts)


def _describes_run(keys: tuple[str, ...]) -> bool:
    if any((axis := vocabulary.axis_of(key)) and axis.is_sure for key in keys):
        return "env_info" in keys  # a resumed mmcv job adds the epoch and iteration that it starts from
    settings = sum(vocabulary.is_setting(key) or key.lower() in vocabulary.SETTING_FOLDERS for key in keys)
    return settings > 1 or (settings > 0 and not any(map(vocabulary.is_loss, keys)))
