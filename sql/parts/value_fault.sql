create or replace macro value_fault(metric, value) as
case
    when not isfinite(value) then 'non_finite'
    when value = 0 then if(metric = 'loss', 'zero_loss', null)
    when value < 0 then if(metric in ('accuracy', 'perplexity', 'lr', 'grad_norm', 'wer', 'cer'), 'implausible', null)
    when value > 1e6 and regexp_matches(metric, '(?i)(^|[_/ ])(ppl|perplexity)($|[_/ ])') then 'implausible'
    when value > 100.001 and metric = 'accuracy' then 'implausible'
    when value < 1 and metric = 'perplexity' then 'implausible'
end;

-- noqa: disable=PRS
comment on macro value_fault is 'What is wrong with one value: `non_finite`, `zero_loss`, `implausible` or NULL.';
