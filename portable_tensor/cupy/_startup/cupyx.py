"""A process that inherits the path of `install` finds this file, which then replaces itself."""

from portable_tensor.cupy import install

install()
