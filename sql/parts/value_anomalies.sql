-- Few series hold a bad value, so those are found first and only they are put in order.
create or replace macro value_anomalies() as table (
    with suspects as (
        select distinct
            run_id,
            name,
            metric
        from metrics
        inner join runs using (run_id)
        where split <> 'system' and value_fault(metric, value) is not null
    ),

    points as (
        select
            run_id,
            name,
            split,
            dataset,
            metric,
            step,
            position,
            value,
            value_fault(metric, value) as fault,
            lag(if(fault is null, value, null) ignore nulls) over series as last_good,
            lead(if(fault is null, value, null) ignore nulls) over series as next_good,
            lead(if(fault is null, step, null) ignore nulls) over series as recovery_step,
            count(*) filter (where fault is null) over series as stretch,
            min(if(fault is null, value, null)) over (partition by run_id, name, split, dataset, metric) as lowest
        from metrics
        inner join runs using (run_id)
        inner join suspects using (run_id, name, metric)
        where split <> 'system' and not regexp_matches(metric, '_(running|echo)$')
        window series as (partition by run_id, name, split, dataset, metric order by step, position)
    ),

    -- A loss that shrinks until it rounds to 0, or that takes both signs as a policy loss does, has not failed.
    stretches as (
        select
            run_id,
            name,
            split,
            dataset,
            metric,
            fault as kind,
            stretch,
            min(step) as step,
            arg_min(value, (step, position)) as value,
            any_value(last_good) as baseline,
            max(step) as last_step,
            count(*) as points,
            any_value(recovery_step) is null as is_final
        from points
        where
            fault is not null
            and (fault <> 'zero_loss' or coalesce(lowest > 0 and coalesce(last_good, next_good) > 0.01, lowest is null))
        group by run_id, name, split, dataset, metric, fault, stretch
    ),

    verdicts as (
        select
            *,
            split = 'train' and metric = 'loss' and is_final
            and (kind = 'non_finite' or (baseline is not null and points > 1))
            and step = min(step) over (partition by run_id, name, split, dataset, metric, stretch) as is_fatal
        from stretches
    )

    select
        run_id,
        name,
        split,
        dataset,
        metric,
        step,
        value,
        unnest(if(is_fatal, [kind, 'divergence'], [kind])) as kind,
        baseline,
        last_step,
        points
    from verdicts
);

-- noqa: disable=PRS
comment on macro table value_anomalies is 'The rows of `anomalies` that come from values that cannot be right.';
