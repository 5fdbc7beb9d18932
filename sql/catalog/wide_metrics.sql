-- Columns must be known when a query is bound, so the query is put together as text, with each name quoted.
-- With `time_note` in an aggregate DuckDB does not also group before the join, which would double the cost.
create or replace macro wide_metrics(names) as table (
    select * -- noqa: AM04
    from
        query(
            'select run_id, name, step, max(metrics.tokens) as tokens, '
            || 'min(if(time_note is not null, elapsed_s, null)) as elapsed_s, '
            || for_each_name(names, 'max(if(is_series({0}, split, dataset, metric), value, null)) as {1}', ', ')
            || ' from metrics inner join runs using (run_id) where '
            || for_each_name(names, 'is_series({0}, split, dataset, metric)', ' or ')
            || ' group by run_id, name, step'
        )
);

-- noqa: disable=PRS
comment on macro table wide_metrics is 'One row per run and step, with `run_id`, `name`, `step`, `tokens`, `elapsed_s`
and a column for each series in the list `names`: NULL where it was not logged at that step, the highest where it was
logged twice. Name a series as `metric_catalog.series` does; `train/` may be left out, as in
`wide_metrics([''loss'', ''lr'', ''eval/loss''])`.';
