create or replace macro interruptions() as table (
    with moments as (
        select
            run_id,
            name,
            step,
            'eval' as kind,
            metrics.elapsed_s,
            position,
            if(metric = 'runtime' and isfinite(value) and value >= 0, value, null) as stated_s
        from metrics
        inner join runs using (run_id)
        where is_evaluation(split, metric)
        union all
        select
            run_id,
            name,
            step,
            kind,
            elapsed_s,
            position,
            null as stated_s
        from events
        inner join runs using (run_id)
        where kind in ('checkpoint', 'resume')
    )

    select
        run_id,
        name,
        step,
        kind,
        max(elapsed_s) as elapsed_s,
        min(position) as position,
        sum(stated_s) as stated_s
    from moments
    group by run_id, name, step, kind
);

-- noqa: disable=PRS
comment on macro table interruptions is 'One row per step at which a run stopped training, and `kind` (`eval`,
`checkpoint` or `resume`), with the seconds that its evaluations are stated to have taken.';
