create or replace macro settings() as table (
    with kinds as (
        select
            name,
            param_kind(name) as kind
        from params
        group by name
    )

    select
        run_id,
        params.name as param,
        kind = 'seed' as is_seed,
        value,
        number,
        coalesce(number::varchar, value, '') as spelling
    from params
    inner join kinds using (name)
    inner join runs using (run_id)
    -- The Trainer states the epoch it reached. Elsewhere `epoch` is how many were asked for.
    where kind in ('seed', 'setting') and not (param = 'epoch' and starts_with(format, 'hf_'))
);

-- noqa: disable=PRS
comment on macro table settings is 'The rows of `params` that were chosen before training. In `spelling`, equal numbers
are written alike.';
