create or replace macro interpolate(x, x0, y0, x1, y1) as
if(x0 = x1, y0, y0 + (y1 - y0) * (x - x0) / (x1 - x0));

-- noqa: disable=PRS
comment on macro interpolate is 'The height at x of the straight line through (x0, y0) and (x1, y1).';
