"""Decide which launches, in one file or several, are one training, and give each run its id and name."""
