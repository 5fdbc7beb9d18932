create or replace macro loss_at_time(seconds) as table (
    select
        run_id,
        name,
        split,
        loss,
        smoothed_loss,
        loss_unit,
        run_group,
        dataset,
        gap,
        step_basis
    from loss_at('elapsed_s', seconds)
);

-- noqa: disable=PRS
comment on macro table loss_at_time is 'As `loss_at_tokens`, that many seconds after each run began, for the runs that
have a clock.';
