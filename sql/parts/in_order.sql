create or replace macro in_order(item, step) as list_select(list(item), list_grade_up(list(step)));

-- noqa: disable=PRS
comment on macro in_order is 'An aggregate: as `list(item order by step)`, and faster.';
