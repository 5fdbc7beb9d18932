"""Rank the runs of each group by their last evaluation within the tokens that all of them reached.

Usage: python examples/compare_sweep.py
The warehouse is LOSSLAKE_WAREHOUSE, else data/warehouse.
"""

import polars as pl

import losslake

# Losses compare only within a group, a unit and an evaluation set.
COMPARABLE = ["run_group", "loss_unit", "dataset"]

ranking = (
    losslake.scan("loss_vs_tokens")
    .filter(pl.col("split") == "eval")
    .with_columns(reached=pl.col("tokens").max().over("run_id", "dataset"))
    .filter(pl.col("tokens") <= pl.col("reached").min().over(COMPARABLE))
    .sort("tokens")
    .group_by(*COMPARABLE, "run_id", "name")
    .agg(pl.col("tokens", "loss").last())
    .sort(*COMPARABLE, "loss")
    .collect()
)

with pl.Config(tbl_rows=-1, fmt_str_lengths=60, tbl_hide_dataframe_shape=True):
    for key, runs in ranking.group_by(COMPARABLE, maintain_order=True):
        print(", ".join(str(part) for part in key if part is not None))
        print(runs.select("name", "tokens", "loss"))
