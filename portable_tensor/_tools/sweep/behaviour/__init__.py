"""The sweep's cases that cut across families. Each module has `cases(menu)`."""
