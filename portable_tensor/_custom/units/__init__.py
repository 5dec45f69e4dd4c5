"""Replays the steady parts of a function. A *unit* is a run of statements that is replayed as one.

Names that the rewritten code adds are in angle brackets, so that none can be the user's.
"""
