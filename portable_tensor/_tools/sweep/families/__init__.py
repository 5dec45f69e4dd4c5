"""The sweep's cases, a module per family. Each has `cases(menu)`."""
