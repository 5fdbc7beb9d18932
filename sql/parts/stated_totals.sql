-- A Trainer that resumes leaves no mark, and states the time of its last launch alone. Three things give it away:
-- its evaluations take longer than that; its `train_loss`, which older versions divide by all steps, is too low; or
-- its rate, which newer versions take from that launch, falls short of its steps.
create or replace macro stated_totals() as table (
    with logged as (
        select
            run_id,
            name,
            sum(value) filter (where split = 'eval' and metric = 'runtime' and step < last_step) as eval_s,
            median(value) filter (where split = 'train' and metric = 'loss') as median_loss
        from metrics
        inner join runs using (run_id)
        where metric in ('loss', 'runtime') and isfinite(value) and time_note is null and duration_s > 0
        group by run_id, name
    ),

    averages as (
        select
            run_id,
            max(if(name = 'train_loss', number, null)) as average_loss,
            max(if(name = 'train_steps_per_second', number + 0.0005, null)) as most_steps_per_s
        from params
        where name in ('train_loss', 'train_steps_per_second')
        group by run_id
    )

    select
        run_id,
        name,
        duration_s as total_s
    from runs
    left join logged using (run_id, name)
    left join averages using (run_id)
    where
        time_note is null
        and duration_s > 0
        and (eval_s > duration_s or (median_loss > 0 and average_loss < 0.8 * median_loss)) is not true
        and (most_steps_per_s * duration_s < 0.95 * last_step) is not true
);

-- noqa: disable=PRS
comment on macro table stated_totals is 'One row per run without a clock whose stated duration seems to cover it all.';
