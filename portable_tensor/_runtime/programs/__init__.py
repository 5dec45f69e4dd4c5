"""From a template to a kernel, and its launches."""
