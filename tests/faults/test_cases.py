"""Small logs that each stand for a kind of misreading, with the right result as SQL.

A case is a folder with `case.json` and `logs/`. Any `logs-2/`, `logs-3/` hold what the folder becomes later.
"""

import json
import shutil
from pathlib import Path

import pytest

import losslake

HERE = Path(__file__).parent
CASES = sorted(str(found.parent.relative_to(HERE)) for found in HERE.rglob("case.json"))


@pytest.mark.parametrize("case", CASES)
def test_every_claim_holds(case, tmp_path, house):
    logs = tmp_path / "logs"
    for stage in sorted((HERE / case).glob("logs*")):
        shutil.rmtree(logs, ignore_errors=True)
        shutil.copytree(stage, logs, symlinks=True, copy_function=shutil.copyfile)
        losslake.ingest(logs, house, workers=1)
    claims = json.loads((HERE / case / "case.json").read_text(encoding="utf-8"))["claims"]
    with losslake.connect(house) as db:
        assert [name for name, query in claims.items() if db.execute(query).fetchall() != [(True,)]] == []
