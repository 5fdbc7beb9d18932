create or replace view points as
select
    metrics.run_id,
    runs.name,
    runs.run_group,
    metrics.split,
    metrics.dataset,
    metrics.metric,
    metrics.raw_name,
    metrics.step,
    metrics.epoch,
    metrics.tokens,
    metrics.elapsed_s,
    metrics.logged_at,
    metrics.value,
    metrics.file_id,
    metrics.position
from metrics
inner join runs on metrics.run_id = runs.run_id;

comment on view points is 'One row per row of `metrics`, with the name and group of its run.';
comment on column points.run_id is 'The run.';
comment on column points.name is 'Its name, which is not always unique.';
comment on column points.run_group is 'The runs it is compared with.';
comment on column points.split is '`train`, `eval`, `test` or `system`.';
comment on column points.dataset is 'One of several evaluation sets, else NULL.';
comment on column points.metric is 'The logged name without its split, with aliases folded.';
comment on column points.raw_name is 'The name as the log spells it.';
comment on column points.step is 'The global step; `runs.step_basis` says what it counts.';
comment on column points.epoch is 'The epoch as logged.';
comment on column points.tokens is 'Tokens trained on up to this step; `runs.token_basis` says how they are known.';
comment on column points.elapsed_s is 'Seconds since the run began; `runs.time_note` says by which clock.';
comment on column points.logged_at is 'When it was logged: UTC where the log has a zone, else as written.';
comment on column points.value is 'The number as logged, NaN and infinity included.';
comment on column points.file_id is 'The file that states it; see `files`.';
comment on column points.position is 'The line or record in that file, from 1.';
