"""Kill ingests, rebuilds and upgrades at random moments while queries run, and check every answer.

Every log gains one step a round, so a whole snapshot has the same last step for all runs, and each
loss is a known function of run and step. Old snapshots are aged at once, so that clearing them races too.
An upgrade works on a copy of a warehouse of format 1, whose rows must be the same after every kill.
"""

import argparse
import contextlib
import itertools
import os
import random
import shutil
import subprocess
import sys
import tempfile
import threading
import time
from collections import Counter
from pathlib import Path

import polars as pl

import losslake
from losslake.store.snapshot import Snapshot

RUNS, FIRST_STEPS = 12, 5000
LOSSLAKE = [sys.executable, "-m", "losslake"]
FORMAT_1 = Path(__file__).parents[1] / "tests" / "warehouse" / "format-1-lives"
TURNS = ("ingest", "upgrade", "ingest", "rebuild")
QUERY = """
select run_id, count(*), max(step), sum(value), any_value(last_step)
from metrics join runs using (run_id) where metric = 'loss' group by run_id order by 4"""


def loss(run: int, step: int) -> float:
    return run + 1 + step * 37 % 64 / 64


def grow(logs: Path, steps: range) -> None:
    for run in range(RUNS):
        (logs / str(run)).mkdir(parents=True, exist_ok=True)
        with open(logs / str(run) / "train.log", "a") as log:
            log.writelines(f"step {step} | loss {loss(run, step):.6f} | lr 1.0e-03\n" for step in steps)


def ask(house: Path, way: str) -> list[tuple[float, ...]]:
    """Per run: points, last step, sum of losses, and the last step in `runs`."""
    if way == "scan":
        points = losslake.scan("metrics", house).filter(metric="loss").group_by("run_id")
        totals = points.agg(pl.len(), pl.max("step"), pl.sum("value"), last=pl.max("step"))
        return totals.sort("value").drop("run_id").collect().rows()
    if way == "connect":
        return [row[1:] for row in losslake.connect(house).sql(QUERY).fetchall()]
    words = (
        ["sql", QUERY, "-f", "csv", "-w", house]
        if way == "sql"
        else ["shell", "-w", house, "--", "-csv", "-c", QUERY]
    )
    lines = subprocess.run(
        [*LOSSLAKE, *words], capture_output=True, text=True, check=True
    ).stdout.splitlines()
    return [tuple(map(float, line.split(",")[1:])) for line in lines[1:]]


def whole(last: int) -> list[tuple[float, ...]]:
    return [(last, last, sum(loss(run, step) for step in range(1, last + 1)), last) for run in range(RUNS)]


def keep_asking(
    house: Path, wanted: int, is_over: threading.Event, asked: Counter[str], faults: list[str]
) -> None:
    ways, seen = ["connect", "scan", "sql", "shell"], 0
    while not is_over.is_set():
        way = ways[asked.total() % 4] if asked.total() % 20 < 4 else ways[asked.total() % 2]
        try:
            answer = ask(house, way)
            if answer != whole(last := int(answer[0][1])) or last < seen:
                faults.append(f"{way} gave a wrong answer: {answer}")
            seen = last
        except Exception as error:  # any failure is a finding
            faults.append(f"{way} failed: {error!r}")
        asked[way] += 1
        time.sleep(0.3 * (asked.total() >= wanted))


def run_or_kill(command: list[str | Path], house: Path, seconds: float, faults: list[str]) -> float | None:
    """How long it worked, or None if it was killed."""
    earlier = set(house.glob("staging/*"))
    with subprocess.Popen([*LOSSLAKE, *command, "-w", house, "--quiet"]) as process:
        # Time the kill from when the lock is taken, so that it falls in the work and not the imports.
        while process.poll() is None and not _has_begun(house, earlier):
            time.sleep(0.002)
        began = time.monotonic()
        try:
            if process.wait(seconds):
                faults.append(f"{command[0]} was not killed, and gave exit status {process.returncode}")
        except subprocess.TimeoutExpired:
            process.kill()
            return None
    return time.monotonic() - began


def rows_of(house: Path) -> list[list[str]]:
    names = ("runs", "metrics", "superseded", "params", "events", "problems")
    return [sorted(map(repr, losslake.scan(name, house).collect().rows())) for name in names]


def soak(folder: Path, kills: int, queries: int, seed: int) -> list[str]:
    chance, logs, house, step = random.Random(seed), folder / "logs", folder / "warehouse", FIRST_STEPS
    old = shutil.copytree(FORMAT_1, folder / "old")
    old_rows, faults = rows_of(old), list[str]()
    grow(logs, range(1, step + 1))
    run_or_kill(["ingest", logs], house, 600, faults)
    asked, is_over, killed, versions = Counter[str](), threading.Event(), Counter[str](), Counter[int]()
    asker = threading.Thread(target=keep_asking, args=(house, queries, is_over, asked, faults), daemon=True)
    asker.start()
    working, turns = {"ingest": 1.0, "rebuild": 1.0, "upgrade": 0.2}, itertools.cycle(TURNS)
    while killed.total() < kills or asked.total() < queries:
        turn, step = next(turns), step + 1
        grow(logs, range(step, step + 1))
        for manifest in house.glob("snapshots/*/manifest.json"):
            os.utime(manifest, (0, 0))
        command: list[str | Path] = ["ingest", logs] if turn == "ingest" else ["rebuild"]
        seconds = chance.uniform(0, 1.2 * working[turn])
        took = run_or_kill(command, old if turn == "upgrade" else house, seconds, faults)
        working[turn] = took or working[turn] * 1.05
        killed[turn] += took is None
        if turn == "upgrade":
            faults += ["an upgrade changed rows"] * (rows_of(old) != old_rows)
            versions[version := Snapshot(old).manifest.version] += took is None
            if version > 1:
                shutil.rmtree(old)
                shutil.copytree(FORMAT_1, old)
    is_over.set()
    asker.join()
    run_or_kill(["ingest", logs], house, 600, faults)
    faults += ["points are lost or doubled"] * (ask(house, "connect") != whole(step))
    shutil.rmtree(logs)
    run_or_kill(["rebuild"], house, 600, faults)
    faults += ["the evidence has other points"] * (ask(house, "connect") != whole(step))
    faults += [fault.what for fault in losslake.check(house)]
    faults += ["debris is left"] * (house / "staging").exists()
    commits = int(os.readlink(house / "current").rpartition("/")[2])
    print(f"{killed.total()} kills {dict(killed)}; killed upgrades left these formats: {dict(versions)}")
    print(f"{commits} commits, {asked.total()} queries {dict(asked)}, {len(faults)} faults")
    return faults


def _has_begun(house: Path, earlier: set[Path]) -> bool:
    with contextlib.suppress(FileNotFoundError):
        return bool(set(house.glob("staging/*")) - earlier)
    return False


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=200)
    parser.add_argument("--queries", type=int, default=1000)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--folder", help="where to work; use it to try a network file system")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory(dir=arguments.folder) as scratch:
        sys.exit("\n".join(soak(Path(scratch), arguments.kills, arguments.queries, arguments.seed)) or 0)
