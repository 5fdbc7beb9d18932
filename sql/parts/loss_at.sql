-- Only two points of each curve are needed, so they are smoothed here, which is far cheaper than `loss_curves`.
create or replace macro loss_at(axis, budget) as table (
    with points as not materialized (
        select
            run_id,
            name,
            split,
            dataset,
            case axis when 'tokens' then metrics.tokens when 'step' then step when 'elapsed_s' then elapsed_s end as x,
            step,
            step - smoothing_steps(split, step - first_step, step_basis) as window_start,
            in_nats(value, loss_unit) as y
        from metrics
        inner join runs using (run_id)
        where metric = 'loss'
    ),

    brackets as (
        select
            run_id,
            name,
            split,
            dataset,
            max(if(x <= budget, x, null)) as x0,
            min(if(x >= budget, x, null)) as x1,
            max(if(x <= budget, step, null)) as step0,
            greatest(min(if(x >= budget, step, null)), step0) as step1,
            max(if(x <= budget, window_start, null)) as start0,
            greatest(min(if(x >= budget, window_start, null)), start0) as start1
        from points
        group by run_id, name, split, dataset
        having x0 is not null and x1 is not null
    ),

    heights as (
        select
            brackets.run_id,
            brackets.name,
            brackets.split,
            brackets.dataset,
            x0,
            x1,
            avg(y) filter (where step = step0) as y0,
            avg(y) filter (where step = step1) as y1,
            avg(y) filter (where step <= step0 and is_measured(y)) as smoothed0,
            avg(y) filter (where step >= start1 and is_measured(y)) as smoothed1,
            is_measured(y0) and is_measured(y1) as is_usable
        from brackets
        inner join points
            on
                brackets.run_id = points.run_id and brackets.name = points.name and brackets.split = points.split
                and brackets.dataset is not distinct from points.dataset and points.step between start0 and step1
        group by brackets.run_id, brackets.name, brackets.split, brackets.dataset, x0, x1
    )

    select
        run_id,
        name,
        split,
        if(is_usable, interpolate(budget, x0, y0, x1, y1), null) as loss,
        if(is_usable, interpolate(budget, x0, smoothed0, x1, smoothed1), null) as smoothed_loss,
        nats_unit(loss_unit) as loss_unit,
        run_group,
        dataset,
        x1 - x0 as gap,
        step_basis,
        token_basis
    from heights
    inner join runs using (run_id, name)
);

-- noqa: disable=PRS
comment on macro table loss_at is 'What `loss_at_tokens`, `loss_at_step` and `loss_at_time` share. `axis` is
`tokens`, `step` or `elapsed_s`.';
