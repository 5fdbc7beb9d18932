create or replace macro name_matches(name, pattern) as name like pattern or name glob pattern;

-- noqa: disable=PRS
comment on macro name_matches is 'Whether a name matches a pattern written with either `%` or `*`.';
