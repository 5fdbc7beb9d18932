"""Throughput and where the time went, on rows worked out by hand."""

from itertools import accumulate

from pytest import approx


def timed(lake, seconds, **axes):
    """A loss every 10 steps, each interval taking that long."""
    steps = [10 * (at + 1) for at in range(len(seconds))]
    return lake.series("loss", [1.0] * len(steps), steps, elapsed_s=list(accumulate(seconds)), **axes)


def breakdown(lake):
    return dict(lake.rows("select phase, seconds from time_breakdown"))


def test_rates_are_total_work_over_total_time(lake):
    timed(lake.run("a", samples_per_step=4), [30, 1, 9], tokens=[100, 200, 300])
    assert lake.rows("select step, seconds, steps_per_s, tokens_per_s, samples_per_s from throughput")[1] == (
        (20, 1, 10, 100, 40)
    )
    rates = (
        "overall_tokens_per_s, steady_tokens_per_s, overall_steps_per_s, steady_steps_per_s, p50_steps_per_s"
    )
    assert lake.one(f"select {rates} from throughput_stats") == approx((7.5, 20, 0.75, 2, (10 + 10 / 9) / 2))


def test_a_pause_falls_in_the_interval_after_its_step(lake):
    lake.run("a", events=[("checkpoint", 20), ("resume", 70), ("checkpoint", 100)])
    timed(lake, [50, 10, 14, 10, 17, 10, 90, 70, 10, 10]).series("accuracy", [0.5], [45], "eval")
    lake.series("loss_batch", [1.0], [10], "eval")
    phases = [phase for (phase,) in lake.rows("select phase from throughput order by step")]
    assert phases[:5] == ["startup", "steady", "checkpoint", "steady", "eval"]
    assert phases[5:] == ["steady", "stall", "startup", "steady", "steady"]
    assert lake.rows("select step, value, baseline from anomalies where kind = 'stall'") == [(70, 90, 12)]
    assert breakdown(lake) == approx({"startup": 40, "train": 100, "eval": 7, "checkpoint": 4, "idle": 140})


def test_a_lasting_slow_stretch_is_one_stall(lake):
    timed(lake.run("a"), [10] * 6 + [90, 80, 70])
    stalls = lake.rows("select step, last_step, points, value, baseline from anomalies where kind = 'stall'")
    assert stalls == [(70, 90, 3, 240, 30)]


def test_a_log_that_begins_mid_run_does_not_count_earlier_work(lake):
    lake.run("a", start_step=None).series(
        "loss", [1.0] * 2, [900, 910], tokens=[9000, 9100], elapsed_s=[5.0, 7.0]
    )
    assert lake.rows("select step, tokens_per_s, phase from throughput") == [(910, 50, "steady")]


def test_a_coarse_clock_loses_no_work_and_shows_no_stall(lake):
    timed(lake.run("a"), [1, 0, 0, 1, 0, 0, 1])
    assert lake.one("select steady_steps_per_s, stalls from throughput_stats") == (30, 0)
    assert lake.one("select count(*), count(steps_per_s) from throughput") == (7, 3)


def test_a_logged_sample_count_stands_before_the_batch_size(lake):
    timed(lake.run("a", samples_per_step=1), [2, 2]).series("samples", [50.0, 80.0], [10, 20])
    assert lake.rows("select samples_per_s from throughput order by step") == [(25,), (15,)]


def test_a_stated_total_gives_only_overall_rates(lake):
    lake.run("total", duration_s=50).series("loss", [1.0], [100], tokens=[1000])
    lake.run("unknown").series("loss", [1.0], [100], tokens=[1000])
    columns = "overall_tokens_per_s, overall_steps_per_s, steady_steps_per_s, time_basis"
    assert lake.rows(f"select {columns} from throughput_stats order by name") == [
        (20, 2, None, "total"),
        (None,) * 4,
    ]


def test_stated_evaluation_time_is_told_from_the_save_beside_it(lake):
    lake.run("a", events=[("checkpoint", 20), ("checkpoint", 40, None, 58)], duration_s=60)
    timed(lake, [10, 10, 18, 10]).series("runtime", [5.0, 6.0], [20, 40], "eval")
    assert breakdown(lake) == approx({"train": 40, "eval": 11, "checkpoint": 3 + 4, "idle": 2})
    assert lake.one("select sum(share) from time_breakdown") == (approx(1),)


def test_without_a_clock_only_stated_time_is_known(lake):
    lake.run("a").series("loss", [1.0]).series("runtime", [5.0, 6.0], split="eval")
    lake.run("b", duration_s=100).series("loss", [1.0]).series("runtime", [30.0], split="eval")
    lake.run("c").series("loss", [1.0])
    assert lake.rows("select name, phase, seconds, share from time_breakdown order by all") == [
        ("a", "eval", 11, None),
        ("b", "eval", 30, 0.3),
        ("b", "train", 70, 0.7),
    ]


def test_a_total_that_covers_only_the_last_launch_gives_no_rate(lake):
    lake.run("long evaluations", duration_s=50).series("loss", [1.0], [100]).series(
        "runtime", [60.0], [50], "eval"
    )
    lake.run("low average", {"train_loss": 0.5}, duration_s=50).series("loss", [2.0, 2.0], [50, 100])
    lake.run("one launch", {"train_loss": 2.0}, duration_s=50).series("loss", [2.0, 2.0], [50, 100])
    assert lake.rows("select overall_steps_per_s from throughput_stats order by name") == [
        (None,),
        (None,),
        (2,),
    ]


def test_an_evaluation_logged_before_its_step_is_no_stall(lake):
    for name, seconds, line in (
        ("after", 95.0, 1),
        ("after too", 90.0, 5),
        ("before", 89.0, 9),
        ("before too", 90.0, 3),
    ):
        timed(lake.run(name), [10, 10, 10, 60, 10])
        lake.series("loss", [1.0], [40], "eval", elapsed_s=[seconds], position=[line])
    phases = lake.rows("select phase from throughput where step = 40 order by name")
    assert phases == [("stall",), ("stall",), ("eval",), ("eval",)]
    assert lake.rows("select name from anomalies order by name") == [("after",), ("after too",)]


def test_time_after_the_last_point_is_no_save_unless_one_is_logged(lake):
    timed(lake.run("a", duration_s=50), [10, 10, 10])
    assert breakdown(lake) == approx({"train": 30, "idle": 20})
