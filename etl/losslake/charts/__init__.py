"""Pictures of runs: `plot` draws chosen metrics, and `report` writes one page about everything."""

from losslake.charts.plotting import plot
from losslake.charts.reporting import report

__all__ = ["plot", "report"]
