"""What a tensor is, which is all that plans know of it: memory, a dtype and a layout."""
