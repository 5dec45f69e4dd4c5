"""NumPy twins of what NumPy lacks. They share no code with the device side."""
