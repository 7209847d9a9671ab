import pytest


@pytest.fixture
def job(tmp_path, monkeypatch):
    """A working folder that holds a tiny source, target, test set and configuration."""
    from tiny import write_job

    write_job(tmp_path)
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.fixture
def scheduler():
    """The address of a Dask cluster whose two workers are threads of this process."""
    from distributed import LocalCluster

    local = {"host": "127.0.0.1", "protocol": "tcp", "dashboard_address": "127.0.0.1:0"}
    workers = {"n_workers": 2, "threads_per_worker": 1, "processes": False}
    # With a limit, a worker takes all that earlier tests left in memory for its own, and pauses.
    with LocalCluster(memory_limit=0, **workers, **local) as cluster:
        yield cluster.scheduler_address
