create or replace macro nats_unit(unit) as if(starts_with(unit, 'bits'), 'nats' || unit[5:], unit);

-- noqa: disable=PRS
comment on macro nats_unit is 'The unit of what `in_nats` returns.';
