-- `wanted` is taken apart, once, so that no name is put together for every row.
create or replace macro is_series(wanted, split, dataset, metric) as
if(
    dataset is null,
    (split = 'train' and metric = wanted)
    or (split = split_part(wanted, '/', 1) and metric = wanted[strpos(wanted, '/') + 1:] and contains(wanted, '/')),
    wanted in (split || '/' || dataset || '/' || metric, if(split = 'train', dataset || '/' || metric, ''))
);

-- noqa: disable=PRS
comment on macro is_series is 'Whether `wanted`, such as `loss` or `eval/wiki/loss`, names that series.';
