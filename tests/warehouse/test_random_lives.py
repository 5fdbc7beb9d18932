"""Whatever happens to logs, and whenever they are looked at, each logged number is stored once, in its run.

`LIVES=500 pytest tests/warehouse/test_random_lives.py` tries more of them.
"""

import json
import os
import random
import shutil

import pytest

import losslake
from losslake import limits
from losslake.store import chunks
from support import append, loss_at, losses, table, tables, write

STYLES = {
    "log": ("starting\n", "step {} | loss {:.6f} | lr 3.0e-04\n"),
    "csv": ("step,loss\n", "{},{:.6f}\n"),
    "jsonl": ("", '{{"step": {}, "loss": {:.6f}}}\n'),
    "state": None,
}


class Job:
    """One training. No two of its points, or of any job's, have the same step and value."""

    def __init__(self, folder, style, seed):
        self.folder, self.style, self.seed = folder, style, seed
        self.history, self.logged, self.launch, self.part = [], [], 0, 1
        write(folder / "config.yaml", f"learning_rate: 0.1\nbatch_size: 8\nseed: {seed}\n")
        self.open()

    @property
    def log(self):
        return self.folder / f"part-{self.part}.{self.style}"

    def open(self):
        if STYLES[self.style]:
            write(self.log, STYLES[self.style][0])

    def train(self, count, midway):
        steps = range(len(self.history) + 1, len(self.history) + 1 + count)
        points = [(step, round(loss_at(step) + 3 * self.seed + self.launch / 1e5, 6)) for step in steps]
        self.history += points
        self.logged += points
        if self.style == "state":
            entries = [{"step": step, "loss": value} for step, value in self.history]
            state = {"global_step": steps[-1], "max_steps": 9999, "log_history": entries}
            write(self.folder / f"checkpoint-{steps[-1]}" / "trainer_state.json", json.dumps(state))
            return
        text = "".join(STYLES[self.style][1].format(*each) for each in points)
        append(self.log, text[:-7])
        midway()
        append(self.log, text[-7:])

    def go_back(self, steps):
        self.launch += 1
        del self.history[-steps:]


class Life:
    def __init__(self, seed, logs, house):
        self.chance, self.logs, self.house = random.Random(seed), logs, house
        self.jobs, self.live, self.links, self.story = [], [], [], []

    def poll(self):
        """By a link, the same folders are found at other paths."""
        self.story.append("poll")
        place = self.chance.choice([self.logs, *self.links])
        assert losslake.ingest(place, self.house, workers=1).failed == [], self.story

    def maybe_poll(self):
        if self.chance.random() < 0.3:
            self.poll()

    def new_folder(self):
        return self.logs / f"folder-{len(self.story)}"

    def launch(self, folder=None, style=None):
        job = Job(folder or self.new_folder(), style or self.chance.choice(list(STYLES)), len(self.jobs))
        self.jobs.append(job)
        self.live.append(job)
        job.train(self.chance.randint(20, 30), lambda: None)

    def append(self, job):
        job.train(self.chance.randint(4, 12), self.maybe_poll)

    def resume(self, job):
        """In the same file, in a new one, or over the old one. A state is saved over its checkpoints."""
        way = self.chance.choice(["same", "new", "over"])
        self.story.append(way)
        if way == "over" or job.style == "state":
            self.poll()
        for checkpoint in job.folder.glob("checkpoint-*"):
            shutil.rmtree(checkpoint)
        job.go_back(self.chance.randint(1, 3))
        job.part += way == "new"
        if way != "same":
            job.open()
        job.train(self.chance.randint(6, 12), lambda: None)

    def rotate(self, job):
        if job.style == "state":
            self.poll()
            for checkpoint in job.folder.glob("checkpoint-*"):
                shutil.rmtree(checkpoint)
        else:
            job.log.rename(job.folder / f"part-{job.part}.{len(self.story)}.{job.style}")
            job.open()
        job.train(self.chance.randint(6, 12), lambda: None)

    def relaunch(self, job):
        self.poll()
        self.live.remove(job)
        shutil.rmtree(job.folder)
        self.launch(job.folder, job.style)

    def copy(self, job):
        """A copy is known by its bytes, so its original has to be seen before it goes on."""
        self.poll()
        shutil.copytree(job.folder, self.new_folder())

    def move(self, job):
        """A state that is both moved and rewritten unseen cannot be told from a branch."""
        if job.style == "state":
            self.poll()
        job.folder = job.folder.rename(self.new_folder())

    def link(self, job):
        self.links.append(self.logs.with_name(f"link-{len(self.story)}"))
        self.links[-1].symlink_to(self.logs)

    def purge(self, job):
        self.poll()
        files = sorted(path for path in job.folder.rglob("*.*") if path != job.log)
        if files and self.chance.random() < 0.7:
            self.chance.choice(files).unlink()
        else:
            self.live.remove(job)
            shutil.rmtree(job.folder)

    def live_through(self, count):
        acts = ["append", "append", "resume", "rotate", "relaunch", "copy", "move", "link", "purge"]
        for _ in range(count):
            if not self.live or self.chance.random() < 0.1:
                self.story.append("launch")
                self.launch()
            else:
                act, job = self.chance.choice(acts), self.chance.choice(self.live)
                self.story.append(f"{act} {job.style} {job.seed}")
                getattr(self, act)(job)
            self.maybe_poll()
        self.poll()


@pytest.mark.parametrize("seed", range(int(os.environ.get("LIVES", 12))))
def test_no_number_is_lost_or_doubled_and_a_rebuild_changes_nothing(logs, house, monkeypatch, seed):
    monkeypatch.setattr(chunks, "CHUNK_BYTES", 256)
    monkeypatch.setattr(limits, "PIECE_BYTES", 100)
    life = Life(seed, logs, house)
    life.live_through(12)
    standing, replaced = losses(house), losses(house, "superseded")
    stored = [point for each in (*standing.values(), *replaced.values()) for point in each]
    assert sorted(stored) == sorted(point for job in life.jobs for point in job.logged), life.story
    assert sorted(standing.values()) == sorted(job.history for job in life.jobs), life.story
    seeds = {run_id: number for run_id, name, _, number in table(house, "params") if name == "seed"}
    assert {seeds.get(run_id): points for run_id, points in standing.items()} == {
        job.seed: job.history for job in life.jobs
    }, life.story

    before = tables(house)
    shutil.rmtree(logs)
    losslake.rebuild(house, workers=1)
    assert tables(house) == before, life.story
    assert losslake.check(house) == []
