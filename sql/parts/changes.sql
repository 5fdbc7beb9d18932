create or replace macro changes(readings, origin) as
list_transform(range(1, len(readings) + 1), lambda place: readings[place] - if(place = 1, origin, readings[place - 1]));

-- noqa: disable=PRS
comment on macro changes is 'How much each of a list of readings exceeds the one before, and the first `origin`.';
