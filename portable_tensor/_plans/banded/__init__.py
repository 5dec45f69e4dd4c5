"""Plans of banded systems."""
