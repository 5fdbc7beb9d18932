-- The mean of logged rates overweights short, fast intervals, so divide total work by total time.
create or replace view throughput_stats as
with measured as (
    select
        run_id,
        name,
        count(*) as intervals,
        count(*) filter (where phase = 'stall') as stalls,
        sum(seconds) as seconds,
        sum(seconds) filter (where phase = 'steady') as steady_seconds,
        rate(interval_tokens, seconds, true) as overall_tokens_per_s,
        rate(interval_tokens, seconds, phase = 'steady') as steady_tokens_per_s,
        rate(interval_steps, seconds, true) as overall_steps_per_s,
        rate(interval_steps, seconds, phase = 'steady') as steady_steps_per_s,
        rate(interval_samples, seconds, true) as overall_samples_per_s,
        rate(interval_samples, seconds, phase = 'steady') as steady_samples_per_s,
        quantile_cont(if(phase = 'steady', tokens_per_s, null), [0.1, 0.5, 0.9]) as token_rates,
        quantile_cont(if(phase = 'steady', steps_per_s, null), [0.1, 0.5, 0.9]) as step_rates
    from throughput
    group by run_id, name
)

select
    run_id,
    name,
    coalesce(overall_tokens_per_s, tokens / total_s) as overall_tokens_per_s,
    steady_tokens_per_s,
    nullif(coalesce(overall_steps_per_s, last_step / total_s), 0) as overall_steps_per_s,
    steady_steps_per_s,
    coalesce(
        overall_samples_per_s,
        if(step_basis in ('logged', 'derived'), last_step * samples_per_step / total_s, null)
    ) as overall_samples_per_s,
    steady_samples_per_s,
    token_rates[1] as p10_tokens_per_s,
    token_rates[2] as p50_tokens_per_s,
    token_rates[3] as p90_tokens_per_s,
    step_rates[1] as p10_steps_per_s,
    step_rates[2] as p50_steps_per_s,
    step_rates[3] as p90_steps_per_s,
    coalesce(seconds, total_s) as seconds,
    steady_seconds,
    intervals,
    stalls,
    case when intervals is not null then 'intervals' when total_s is not null then 'total' end as time_basis,
    step_basis,
    token_basis,
    run_group
from runs
left join measured using (run_id, name)
left join stated_totals() using (run_id, name);

comment on view throughput_stats is 'One row per run: its speed, as total work over total time and over all devices.
NULL where the work or the time is unknown.';
comment on column throughput_stats.run_id is 'The run.';
comment on column throughput_stats.name is 'Its name.';
comment on column throughput_stats.overall_tokens_per_s is 'From its start to its last logged step, pauses included.';
comment on column throughput_stats.steady_tokens_per_s is 'Over the `steady` intervals of `throughput`: apart from
start-up, saving, evaluation and stalls. NULL where every interval holds one of those.';
comment on column throughput_stats.overall_steps_per_s is 'As `overall_tokens_per_s`, in steps.';
comment on column throughput_stats.steady_steps_per_s is 'As `steady_tokens_per_s`, in steps.';
comment on column throughput_stats.overall_samples_per_s is 'As `overall_tokens_per_s`, in samples.';
comment on column throughput_stats.steady_samples_per_s is 'As `steady_tokens_per_s`, in samples.';
comment on column throughput_stats.p10_tokens_per_s is 'A tenth of the steady intervals are slower than this.';
comment on column throughput_stats.p50_tokens_per_s is 'The median steady interval.';
comment on column throughput_stats.p90_tokens_per_s is 'A tenth of the steady intervals are faster than this.';
comment on column throughput_stats.p10_steps_per_s is 'As `p10_tokens_per_s`, in steps.';
comment on column throughput_stats.p50_steps_per_s is 'As `p50_tokens_per_s`, in steps.';
comment on column throughput_stats.p90_steps_per_s is 'As `p90_tokens_per_s`, in steps.';
comment on column throughput_stats.seconds is 'The time behind the overall rates.';
comment on column throughput_stats.steady_seconds is 'The time behind the steady rates.';
comment on column throughput_stats.intervals is 'Its rows in `throughput`.';
comment on column throughput_stats.stalls is 'How many of them are stalls.';
comment on column throughput_stats.time_basis is '`intervals`, or `total` where the log states only how long the run
took. Such a total covers the last launch alone: it is not used where the run shows signs of a resume, and after one
that left none the rates are too high.';
comment on column throughput_stats.step_basis is 'What a step is; see `runs`.';
comment on column throughput_stats.token_basis is 'How tokens are known; see `runs`.';
comment on column throughput_stats.run_group is 'The runs it is compared with.';
