-- A slice copies the whole list for every row it is taken in, which is quadratic on a long series.
create or replace macro part_of(items, first_place, last_place) as
list_select(items, range(greatest(first_place, 1), least(last_place, len(items)) + 1));

-- noqa: disable=PRS
comment on macro part_of is 'The items of a list from one place to another, as far as it goes.';
