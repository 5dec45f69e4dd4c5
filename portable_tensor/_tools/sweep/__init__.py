"""The sweep: every operation against NumPy, on each device."""
