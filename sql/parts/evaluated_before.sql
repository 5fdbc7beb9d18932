create or replace macro evaluated_before(timed_evals, step, elapsed_s, line) as
list_bool_or(
    list_transform(
        timed_evals,
        lambda timed: timed[1] = step and coalesce(nullif(timed[2], elapsed_s) < elapsed_s, timed[3] <= line)
    )
) is true;

-- noqa: disable=PRS
comment on macro evaluated_before is 'Whether a list of [step, elapsed_s, position] holds an evaluation at that step
that came first: by the clock, else by its place in the log.';
