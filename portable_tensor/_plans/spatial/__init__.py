"""Plans of the distances between points, and of searches in a k-d tree."""
