"""Normalize decides names, steps, restarts, time and tokens once, and assembles logs into runs."""
