"""A file read while it is being written gives the first of its points, and never a shorter number."""

import json

import pytest

from losslake.errors import LosslakeError

LOSS = [12.5, 1.0625, 0.5, 3.25e-05, 0.015625]
RECORDS = [{"step": 95 + 5 * n, "loss": loss} for n, loss in enumerate(LOSS)]
FILES = {
    "log.csv": "step,loss\n" + "".join(f"{each['step']},{each['loss']}\n" for each in RECORDS),
    "step_last.csv": "loss,step\n" + "".join(f"{each['loss']},{each['step']}\n" for each in RECORDS),
    "quoted.csv": "step,loss\n" + "".join(f'"{each["step"]}","{each["loss"]}"\n' for each in RECORDS),
    "log.jsonl": "".join(json.dumps(each) + "\n" for each in RECORDS),
    "log.json": json.dumps(RECORDS, indent=1),
    "trainer_state.json": json.dumps({"log_history": RECORDS, "max_steps": 200}, indent=1),
}


@pytest.mark.parametrize("name", FILES)
def test_every_prefix_gives_a_prefix_of_the_points(read, name):
    points = [(each["step"], each["loss"]) for each in RECORDS]
    found = []
    for end in range(len(FILES[name]) + 1):
        try:
            told = read(name, FILES[name][:end])
        except LosslakeError:
            assert not found, FILES[name][:end]
            continue
        found = list(zip(told.axis("step", "loss"), told.values("loss"), strict=True))
        assert found == points[: len(found)], FILES[name][:end]
    assert found == points
