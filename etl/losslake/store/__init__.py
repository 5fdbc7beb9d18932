"""Store keeps runs as immutable Parquet shards and publishes them in atomic snapshots."""
