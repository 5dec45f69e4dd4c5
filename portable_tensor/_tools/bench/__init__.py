"""Benchmarks beside the peers that are installed."""
