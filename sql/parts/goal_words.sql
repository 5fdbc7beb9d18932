create or replace macro goal_words(direction) as (
    select list(word) from metric_goals
    where goal is not distinct from direction
);

-- noqa: disable=PRS
comment on macro goal_words is 'The words of `metric_goals` with that goal, as a list.';
