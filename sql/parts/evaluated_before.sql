create or replace macro evaluated_before(evaluation, elapsed_s, line) as
coalesce(nullif(evaluation[1], elapsed_s) < elapsed_s, evaluation[2] <= line, false);

-- noqa: disable=PRS
comment on macro evaluated_before is 'Whether an evaluation, as [elapsed_s, position], came before a point of the same
step: by the clock, else by its place in the log.';
