create or replace macro param_kind(param) as
case
    when regexp_matches(param, '(?i)(^|[^a-z])(seeds?|random_state)$') then 'seed'
    when regexp_matches(
        param,
        '(?i)(^|[./])(best[_-].*|final[_-].*|total_flos|global_step|epoch|num_input_tokens_seen|exit_code'
        || '|(train|eval|test|predict)_(loss|runtime|accuracy|.*_per_second|mem_.*)|.*early_stopping_patience_counter)$'
        || '|^(summary|results?)\.'
    ) then 'result'
    when regexp_matches(
        param,
        '(?i)(^|[^a-z])((out|output|log|logging|save|work|run|results?|ckpt|checkpoints?|tensorboard|cache|te?mp|exp)'
        || '[_-]?(dir|path|folder|file|root)|(run|exp|experiment|job|trial|wandb)[_-]?(name|id)|hub_model_id'
        || '|host(name)?|pid|master_(addr|port)|(start|end|started|created)[_-]?(time|at))$'
        || '|^(save|load|log|valid-log|output|out)$'
    ) then 'label'
    else 'setting'
end;

-- noqa: disable=PRS
comment on macro param_kind is 'What a row of `params` is, by its name: a `seed`, a `result`, a `label` (where the
output went, or which launch it was) or a `setting`.';
