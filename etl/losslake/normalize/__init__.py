"""Normalize turns what a reader found into a run: names, steps, restarts, clock and tokens, decided once."""
