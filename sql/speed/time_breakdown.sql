-- Each interval first pays for its steps at the steady pace. What it took beyond that goes to its phase.
create or replace view time_breakdown as
with interval_totals as (
    select
        run_id,
        name,
        max(elapsed_s) as end_s,
        min(step) as first_end_step,
        max(step) as end_step,
        coalesce(
            rate(seconds, interval_steps, phase = 'steady'),
            rate(seconds, interval_steps, phase <> 'startup'),
            rate(seconds, interval_steps, true),
            0
        ) as pace,
        excess(seconds, interval_steps, pace, phase = 'startup' and not has_resume) as startup_excess,
        excess(seconds, interval_steps, pace, phase = 'eval' and not has_checkpoint) as eval_excess,
        excess(seconds, interval_steps, pace, phase = 'eval' and has_checkpoint) as shared_excess,
        excess(seconds, interval_steps, pace, phase = 'checkpoint') as checkpoint_excess,
        excess(seconds, interval_steps, pace, phase = 'stall' or has_resume) as idle_excess
    from throughput
    group by run_id, name
),

pauses as (
    select
        run_id,
        name,
        sum(stated_s) as stated_eval_s,
        list({ 'step': step, 's': stated_s }) filter (where stated_s is not null) as stated,
        max(elapsed_s) filter (where kind = 'eval') as last_eval_s,
        max(elapsed_s) filter (where kind = 'checkpoint') as last_save_s
    from interruptions()
    group by run_id, name
),

-- The tail follows the last logged step: any steps left, then the last evaluation, then the last save.
tails as (
    select
        *,
        if(time_note is null, total_s, greatest(duration_s, end_s)) as known_s,
        list_sum(list_transform(stated, lambda e: if(e['step'] < first_end_step, e['s'], 0))) as head_eval,
        list_sum(list_transform(stated, lambda e: if(e['step'] >= end_step, e['s'], 0))) as stated_tail,
        coalesce(known_s - end_s, 0) as tail,
        least(tail, greatest((last_step - end_step) * pace, 0)) as tail_train,
        least(tail - tail_train, greatest(last_eval_s - end_s - tail_train, stated_tail, 0)) as tail_eval,
        least(tail - tail_train - tail_eval, greatest(last_save_s - end_s - tail_train - tail_eval, 0))
            as tail_checkpoint
    from runs
    left join interval_totals using (run_id, name)
    left join pauses using (run_id, name)
    left join stated_totals() using (run_id, name)
),

-- Where evaluations state their time, what their intervals took beyond it was spent on a save, if they hold one.
totals as (
    select
        run_id,
        name,
        known_s,
        stated_eval_s,
        greatest(startup_excess - coalesce(head_eval, 0), 0) as startup_s,
        coalesce(stated_eval_s, eval_excess + shared_excess + tail_eval, 0) as eval_s,
        greatest(eval_excess + shared_excess - (stated_eval_s - head_eval - stated_tail), 0) as unexplained_s,
        coalesce(checkpoint_excess + least(unexplained_s, shared_excess) + tail_checkpoint, 0) as checkpoint_s,
        coalesce(idle_excess + tail - tail_train - tail_eval - tail_checkpoint, 0) as idle_s,
        known_s - startup_s - eval_s - checkpoint_s - idle_s as train_s,
        end_s is not null as has_clock
    from tails
),

phases as (
    select
        run_id,
        name,
        known_s,
        stated_eval_s,
        has_clock,
        train_s,
        unnest(['startup', 'train', 'eval', 'checkpoint', 'idle']) as phase,
        unnest([startup_s, train_s, eval_s, checkpoint_s, idle_s]) as seconds
    from totals
)

select
    run_id,
    name,
    phase,
    seconds,
    if(train_s >= 0, seconds / known_s, null) as share,
    case
        when phase = 'eval' and stated_eval_s is not null then 'stated'
        when has_clock then 'intervals'
        else 'remainder'
    end as time_basis
from phases
where seconds > 1e-9;

comment on view time_breakdown is 'One row per run and phase that is known to have taken time; together they are the
known time of the run. What an interval of `throughput` takes beyond its steps at the steady pace goes to its phase.
Where every interval holds an evaluation whose time is not stated, that time stays in `train`.';
comment on column time_breakdown.run_id is 'The run.';
comment on column time_breakdown.name is 'Its name.';
comment on column time_breakdown.phase is '`startup`, `train`, `eval`, `checkpoint`, or `idle`: stalls, waits between
launches, steps that were lost and replayed, and time after the last point or save.';
comment on column time_breakdown.seconds is 'Time spent in it.';
comment on column time_breakdown.share is 'Its part of the whole run, from 0 to 1. NULL where the whole is unknown.';
comment on column time_breakdown.time_basis is '`stated` by the log, measured from `intervals`, or the `remainder` of a
stated total, which then includes start-up and saving.';
