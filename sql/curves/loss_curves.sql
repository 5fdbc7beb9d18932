-- `name` is in the partition, here and in every view, so that a filter on it reaches the Parquet scan.
-- The window is measured in steps, not points, so runs that log at different rates are smoothed alike, and
-- it looks only back, so a point keeps its value while the run grows.
create or replace view loss_curves as
with losses as (
    select
        run_id,
        name,
        split,
        dataset,
        step,
        epoch,
        metrics.tokens,
        elapsed_s,
        value as loss,
        smoothing_steps(split, step - first_step, step_basis) as earlier_steps
    from metrics
    inner join runs using (run_id)
    where metric = 'loss'
),

smoothed as (
    select
        run_id,
        name,
        split,
        dataset,
        step,
        epoch,
        tokens,
        elapsed_s,
        loss,
        avg(if(is_measured(loss), loss, null)) over (
            partition by run_id, name, split, dataset
            order by step
            range between earlier_steps preceding and current row
        ) as smoothed_loss
    from losses
)

select
    run_id,
    name,
    run_group,
    split,
    dataset,
    step,
    epoch,
    smoothed.tokens,
    elapsed_s,
    loss,
    smoothed_loss,
    loss_unit,
    step_basis,
    token_basis
from smoothed
inner join runs using (run_id, name);

comment on view loss_curves is 'One row per logged loss, by step, epoch, tokens and elapsed time.';
comment on column loss_curves.run_id is 'The run.';
comment on column loss_curves.name is 'Its name.';
comment on column loss_curves.run_group is 'The runs it is compared with.';
comment on column loss_curves.split is '`train`, `eval` or `test`.';
comment on column loss_curves.dataset is 'One of several evaluation sets, else NULL.';
comment on column loss_curves.step is 'The global step.';
comment on column loss_curves.epoch is 'The epoch as logged.';
comment on column loss_curves.tokens is 'Tokens trained on so far. NULL where they are unknown.';
comment on column loss_curves.elapsed_s is 'Seconds since the run began. NULL where it has no clock.';
comment on column loss_curves.loss is 'As logged, NaN included.';
comment on column loss_curves.smoothed_loss is 'The mean train loss over the last 5% of the steps so far, and at
least 10 steps (or 1 epoch), so it lags a sudden drop. Evaluations are not averaged over steps. NaN, infinity and
exact zeros are left out; NULL where nothing remains.';
comment on column loss_curves.loss_unit is 'The unit of both losses, where it is known.';
comment on column loss_curves.step_basis is 'What `step` counts; see `runs`.';
comment on column loss_curves.token_basis is 'How `tokens` is known; see `runs`.';
