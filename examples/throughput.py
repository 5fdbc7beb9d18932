"""Show how fast each run trains, and what share of its time goes to something else.

Usage: python examples/throughput.py
The warehouse is LOSSLAKE_WAREHOUSE, else data/warehouse.
"""

import polars as pl

import losslake

overheads = (
    losslake.scan("time_breakdown")
    .group_by("run_id")
    .agg(
        (100 * pl.col("share").filter(pl.col("phase") == phase).first()).alias(f"{phase} %")
        for phase in ("startup", "eval", "checkpoint", "idle")
    )
)
speeds = (
    losslake.scan("throughput_stats")
    .filter(pl.col("overall_steps_per_s").is_not_null())
    .select("run_id", "name", "steady_steps_per_s", "steady_tokens_per_s", "overall_tokens_per_s")
    .join(overheads, on="run_id", how="left")
    .drop("run_id")
    .sort("steady_tokens_per_s", "steady_steps_per_s", descending=True, nulls_last=True)
    .collect()
)

with pl.Config(tbl_rows=-1, tbl_width_chars=160, fmt_str_lengths=60, float_precision=1):
    print(speeds)
