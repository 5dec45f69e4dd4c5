"""What the drivers report of each device, and its settings from devices.toml."""
