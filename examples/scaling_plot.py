"""Draw the lowest evaluation loss by FLOPs for each group, with its power law.

Usage: python examples/scaling_plot.py [scaling.html]
It needs `pip install 'losslake[plot]'`. The warehouse is LOSSLAKE_WAREHOUSE, else data/warehouse.
"""

import sys

import altair as alt
import polars as pl

import losslake

frontier = (
    losslake.scan("scaling_frontier")
    .filter((pl.col("axis") == "flops") & (pl.col("split") == "eval") & pl.col("r2").is_not_null())
    .with_columns(
        panel=pl.concat_str("run_group", "dataset", "loss_unit", separator=", ", ignore_nulls=True),
        fitted=pl.col("coefficient") * pl.col("flops") ** pl.col("exponent"),
    )
    .collect()
)
if frontier.is_empty():
    sys.exit("No group has three evaluations with known FLOPs. Declare `parameters` in losslake.toml.")

base = alt.Chart().encode(x=alt.X("flops:Q", title="FLOPs").scale(type="log").axis(format="~e"))
loss_scale = alt.Scale(type="log", nice=False, padding=10)
points = base.mark_circle(size=60).encode(
    y=alt.Y("loss:Q", title="evaluation loss", scale=loss_scale),
    color="name:N",
    tooltip=["name:N", "step:Q", "loss:Q"],
)
law = base.mark_line(color="gray", strokeDash=[4, 4]).encode(y="fitted:Q")
chart = alt.layer(points, law, data=frontier).facet(row=alt.Row("panel:N", title=None))
output = sys.argv[1] if len(sys.argv) > 1 else "scaling.html"
chart.resolve_scale(y="independent", color="independent").save(output)

for panel, exponent, r2 in frontier.select("panel", "exponent", "r2").unique().sort("panel").rows():
    print(f"{panel}: loss ~ FLOPs^{exponent:.3f}, R² {r2:.3f}")
print(f"Wrote {output}")
