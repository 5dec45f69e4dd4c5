"""Defers operations, and fuses them into kernels. docs/architecture.md follows one through it."""
