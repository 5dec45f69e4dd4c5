import pytest

from portable_tensor._custom.recorded_call import RecordedCall


@pytest.fixture
def replays(monkeypatch):
    """An entry for each replay. A function that counted its own runs would have an effect."""
    entries, replay = [], RecordedCall.replay
    monkeypatch.setattr(RecordedCall, "replay", lambda *given: entries.append(1) or replay(*given))
    return entries
