import pytest


@pytest.fixture(autouse=True)
def empty_cache(tmp_path, monkeypatch):
    """Each test encodes afresh, and leaves nothing in the user's cache."""
    monkeypatch.setenv("VKBENCH_CACHE", str(tmp_path / "cache"))
