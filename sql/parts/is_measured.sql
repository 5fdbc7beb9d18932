create or replace macro is_measured(loss) as isfinite(loss) and loss <> 0;

-- noqa: disable=PRS
comment on macro is_measured is 'Whether a loss can be ranked or averaged: finite, and not the exact 0 that the
Hugging Face Trainer logs in place of NaN.';
