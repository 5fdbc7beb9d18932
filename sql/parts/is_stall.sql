-- The 2 seconds keep out the jitter of fast steps, and timestamps that are only good to a second.
create or replace macro is_stall(seconds, usual_seconds) as
seconds > 5 * usual_seconds and seconds > usual_seconds + 2;

-- noqa: disable=PRS
comment on macro is_stall is 'Whether an interval took far longer than usual.';
