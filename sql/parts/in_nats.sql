create or replace macro in_nats(loss, unit) as if(starts_with(unit, 'bits'), loss * ln(2), loss);

-- noqa: disable=PRS
comment on macro in_nats is 'A loss in bits as nats. A loss of any other or of unknown unit is unchanged.';
