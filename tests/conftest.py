import pytest


@pytest.fixture
def job(tmp_path, monkeypatch):
    """A working folder that holds a tiny source, target, test set and configuration."""
    from tiny import write_job

    write_job(tmp_path)
    monkeypatch.chdir(tmp_path)
    return tmp_path
