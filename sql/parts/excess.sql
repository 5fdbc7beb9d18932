create or replace macro excess(seconds, steps, pace, is_counted) as
greatest(sum(if(is_counted, seconds, 0)) - pace * sum(if(is_counted, steps, 0)), 0);

-- noqa: disable=PRS
comment on macro excess is 'An aggregate: the seconds that the counted intervals took beyond `pace` seconds a step.';
