create or replace view anomalies as
select
    run_id,
    name,
    step,
    metric,
    value,
    kind,
    split,
    dataset,
    baseline,
    last_step,
    points
from value_anomalies()
union all
select
    run_id,
    name,
    step,
    metric,
    value,
    kind,
    split,
    dataset,
    baseline,
    step as last_step,
    1 as points
from curve_anomalies()
union all
select
    run_id,
    name,
    step,
    'loss' as metric,
    value,
    'overfitting' as kind,
    split,
    dataset,
    baseline,
    step as last_step,
    1 as points
from overfits()
union all
select
    run_id,
    name,
    step,
    'seconds' as metric,
    seconds as value,
    'stall' as kind,
    'train' as split,
    null as dataset,
    usual_seconds as baseline,
    last_step,
    points
from stalls();

comment on view anomalies is 'One row per thing that went wrong in a run. The rules would rather miss a doubtful case
than raise a false one. They assume that the loss should fall, which is not so for a GAN or a policy.

- `spike`: a loss or gradient norm that is the highest within 5 points and above the median of the 15 before it by 5
  times the noise (from the median jump between neighbours), and 4 times in logarithms. A train loss must also rise by
  10% (5% at 12 times the noise), an evaluation loss by half, a gradient norm fivefold. The first 5 points are not
  judged, nor a rise that is slight beside the mean of the whole curve.
- `non_finite`: NaN or infinity in any metric but those of the system. A stretch of them is one row.
- `zero_loss`: a stretch of losses of exactly 0, which is how the Hugging Face Trainer logs NaN, unless the loss was
  already under 0.01 or is ever negative.
- `divergence`: where the train loss left for good. It ends in NaN or such zeros, or it ends above its best level by
  half, by 0.1, and by a quarter of what it had gained.
- `overfitting`: the first evaluation after the lowest evaluation loss, where the last two are above that, the last by
  5%, while the train loss went on falling.
- `stall`: a stretch of intervals of `throughput` in that phase. `value` is their seconds.
- `implausible`: a stretch of perplexities above a million or under 1, accuracies above 100, or negative values of
  a metric that cannot be negative.';
comment on column anomalies.run_id is 'The run.';
comment on column anomalies.name is 'Its name.';
comment on column anomalies.step is 'Where it shows first; for a spike, its top.';
comment on column anomalies.metric is 'The metric it shows in; `seconds` for a stall.';
comment on column anomalies.value is 'The value at `step`, as logged.';
comment on column anomalies.kind is '`spike`, `non_finite`, `zero_loss`, `divergence`, `overfitting`, `stall` or
`implausible`.';
comment on column anomalies.split is 'The split of the metric.';
comment on column anomalies.dataset is 'One of several evaluation sets, else NULL.';
comment on column anomalies.baseline is 'What to hold `value` against: the usual, best or last good value.';
comment on column anomalies.last_step is 'The last step of a stretch of bad values or slow intervals, else `step`.';
comment on column anomalies.points is 'The points in that stretch, else 1.';
