-- A Trainer that resumes leaves no mark, and states the time of its last launch alone. Two things give it away:
-- its evaluations take longer than that, or its `train_loss`, which divides that launch by all steps, is too low.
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
            max(number) as average_loss
        from params
        where name = 'train_loss'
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
);

-- noqa: disable=PRS
comment on macro table stated_totals is 'One row per run without a clock whose stated duration seems to cover it all.';
