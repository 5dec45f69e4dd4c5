"""The search for the kernels' best parameters on a device."""
