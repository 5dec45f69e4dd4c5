"""Devices, their settings, memory and programs. Only this package talks to pyopencl."""
