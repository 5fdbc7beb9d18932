"""Assemble decides which logs tell one training, and joins them with each other and with what is stored."""
