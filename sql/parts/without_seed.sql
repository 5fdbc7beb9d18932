create or replace macro without_seed(text) as regexp_replace(text, '(?i)seed[_=-]?\d+', 'seed', 'g');

-- noqa: disable=PRS
comment on macro without_seed is 'A name or path with `seed42` shortened to `seed`.';
