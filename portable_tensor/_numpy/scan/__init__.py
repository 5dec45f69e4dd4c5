"""Running results, and the positions of true elements."""
