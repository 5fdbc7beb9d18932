"""The same lines give the same tables at any size. The limits are lowered, so that a short log is long."""

import gzip
import shutil
import tracemalloc

import pytest

import losslake
from losslake import limits
from losslake.pipeline import opening
from losslake.store import chunks
from support import append, curve, loop_lines, loss_at, losses, table, tables, trainer_state, write

CHATTER = "".join(f"copying shard {n} of the data set\n" for n in range(2500))


@pytest.fixture
def lower_limits(monkeypatch):
    def lower():
        monkeypatch.setattr(limits, "DOCUMENT_BYTES", 60_000)
        monkeypatch.setattr(limits, "PIECE_BYTES", 20_000)
        monkeypatch.setattr(opening, "WHOLE_BYTES", 20_000)
        monkeypatch.setattr(chunks, "CHUNK_BYTES", 16_000)

    return lower


def marian(steps):
    return "".join(
        f"[2026-01-05 {n // 3600:02}:{n // 60 % 60:02}:{n % 60:02}] Ep. 1 : Up. {step} : Sen. {step} : "
        f"Cost {loss_at(step):.8f} : Time 1.00s : {1000 + step % 7}.00 words/s\n"
        for n, step in enumerate(steps)
    )


LOGS = {
    "loop": loop_lines(range(1, 9000)),
    "restart": loop_lines([*range(1, 7000), *range(1500, 4000)]),
    "two trainings": loop_lines(range(1, 3000)) + loop_lines(range(1, 3000), 1),
    "clock and tokens": marian(range(1, 4000)),
    "epochs": "".join(
        f"Epoch {e} | Batch {b}/300 | Loss: {loss_at(300 * e + b):.4f} | time {b * 0.5:.1f}s\r"
        + f"\nval acc 0.{e + 10}\n" * (b == 300)
        for e in range(1, 25)
        for b in range(1, 301)
    ),
    "a step that restarts each epoch": "".join(
        f"epoch {e} step {n} loss {loss_at(2000 * e + n):.4f}\n" for e in range(3) for n in range(2000)
    ),
    "rare evaluations": "".join(
        loop_lines([n]) + f"step {n} | val_loss {loss_at(n, 1):.4f}\n" * (n % 2500 == 0)
        for n in range(1, 9000)
    ),
    "a late start": CHATTER + loop_lines(range(1, 2000)),
    "stamps, colours and a half-written end": "".join(
        f"2026-03-01T{n // 3600:02}:{n // 60 % 60:02}:{n % 60:02}Z job-1 | "
        f"\x1b[1mstep {n} loss {loss_at(n):.4f}\n" + "Traceback, with no stamp\n" * 900 * (n == 2000)
        for n in range(1, 4000)
    )[:-3],
    "no line ends": "".join(
        f"step {n} loss {loss_at(n):.4f} " + "\n" * (n % 20 == 0) for n in range(1, 5001)
    ),
    "pattern": "".join(f"<{n}> {loss_at(n) if n % 3000 else 'x'}\n" for n in range(1, 9000)),
    "settings and words": '{"seed": 1, "batch_size": 8}\n'
    + "".join(
        f'{{"mode": "{"train" if n % 50 else "val"}", "step": {n}, "loss": {loss_at(n)}}}\n'
        for n in range(1, 4000)
    ),
    "a header again": "".join(
        "step,loss\n" + "".join(f"{n},{loss_at(n)}\n" for n in range(first, first + 5000))
        for first in (1, 4001)
    ),
    "no counter": "".join(f'{{"loss": {loss_at(n)}, "lr": 0.001}}\n' for n in range(9000)),
    "two runs": "run,step,loss\n"
    + "".join(f"{'ab'[n % 2]},{n // 2},{loss_at(n)}\n" for n in range(2, 25_000)),
    "table": "step,loss\n" + "".join(f"{n},{loss_at(n)}\n" for n in range(1, 25_000)),
}
DECLARED = {"loop": "batch = 2\nsequence = 4", "pattern": "pattern = '<(?P<step>.+)> (?P<loss>.+)'"}


@pytest.mark.parametrize(
    ("name", "encode"),
    [*((name, str.encode) for name in LOGS), ("loop", lambda text: gzip.compress(text.encode("utf-16")))],
)
def test_a_long_log_gives_what_it_would_if_it_were_short(logs, house, tmp_path, lower_limits, name, encode):
    write(logs / "a.log", encode(LOGS[name]))
    write(logs / "losslake.toml", f"[[runs]]\npath = '*'\n{DECLARED.get(name, '')}\n")
    assert losslake.ingest(logs, tmp_path / "short", workers=1).added
    lower_limits()
    losslake.ingest(logs, house, workers=1)
    assert tables(house) == tables(tmp_path / "short")
    shutil.rmtree(logs)
    losslake.rebuild(house, workers=1)
    assert tables(house) == tables(tmp_path / "short")


def test_a_log_that_grows_long_keeps_what_its_purged_neighbours_said(logs, house, lower_limits):
    lower_limits()
    log = write(logs / "train.log", loop_lines(range(1, 60)))
    write(logs / "valid.log", "".join(f"step {n} | val_loss {loss_at(n, 1)}\n" for n in range(10, 60, 10)))
    write(logs / "config.yaml", "learning_rate: 0.1\nbatch_size: 8\nepochs: 3\n")
    (run,) = losslake.ingest(logs, house, workers=1).added
    for name in ("valid.log", "config.yaml"):
        (logs / name).unlink()
    append(log, loop_lines(range(60, 5000)))
    losslake.ingest(logs, house, workers=1)
    assert losses(house) == {run.run_id: curve(range(1, 5000))}
    assert table(house, "metrics", ["split"]).count(("eval",)) == 5
    assert ("batch_size", "8") in table(house, "params", ["name", "value"])


def test_a_long_log_that_opens_like_the_one_it_overwrites_leaves_that_run(logs, house, lower_limits):
    lower_limits()
    log = write(logs / "train.log", loop_lines(range(1, 60)))
    (old,) = losslake.ingest(logs, house, workers=1).added
    write(log, loop_lines(range(1, 11)) + loop_lines(range(11, 5000), 1))
    (new,) = losslake.ingest(logs, house, workers=1).added
    assert losses(house) == {
        old.run_id: curve(range(1, 60)),
        new.run_id: curve(range(1, 11)) + curve(range(11, 5000), 1),
    }


def test_a_long_log_is_one_run_with_its_copy_and_its_state(logs, house, lower_limits):
    lower_limits()
    write(logs / "job" / "train.log", loop_lines(range(1, 5000)))
    write(logs / "job" / "trainer_state.json", trainer_state(range(1, 200), planned=9000))
    shutil.copytree(logs / "job", logs / "saved")
    losslake.ingest(logs, house, workers=1)
    assert list(losses(house).values()) == [curve(range(1, 5000))]


def test_a_long_text_with_no_record_in_its_first_pieces_is_not_read_to_its_end(logs, house, lower_limits):
    lower_limits()
    write(logs / "dialogs.txt", CHATTER * 5 + loop_lines(range(1, 20)))
    report = losslake.ingest(logs, house, workers=1)
    assert (report.added, report.failed, len(report.skipped)) == ([], [], 1)


def test_a_long_log_is_never_in_memory_whole(logs, house, monkeypatch):
    monkeypatch.setattr(limits, "PIECE_BYTES", limits.MIB // 4)
    monkeypatch.setattr(chunks, "CHUNK_BYTES", limits.MIB // 4)
    log = write(logs / "a.log", loop_lines(range(1, 30)))
    losslake.ingest(logs, house, workers=1)  # for its imports
    append(log, "".join(loop_lines([n]) + "waiting for the next batch\n" * 40 for n in range(30, 30_000)))
    tracemalloc.start()
    try:
        (run,) = losslake.ingest(logs, house, workers=1).updated
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert (run.points, peak < log.stat().st_size) == (2 * 29_999, True)
