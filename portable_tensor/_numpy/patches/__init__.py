"""Windows of a tensor."""
