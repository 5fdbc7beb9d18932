-- A trainer logs step 25, then saves or evaluates, so the cost of that falls in the interval that ends at step 26.
-- Where one line reports an epoch's training and its evaluation together, this blames the following interval.
create or replace view throughput as
with ticks as (
    select
        run_id,
        name,
        step,
        metrics.tokens,
        elapsed_s,
        null as interruption
    from metrics
    inner join runs using (run_id)
    where split = lead_split and metric = lead_metric and elapsed_s is not null and time_note is not null
    union all
    select
        run_id,
        name,
        step,
        null as tokens,
        null as elapsed_s,
        kind as interruption
    from interruptions()
),

sample_counts as (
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

neighbours as (
    select
        run_id,
        name,
        step,
        tokens,
        elapsed_s,
        samples,
        lag(if(interruption is null, step, null) ignore nulls) over timeline as previous_step,
        lag(elapsed_s ignore nulls) over timeline as previous_s,
        lag(if(interruption is null, coalesce(tokens, -1), null) ignore nulls) over timeline as previous_tokens,
        lag(if(interruption is null, coalesce(samples, -1), null) ignore nulls) over timeline as previous_samples,
        lag(if(interruption = 'eval', step, null) ignore nulls) over timeline as eval_step,
        lag(if(interruption = 'checkpoint', step, null) ignore nulls) over timeline as checkpoint_step,
        lag(if(interruption = 'resume', step, null) ignore nulls) over timeline as resume_step
    from ticks
    left join sample_counts using (run_id, name, step)
    window timeline as (partition by run_id, name order by step, elapsed_s nulls last)
),

-- A counter is taken to begin at 0 only where the run does. -1 stands for a point without the count.
intervals as (
    select
        run_id,
        name,
        step,
        neighbours.tokens,
        elapsed_s,
        previous_step is null as is_first,
        coalesce(previous_step, start_step) as from_step,
        elapsed_s - coalesce(previous_s, 0) as seconds,
        step - from_step as steps,
        neighbours.tokens - nullif(coalesce(previous_tokens, if(start_step <= 0, 0, null)), -1) as token_gain,
        samples - nullif(coalesce(previous_samples, if(start_step <= 0, 0, null)), -1) as sample_gain,
        if(token_gain >= 0, token_gain, null) as interval_tokens,
        case
            when sample_gain >= 0 then sample_gain
            when step_basis in ('logged', 'derived') then steps * samples_per_step
        end as interval_samples,
        coalesce(eval_step >= from_step, false) as has_eval,
        coalesce(checkpoint_step >= from_step, false) as has_checkpoint,
        coalesce(resume_step >= from_step and not is_first, false) as has_resume
    from neighbours
    inner join runs using (run_id, name)
    where seconds >= 0 and steps >= 0 and (seconds > 0 or steps > 0)
),

paced_intervals as (
    select
        *,
        greatest(steps, 1) * median(seconds / nullif(steps, 0)) over (partition by run_id, name) as usual_seconds
    from intervals
)

select
    run_id,
    name,
    step,
    seconds,
    steps / nullif(seconds, 0) as steps_per_s,
    interval_tokens / nullif(seconds, 0) as tokens_per_s,
    interval_samples / nullif(seconds, 0) as samples_per_s,
    case
        when is_first or has_resume then 'startup'
        when has_eval then 'eval'
        when has_checkpoint then 'checkpoint'
        when seconds > 5 * usual_seconds and seconds > usual_seconds + 2 then 'stall'
        else 'steady'
    end as phase,
    steps as interval_steps,
    interval_tokens,
    interval_samples,
    usual_seconds,
    has_checkpoint,
    has_resume,
    tokens,
    elapsed_s
from paced_intervals;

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
