import pytest

from portable_tensor._custom.recordings import Recordings


@pytest.fixture
def replays(monkeypatch):
    """Who made each replay. A function that counted its own runs would have an effect."""
    entries, accept = [], Recordings.accept

    def counting(self, *given):
        entries.extend([self] * (is_accepted := accept(self, *given)))
        return is_accepted

    monkeypatch.setattr(Recordings, "accept", counting)
    return entries
