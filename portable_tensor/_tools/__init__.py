"""What `portable-tensor` runs. The library itself imports none of it."""
