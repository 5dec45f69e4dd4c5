"""`pt.fuse`."""
