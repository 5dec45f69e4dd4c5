"""The pool of buffers, and the transfers to and from the host."""
