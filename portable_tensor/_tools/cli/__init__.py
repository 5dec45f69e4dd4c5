"""The `portable-tensor` command, a module per subcommand."""
