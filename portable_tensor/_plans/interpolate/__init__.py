"""The plan of the evaluation of splines."""
