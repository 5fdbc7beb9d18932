"""The pipeline runs the layers: it plans what to read, hands it to workers and commits what they wrote."""
