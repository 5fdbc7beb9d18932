create or replace macro evaluated_before(timed_evals, step, elapsed_s) as
list_bool_or(list_transform(timed_evals, lambda timed: timed[1] = step and (timed[2] > elapsed_s) is not true)) is true;

-- noqa: disable=PRS
comment on macro evaluated_before is 'Whether a list of [step, elapsed_s] holds an evaluation at that step that may
have come before that moment.';
