create or replace macro known_goal(metric) as (
    select
        case
            when list_has_any(words, neutral_words) then null
            when list_has_any(words, min_words) then 'min'
            when list_has_any(words, max_words) then 'max'
        end as goal
    from (
        select
            list(word) filter (where goal is null) as neutral_words,
            list(word) filter (where goal = 'min') as min_words,
            list(word) filter (where goal = 'max') as max_words
        from metric_goals
    ) as vocabulary
    cross join (
        select
            regexp_extract_all(lower(metric), '[a-z0-9]+')
            || regexp_extract_all(lower(regexp_replace(metric, '([a-z]{2})([A-Z][a-z])', '\1 \2', 'g')), '[a-z]+')
                as words
    ) as spelling
);

-- noqa: disable=PRS
comment on macro known_goal is 'The direction that `metric_goals` gives a name: `min`, `max` or NULL.';
