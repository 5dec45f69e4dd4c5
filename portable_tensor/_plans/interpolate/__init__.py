"""Plans of the values and the roots of splines."""
