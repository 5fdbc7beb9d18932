create or replace view metric_catalog as
with run_series as (
    select
        split,
        dataset,
        metric,
        run_id,
        any_value(raw_name) as raw_name,
        count(*) as points,
        count(if(isfinite(value), value, null)) as finite_points,
        min(if(isfinite(value), value, null)) as min_value,
        max(if(isfinite(value), value, null)) as max_value,
        min(step) as first_step,
        max(step) as last_step
    from metrics
    group by split, dataset, metric, run_id
),

series as (
    select
        split,
        dataset,
        metric,
        count(*) as runs,
        sum(points)::bigint as points,
        sum(points - finite_points)::bigint as non_finite_points,
        min(min_value) as min_value,
        max(max_value) as max_value,
        min(first_step) as first_step,
        max(last_step) as last_step,
        list_sort(list(distinct raw_name)) as raw_names
    from run_series
    group by split, dataset, metric
)

select
    metric,
    split,
    dataset,
    runs,
    points,
    min_value,
    max_value,
    non_finite_points,
    first_step,
    last_step,
    known_goal(series.metric) as goal,
    raw_names,
    concat_ws('/', split, dataset, metric) as series
from series;

comment on view metric_catalog is 'One row per metric, split and dataset, over all runs: what there is to query.';
comment on column metric_catalog.metric is 'The name to use in `metrics`.';
comment on column metric_catalog.split is '`train`, `eval`, `test` or `system`.';
comment on column metric_catalog.dataset is 'One of several evaluation sets, else NULL.';
comment on column metric_catalog.runs is 'How many runs log it.';
comment on column metric_catalog.points is 'Its points in all of them.';
comment on column metric_catalog.min_value is 'The lowest finite value, as logged, whatever its unit.';
comment on column metric_catalog.max_value is 'The highest finite value.';
comment on column metric_catalog.non_finite_points is 'How many are NaN or infinite.';
comment on column metric_catalog.first_step is 'The earliest step at which it is logged.';
comment on column metric_catalog.last_step is 'The latest.';
comment on column metric_catalog.goal is 'Its direction by `metric_goals`, or NULL.';
comment on column metric_catalog.raw_names is 'How the logs spell it.';
comment on column metric_catalog.series is 'The name to pass to `wide_metrics`.';
