create or replace macro overfits() as table (
    with evaluations as (
        select
            run_id,
            name,
            split,
            dataset,
            in_order(step, step) as steps,
            in_order(value, step) as levels
        from metrics
        inner join runs using (run_id)
        where split in ('eval', 'test') and metric = 'loss' and is_measured(value)
        group by run_id, name, split, dataset
    ),

    -- Among many evaluations the lowest is partly luck, so its neighbours have a say in the best level.
    turns as (
        select
            run_id,
            name,
            split,
            dataset,
            list_min(levels) as baseline,
            list_position(levels, baseline) as i,
            if(len(levels) >= 10, list_median(levels[greatest(i - 1, 1):i + 1]), baseline) as best_level,
            steps[i] as best_step,
            steps[i + 1] as turn_step,
            levels[i + 1] as turn_value,
            steps[-1] as end_step,
            (end_step - best_step) // 2 as reach
        from evaluations
        where
            i <= len(levels) - 2
            and levels[-2] > best_level + 0.01 * abs(best_level)
            and levels[-1] > best_level + 0.05 * abs(best_level)
    )

    select
        run_id,
        name,
        turns.split,
        turns.dataset,
        turn_step as step,
        turn_value as value,
        baseline
    from turns
    inner join metrics using (run_id)
    where metrics.split = 'train' and metric = 'loss' and is_measured(metrics.value)
    group by run_id, name, turns.split, turns.dataset, turn_step, turn_value, baseline
    having
        median(if(metrics.step between end_step - reach and end_step, metrics.value, null))
        < median(if(metrics.step between best_step - least(reach, best_step // 4) and turn_step, metrics.value, null))
);

-- noqa: disable=PRS
comment on macro table overfits is 'The rows of `anomalies` where the evaluation loss turned up and training went on.';
