-- The same intervals as `throughput where phase = 'stall'`, without the cost of unfolding all the others.
-- Those that follow each other are one row.
create or replace macro stalls() as table (
    with ticks as (
        select
            run_id,
            name,
            any_value(start_step) as start_step,
            in_order(step, step) as steps,
            in_order(elapsed_s, step) as times,
            in_order(position, step) as lines
        from metrics
        inner join runs using (run_id)
        where split = lead_split and metric = lead_metric and elapsed_s is not null and time_note is not null
        group by run_id, name
    ),

    gains as (
        select
            *,
            changes(steps, start_step) as step_gains,
            changes(times, 0) as time_gains
        from ticks
    ),

    paced_runs as (
        select
            *,
            median_pace(time_gains, step_gains) as pace
        from gains
    ),

    slow_runs as (
        select
            *,
            list_filter(
                range(2, len(steps) + 1),
                lambda j: is_stall(time_gains[j], greatest(step_gains[j], 1) * pace)
            ) as slow
        from paced_runs
    ),

    marks as (
        select
            run_id,
            name,
            list(step) as pauses,
            list(step) filter (where kind = 'eval') as evals,
            list([elapsed_s, position]) filter (where kind = 'eval') as eval_places
        from interruptions()
        where step is not null
        group by run_id, name
    ),

    slow_intervals as (
        select
            *,
            unnest(slow) as i,
            unnest(if(len(slow) > 0, list_select(follows(steps, pauses), slow), [])) as is_after_pause
        from slow_runs
        left join marks using (run_id, name)
    ),

    stalled_intervals as (
        select
            run_id,
            name,
            steps[i] as end_step,
            time_gains[i] as own_seconds,
            greatest(step_gains[i], 1) * pace as own_usual_seconds,
            i - row_number() over (partition by run_id, name order by i) as stretch
        from slow_intervals
        where
            is_after_pause is not true
            and not evaluated_before(eval_places[list_position(evals, steps[i])], times[i], lines[i])
    )

    select
        run_id,
        name,
        min(end_step) as step,
        max(end_step) as last_step,
        count(*) as points,
        sum(own_seconds) as seconds,
        sum(own_usual_seconds) as usual_seconds
    from stalled_intervals
    group by run_id, name, stretch
);

-- noqa: disable=PRS
comment on macro table stalls is 'The stalls of `anomalies`.';
