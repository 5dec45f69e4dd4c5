"""Statistics that are built from fused operations, reductions, sorts and products."""
