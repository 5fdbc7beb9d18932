create or replace macro is_evaluation(split, metric) as
split in ('eval', 'test') and not regexp_matches(metric, '_(running|batch|echo)$');

-- noqa: disable=PRS
comment on macro is_evaluation is 'Whether a series holds whole evaluations, not their batches or repeats.';
