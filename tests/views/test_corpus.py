"""The views on public logs: known answers on the reference group, and what must hold on all."""

import pytest
from pytest import approx

import losslake
from support import CORPUS, needs_corpus

pytestmark = needs_corpus


@pytest.fixture(scope="module")
def ask(tmp_path_factory):
    warehouse = tmp_path_factory.mktemp("corpus") / "warehouse"
    losslake.ingest(sorted(CORPUS.glob("*/*/logs")), warehouse=warehouse)
    with losslake.connect(warehouse) as connection:

        def rows(columns, view, case="", where="true"):
            runs = f"select run_id from runs where contains(path, '/{case}')"
            return connection.sql(
                f"select {columns} from {view} where run_id in ({runs}) and {where}"
            ).fetchall()

        yield rows


def test_speeds(ask):
    rates = ask("overall_tokens_per_s, steady_tokens_per_s", "throughput_stats", "marian-taskcluster")
    assert rates == [approx((7686, 197_677), abs=0.5)]
    assert ask("step", "throughput", "marian-taskcluster", "phase <> 'steady' order by step") == [(1,), (26,)]
    assert ask("steady_steps_per_s", "throughput_stats", "epoch-batch/") == [(approx(8.5, abs=0.05),)]


def test_best_checkpoints(ask):
    columns = "goal, value, evaluations"
    speech = ask(f"step, {columns}", "best_checkpoints", "speech/", "metric = 'wer'")
    assert speech == [(2000, "min", approx(38.607, abs=1e-3), 1)]
    assert ask(columns, "best_checkpoints", "epoch-batch/") == [("max", approx(0.6045, abs=1e-4), 5)]


def test_anomalies(ask):
    spikes = ask("metric, step", "anomalies", "distillation/", "kind = 'spike'")
    assert {("loss", 176), ("loss", 275), ("loss", 432), ("grad_norm", 230)} <= set(spikes)
    assert len(spikes) <= 10
    assert not ask("step", "anomalies", "speech/", "metric = 'loss'")
    assert ask("kind", "anomalies", "genomics/", "metric = 'perplexity'") == [("implausible",)]


def test_time(ask):
    assert dict(ask("phase, seconds", "time_breakdown", "epoch-batch/"))["eval"] == approx(1630.6, abs=0.05)
    assert 314 < dict(ask("phase, seconds", "time_breakdown", "marian-taskcluster"))["startup"] < 316
    assert ask("phase, seconds", "time_breakdown", "speech/") == [("eval", approx(10851.6, abs=0.05))]


def test_schedules(ask):
    assert ask("warmup_steps, shape", "lr_schedule", "distillation/") == [(100, "constant")]
    assert ask("warmup_steps, shape", "lr_schedule", "speech/") == [(100, "linear")]
    assert ask("warmup_steps, shape", "lr_schedule", "marian-taskcluster") == [(None, "warming_up")]


def test_phases_add_up_to_the_duration_of_every_run(ask):
    view = "time_breakdown join runs using (run_id)"
    totals = ask("sum(seconds), any_value(duration_s)", view, where="share is not null group by run_id")
    assert totals
    assert [total for total, _ in totals] == approx([duration for _, duration in totals])


def test_stalls_are_the_same_in_both_views(ask):
    stalls = ask("run_id, min(step), count(*)", "throughput", where="phase = 'stall' group by 1 order by 1")
    found = ask("run_id, min(step), sum(points)", "anomalies", where="kind = 'stall' group by 1 order by 1")
    assert found == stalls
