"""Creation, views and rearrangements, which need no kernel but `map`."""
