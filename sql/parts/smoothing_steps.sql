create or replace macro smoothing_steps(split, steps_so_far, step_basis) as
if(split = 'train', greatest(steps_so_far // 20, if(step_basis = 'epoch', 0, 9)), 0);

-- noqa: disable=PRS
comment on macro smoothing_steps is 'How many earlier steps `loss_curves.smoothed_loss` averages over.';
