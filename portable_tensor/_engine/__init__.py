"""Records operations on a tape, cuts the tape into kernels, and launches them."""
