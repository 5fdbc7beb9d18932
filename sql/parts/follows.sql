-- Each mark is sorted in half a step after its own, so a step follows one exactly when it comes next in the list.
create or replace macro follows(steps, marks) as
if(
    len(marks) > 0,
    list_transform(
        [list_sort(steps::double[] || list_transform(marks, lambda mark: floor(mark) + 0.5))],
        lambda merged: list_where(
            list_transform([0.0] || merged[:-2], lambda earlier: earlier <> floor(earlier)),
            list_transform(merged, lambda item: item = floor(item))
        )
    )[1],
    []
);

-- noqa: disable=PRS
comment on macro follows is 'For each of the sorted `steps`, whether one of `marks` lies from the step before it up to,
but not at, itself. Empty where there are no marks.';
