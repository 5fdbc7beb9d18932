"""What the readers of JSON and tables share: records as columns, and what those columns mean."""
