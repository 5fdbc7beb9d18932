create or replace macro loss_at_tokens(n) as table (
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
        token_basis
    from loss_at('tokens', n)
);

-- noqa: disable=PRS
comment on macro table loss_at_tokens is 'Who is ahead after `n` tokens: one row per run, split and dataset that has
a point on each side of `n`, so nothing is extrapolated. `loss` and `smoothed_loss` are interpolated linearly between
those two points, which lie `gap` tokens apart, and are NULL if either is NaN, infinite or exactly 0. Bits are
converted to nats. Compare only within one `run_group` and `loss_unit`.';
