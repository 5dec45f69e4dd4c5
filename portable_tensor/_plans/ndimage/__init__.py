"""Plans for images and volumes.

A filter stages a tile in local memory, where each tap is one offset in any rank. The CPU form does
so with one work item and vectors. Long boxes take van Herk's running folds. `label` is a union-find
over the runs of a bit-packed image, and distance transforms build a lower envelope along each axis.
Where float64 is emulated, float32 results avoid it: interpolation finds its coordinates in 128-bit
fixed point, and long windows use compensated sums.
"""
