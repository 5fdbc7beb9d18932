"""Read training logs into a Parquet warehouse and query them."""

__version__ = "0.1.0"
