"""The errors that NumPy has no type for."""


class DeviceError(RuntimeError):
    """No usable device matches, or a device cannot do what was asked."""


class KernelBuildError(DeviceError):
    """A driver's compiler rejected a kernel."""

    offending_line = ""


class ConfigError(ValueError):
    """A `devices.toml` cannot be used. The message names the file and the key."""
