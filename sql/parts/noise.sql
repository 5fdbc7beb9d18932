-- For independent normal noise the median jump between neighbours is 0.954 deviations.
create or replace macro noise(levels) as
list_median(list_transform(changes(levels, null), lambda jump: abs(jump))) / 0.954;

-- noqa: disable=PRS
comment on macro noise is 'The deviation of a list from its trend, from the median jump between neighbours.';
