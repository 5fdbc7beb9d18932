create or replace view seed_groups as
with recipes as (
    select
        run_id,
        string_agg(value, ' ' order by param) filter (where is_seed) as seed,
        bit_xor(
            hash(param, if(number is null, without_seed(regexp_replace(spelling, '[^\s",\[]*/', '', 'g')), spelling))
        ) filter (where not is_seed) as recipe
    from settings()
    group by run_id
),

seeded_runs as (
    select
        run_id,
        name,
        run_group,
        seed_group,
        coalesce(seed, nullif(regexp_extract(name, '(?i)seed[_=-]?(\d+)', 1), '')) as run_seed,
        hash(recipe, run_group, parameters, planned_steps, loss_unit) as experiment,
        seed is null or count(*) over (partition by experiment, seed) > 1 as is_doubtful
    from runs
    left join recipes using (run_id)
),

-- Where a seed comes twice under the same settings, something that was not logged differs too, so names must tell.
keyed_runs as (
    select
        *,
        if(bool_or(is_doubtful) over (partition by experiment), without_seed(name), '') as stem
    from seeded_runs
    where seed_group is null and run_seed is not null
)

select
    run_id,
    name,
    seed_group,
    run_seed as seed,
    true as is_declared,
    run_group
from seeded_runs
where seed_group is not null
union all
select
    run_id,
    name,
    min(name) over repeats as seed_group,
    run_seed as seed,
    false as is_declared,
    run_group
from keyed_runs
window repeats as (partition by experiment, stem)
qualify min(run_seed) over repeats <> max(run_seed) over repeats;

comment on view seed_groups is 'One row per run that repeats an experiment: as declared in `losslake.toml`, or where
runs of one `run_group` have different seeds and otherwise the same settings, the folders of paths aside. Where no
seed is logged, or one comes twice, the names must also agree apart from a part like `seed42`.';
comment on column seed_groups.run_id is 'The run.';
comment on column seed_groups.name is 'Its name.';
comment on column seed_groups.seed_group is 'As declared, else the name of its first run.';
comment on column seed_groups.seed is 'Its seeds, from its settings or else its name.';
comment on column seed_groups.is_declared is 'Whether the user made the group.';
comment on column seed_groups.run_group is 'The runs it is compared with.';
