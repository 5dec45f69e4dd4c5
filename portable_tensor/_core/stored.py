"""What the stored forms of tensors, packed matrices and generators share.

A pickle calls `portable_tensor._restore_KIND(format, *fields)`. Every later release must go on
reading each format, so a change of the fields takes a new number.
"""

from .layout import Function


def stable_name(function: Function) -> Function:
    """Pickles name this function at the top of the package, so that its file is free to move."""
    function.__module__ = "portable_tensor"
    return function


def require_format(kind: str, found: int, newest: int) -> None:
    if not 1 <= found <= newest:
        raise ValueError(
            f"this {kind} was pickled in format {found}, and this release reads formats up to "
            f"{newest}: upgrade portable-tensor"
        )
