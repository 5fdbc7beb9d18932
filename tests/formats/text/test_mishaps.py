"""Logs whose plain reading gives a wrong curve or a wrong clock."""

import pytest

from support import points, read_text


def read(tmp_path, lines):
    return read_text(tmp_path, "job.out", "".join(line + "\n" for line in lines))


def elapsed(frames):
    return [seconds for (seconds,) in points(frames, columns=("elapsed_s",))]


def values(frames, metric="loss", split="train"):
    return [value for _, value in points(frames, metric, split)]


@pytest.mark.parametrize(
    "form", ["iter {s}: loss 2.{s}, time {t}.00ms", "step {s} | loss 2.{s} | dt {t}.0ms"]
)
@pytest.mark.parametrize(
    ("times", "expected"),
    [
        ([200, 200, 9200, 200, 200], [2, 4, 15, 17, 19]),
        ([200, 200, 900, 900, 900], [2, 4, 13, 22, 31]),
    ],
    ids=["a pause counts once", "a lasting slowdown counts at every step"],
)
def test_the_time_of_one_step_in_ten(tmp_path, form, times, expected):
    frames = read(tmp_path, (form.format(s=10 * n, t=t) for n, t in enumerate(times, 1)))
    assert elapsed(frames) == pytest.approx(expected)


def test_a_meters_mean_gives_the_length_of_each_epoch(tmp_path):
    """An epoch opens with 4 s of loading. Its steps take 0.2 s on average, but the logged ones 0.1 s."""
    lines = [
        f"Epoch: [{e}][{b}/40]\tTime {0.1 if b else 4.1:.3f} ({(4.1 + 0.2 * b) / (b + 1):.4f})\t"
        f"Loss {3 - e - b / 99:.3f} (3.125)"
        for e in (0, 1)
        for b in (0, 10, 20, 30)
    ]
    expected = [4.1, 6.1, 8.1, 10.1, 15.1, 17.1, 19.1, 21.1]
    assert elapsed(read(tmp_path, lines)) == pytest.approx(expected, abs=0.01)


@pytest.mark.parametrize("part", ["loss data: 0.25", "loss_model: 0.75", "mean loss: -{n}.25"])
def test_a_rising_loss_stands_over_its_parts(tmp_path, part):
    frames = read(tmp_path, (f"epoch {n}, loss: {n}.5, " + part.format(n=n) for n in range(1, 10)))
    assert values(frames) == [n + 0.5 for n in range(1, 10)]


def test_a_loss_so_far_is_a_loss_unless_it_is_an_extreme(tmp_path):
    lines = (f"step {n}, mean loss so far is {9 - n}.5, smallest loss so far is 0.25" for n in (1, 2, 3))
    frames = read(tmp_path, lines)
    assert points(frames) == [(1, 8.5), (2, 7.5), (3, 6.5)]


def test_an_evaluations_items_do_not_set_the_steps(tmp_path):
    lines = []
    for step in range(100, 700, 100):
        lines.append(f"iter {step} | seg loss: {900 / step:.3f} | edge loss: 0.{step + 1}")
        if step % 300 == 0:
            lines += [f"Image: {n}, validation mIoU: 0.{n + 30}" for n in range(1, 13)]
    assert [step for step, _ in points(read(tmp_path, lines), "seg_loss")] == list(range(100, 700, 100))


@pytest.mark.parametrize(("totals", "is_loss"), [([4.5, 3.5, 2.5, 1.5], True), ([1.5, 2.5, 3.5, 4.5], False)])
def test_a_lone_total_is_the_loss_if_it_falls(tmp_path, totals, is_loss):
    lines = (f"epoch {1 + n // 2} iter {n % 2 * 5}/10 total={total}" for n, total in enumerate(totals))
    assert values(read(tmp_path, lines)) == (totals if is_loss else [])


def test_a_bar_that_runs_past_its_total(tmp_path):
    lines = ["Epoch 1:   0%|  | 0/4 [00:01<?, ?it/s, loss=1.05]"]
    for e in (1, 2, 3):
        lines += [
            f"Epoch {e}: {25 * n}%|██| {n}/4 [00:0{n}<00:01, 1.00it/s, loss={e}.{n}]" for n in (1, 2, 3, 4)
        ]
        lines += [f"Epoch {e}: {n}it [00:0{n}, 1.00it/s, loss={e}.{n}]" for n in (5, 6)]
    assert points(read(tmp_path, lines)) == [(6, 1.6), (12, 2.6), (18, 3.6)]


def test_a_keras_bar_without_unicode(tmp_path):
    lines = []
    for e in (1, 2):
        lines += [
            f"Epoch {e}/2",
            *(f" {n}/3 {'=' * 20} 2s 700ms/step - loss: {5 - e}.{n}" for n in (1, 2, 3)),
        ]
    assert points(read(tmp_path, lines)) == [(3, 4.3), (6, 3.3)]


def test_a_table_printed_over_the_ends_of_bars(tmp_path):
    lines = ["  0%|  | 0/3 [00:00<?, ?it/sepoch   trn_loss   val_loss"]
    lines += [
        f" {33 * n}%|█ | {n}/3 [00:0{n}<00:02,  1.50s/it    {n}   {7 - n}.25   {8 - n}.5" for n in (1, 2, 3)
    ]
    frames = read(tmp_path, lines)
    assert (values(frames), values(frames, split="eval")) == ([6.25, 5.25, 4.25], [7.5, 6.5, 5.5])


def test_a_message_printed_over_a_bars_title_does_not_give_it_a_split(tmp_path):
    lines = []
    for e in (1, 2, 3):
        lines.append(f"Val accuracy: 0.{e}5██   | 6/8 [00:03<00:01, 2.00it/s, loss={e}.75]")
        lines.append(f"Epoch {e}: 100%|██| 8/8 [00:04<00:00, 2.00it/s, loss={e}.5]")
    frames = read(tmp_path, lines)
    assert (values(frames), values(frames, split="eval")) == ([1.5, 2.5, 3.5], [])
    assert values(frames, "accuracy", "eval") == [0.15, 0.25, 0.35]
