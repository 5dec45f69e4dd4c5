"""Searches in sorted values, sets and bins."""
