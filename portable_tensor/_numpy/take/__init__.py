"""Reads, writes and updates at indices."""
