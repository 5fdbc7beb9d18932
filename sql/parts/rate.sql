create or replace macro rate(done, seconds, is_counted) as
sum(if(is_counted, done, null)) / nullif(sum(if(is_counted and done is not null, seconds, null)), 0);

-- noqa: disable=PRS
comment on macro rate is 'An aggregate: total work over total time, for the counted rows whose work is known.';
