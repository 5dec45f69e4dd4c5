"""Searches in sorted values and in bins."""
