create or replace view loss_vs_tokens as
select
    run_id,
    name,
    split,
    step,
    tokens,
    loss,
    smoothed_loss,
    loss_unit,
    token_basis,
    dataset,
    run_group,
    if(starts_with(nats_unit(loss_unit), 'nats'), in_nats(loss, loss_unit), null) as loss_nats
from loss_curves
where tokens is not null;

comment on view loss_vs_tokens is 'One row per logged loss whose tokens are known. For a run that is missing here,
`run_summary.token_note` says what would make them known.';
comment on column loss_vs_tokens.run_id is 'The run.';
comment on column loss_vs_tokens.name is 'Its name.';
comment on column loss_vs_tokens.split is '`train`, `eval` or `test`.';
comment on column loss_vs_tokens.step is 'The global step.';
comment on column loss_vs_tokens.tokens is 'Tokens trained on so far, over all devices.';
comment on column loss_vs_tokens.loss is 'As logged, NaN included.';
comment on column loss_vs_tokens.smoothed_loss is 'As in `loss_curves`.';
comment on column loss_vs_tokens.loss_unit is 'The unit of `loss` and `smoothed_loss`, where it is known.';
comment on column loss_vs_tokens.token_basis is '`logged`, `derived`, `estimated` or `declared`.';
comment on column loss_vs_tokens.dataset is 'One of several evaluation sets, else NULL.';
comment on column loss_vs_tokens.run_group is 'The runs it is compared with.';
comment on column loss_vs_tokens.loss_nats is '`loss` in nats. NULL unless the unit is known to be bits or nats.';
