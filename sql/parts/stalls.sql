-- The same intervals as `throughput where phase = 'stall'`, without the cost of unfolding all the others.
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

    slow_places as (
        select
            *,
            unnest(
                list_filter(
                    range(2, len(steps) + 1),
                    lambda j: is_stall(time_gains[j], greatest(step_gains[j], 1) * pace)
                )
            ) as i
        from paced_runs
    ),

    slow_intervals as (
        select
            run_id,
            name,
            steps[i - 1] as from_step,
            steps[i] as step,
            times[i] as elapsed_s,
            lines[i] as line,
            time_gains[i] as seconds,
            greatest(step_gains[i], 1) * pace as usual_seconds
        from slow_places
    ),

    pauses as (
        select
            run_id,
            name,
            list(step) as pause_steps,
            list([step, elapsed_s, position]) filter (where kind = 'eval') as timed_evals
        from interruptions()
        group by run_id, name
    )

    select
        run_id,
        name,
        step,
        seconds,
        usual_seconds
    from slow_intervals
    left join pauses using (run_id, name)
    where
        list_bool_or(list_transform(pause_steps, lambda pause: pause >= from_step and pause < step)) is not true
        and not evaluated_before(timed_evals, step, elapsed_s, line)
);

-- noqa: disable=PRS
comment on macro table stalls is 'The stalls of `anomalies`.';
