create or replace macro loss_at_step(n) as table (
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
    from loss_at('step', n)
);

-- noqa: disable=PRS
comment on macro table loss_at_step is 'As `loss_at_tokens`, at step `n`. Steps are an equal budget only where batch
sizes and `step_basis` are equal.';
