"""The dtypes and constants, which are NumPy's own."""

import numpy as _np

bool = _np.bool
bool_ = _np.bool_
complex64 = _np.complex64
complex128 = _np.complex128
complexfloating = _np.complexfloating
dtype = _np.dtype
e = _np.e
float16 = _np.float16
float32 = _np.float32
float64 = _np.float64
floating = _np.floating
generic = _np.generic
inexact = _np.inexact
inf = _np.inf
int8 = _np.int8
int16 = _np.int16
int32 = _np.int32
int64 = _np.int64
integer = _np.integer
intp = _np.intp
issubdtype = _np.issubdtype
nan = _np.nan
newaxis = _np.newaxis
number = _np.number
pi = _np.pi
promote_types = _np.promote_types
signedinteger = _np.signedinteger
uint8 = _np.uint8
uint16 = _np.uint16
uint32 = _np.uint32
uint64 = _np.uint64
unsignedinteger = _np.unsignedinteger
