create or replace macro tokens_to_loss(x) as table (
    with crossings as (
        select
            run_id,
            name,
            split,
            dataset,
            min(if(in_nats(smoothed_loss, loss_unit) <= x, step, null)) as step,
            arg_min_null(tokens, if(in_nats(smoothed_loss, loss_unit) <= x, step, null)) as tokens,
            arg_min_null(elapsed_s, if(in_nats(smoothed_loss, loss_unit) <= x, step, null)) as elapsed_s,
            min(in_nats(smoothed_loss, loss_unit)) as min_smoothed_loss
        from loss_curves
        group by run_id, name, split, dataset
    )

    select
        run_id,
        name,
        split,
        crossings.tokens,
        step,
        elapsed_s,
        min_smoothed_loss,
        nats_unit(loss_unit) as loss_unit,
        run_group,
        dataset,
        token_basis
    from crossings
    inner join runs using (run_id, name)
);

-- noqa: disable=PRS
comment on macro table tokens_to_loss is 'Who got there first: one row per run, split and dataset, with the `tokens`,
`step` and `elapsed_s` of the first logged point whose `smoothed_loss` (see `loss_curves`) is at most `x`. They are
NULL where it never was; `min_smoothed_loss` says how near it came. `x` is in nats for a loss logged in bits. Compare
only within one `run_group` and `loss_unit`.';
