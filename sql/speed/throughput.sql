-- A trainer logs step 25, then saves or evaluates, so the cost of that falls in the interval that ends at step 26.
-- Some, like nanoGPT, evaluate first and log step 25 after it, so an interval that ends there counts too if it is slow.
create or replace view throughput as
with sample_counts as (
    select
        run_id,
        name,
        step,
        max(value) as samples
    from metrics
    inner join runs using (run_id)
    where split = 'train' and metric = 'samples' and isfinite(value)
    group by run_id, name, step
),

-- Each run becomes lists in step order, so that neighbours and the median need no window.
ticks as (
    select
        run_id,
        name,
        any_value(start_step) as start_step,
        any_value(if(step_basis in ('logged', 'derived'), samples_per_step, null)) as batch,
        in_order(step, step) as steps,
        in_order(elapsed_s, step) as times,
        in_order(position, step) as lines,
        in_order(metrics.tokens, step) as token_counts,
        in_order(samples, step) as samples_seen
    from metrics
    inner join runs using (run_id)
    left join sample_counts using (run_id, name, step)
    where split = lead_split and metric = lead_metric and elapsed_s is not null and time_note is not null
    group by run_id, name
),

marks as (
    select
        run_id,
        name,
        list(step) filter (where kind = 'eval') as evals,
        list([elapsed_s, position]) filter (where kind = 'eval') as eval_places,
        list(step) filter (where kind = 'checkpoint') as saves,
        list(step) filter (where kind = 'resume') as resumes
    from interruptions()
    where step is not null
    group by run_id, name
),

-- A counter is taken to begin at 0 only where the run does.
gains as (
    select
        *,
        changes(steps, start_step) as step_gains,
        changes(times, 0) as time_gains,
        changes(token_counts, if(start_step <= 0, 0, null)) as token_gains,
        changes(samples_seen, if(start_step <= 0, 0, null)) as sample_gains
    from ticks
    left join marks using (run_id, name)
),

paced_runs as (
    select
        *,
        median_pace(time_gains, step_gains) as usual_pace
    from gains
),

intervals as (
    select
        run_id,
        name,
        batch,
        usual_pace,
        evals,
        eval_places,
        unnest([true]) as is_first,
        unnest(steps) as step,
        unnest(times) as elapsed_s,
        unnest(lines) as line,
        unnest(token_counts) as tokens,
        unnest(time_gains) as seconds,
        unnest(step_gains) as interval_steps,
        unnest(token_gains) as token_gain,
        unnest(sample_gains) as sample_gain,
        unnest(follows(steps, evals)) as is_after_eval,
        unnest(follows(steps, saves)) as is_after_save,
        unnest(follows(steps, resumes)) as is_after_resume
    from paced_runs
),

valid_intervals as (
    select
        *,
        if(token_gain >= 0, token_gain, null) as interval_tokens,
        if(sample_gain >= 0, sample_gain, interval_steps * batch) as interval_samples,
        greatest(interval_steps, 1) * usual_pace as usual_seconds,
        if(seconds > 2 * usual_seconds, list_position(evals, step), null) as own_eval,
        is_after_eval is true
        or if(own_eval is null, false, evaluated_before(eval_places[own_eval], elapsed_s, line)) as has_eval,
        is_after_save is true as has_checkpoint,
        is_after_resume is true and is_first is null as has_resume
    from intervals
    where seconds >= 0 and interval_steps >= 0 and (seconds > 0 or interval_steps > 0)
)

select
    run_id,
    name,
    step,
    seconds,
    interval_steps / nullif(seconds, 0) as steps_per_s,
    interval_tokens / nullif(seconds, 0) as tokens_per_s,
    interval_samples / nullif(seconds, 0) as samples_per_s,
    case
        when is_first or has_resume then 'startup'
        when has_eval then 'eval'
        when has_checkpoint then 'checkpoint'
        when is_stall(seconds, usual_seconds) then 'stall'
        else 'steady'
    end as phase,
    interval_steps,
    interval_tokens,
    interval_samples,
    usual_seconds,
    has_checkpoint,
    has_resume,
    tokens,
    elapsed_s
from valid_intervals;

comment on view throughput is 'One row per interval between two logged points of a run that has a clock. Rates are
over all devices, and NULL where the work is unknown or the clock did not advance.';
comment on column throughput.run_id is 'The run.';
comment on column throughput.name is 'Its name.';
comment on column throughput.step is 'The step at which the interval ends.';
comment on column throughput.seconds is 'Its length.';
comment on column throughput.steps_per_s is 'Steps per second; `runs.step_basis` says what a step is.';
comment on column throughput.tokens_per_s is 'Tokens per second.';
comment on column throughput.samples_per_s is 'Samples per second.';
comment on column throughput.phase is 'The first that applies: `startup` (it begins with the run or holds a resume),
`eval` or `checkpoint` (it holds one), `stall` (over 5 times `usual_seconds`, and over 2 s more), else `steady`.';
comment on column throughput.interval_steps is 'Steps made in it.';
comment on column throughput.interval_tokens is 'Tokens trained on in it.';
comment on column throughput.interval_samples is 'Samples trained on in it.';
comment on column throughput.usual_seconds is 'What its steps take at the median pace of the run.';
comment on column throughput.has_checkpoint is 'Whether it holds a save, whatever its phase.';
comment on column throughput.has_resume is 'Whether the run was resumed in it.';
comment on column throughput.tokens is 'Tokens trained on by its end.';
comment on column throughput.elapsed_s is 'Seconds from the start of the run to its end.';
