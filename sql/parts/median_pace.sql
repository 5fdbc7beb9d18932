create or replace macro median_pace(time_gains, step_gains) as
list_median(
    list_transform(range(1, len(time_gains) + 1), lambda place: time_gains[place] / nullif(step_gains[place], 0))
);

-- noqa: disable=PRS
comment on macro median_pace is 'The median seconds per step, from lists of the seconds and steps of intervals.';
