"""Formats turn a file's bytes into columns. `registry` lists them and `model` says what they return."""
