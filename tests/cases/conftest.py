import os
import subprocess
import sys
from pathlib import Path

import pytest


@pytest.fixture
def job_env():
    """An environment in which another Python finds `cases.worker_jobs`."""
    return os.environ | {"PYTHONPATH": str(Path(__file__).parent.parent)}


@pytest.fixture
def cluster(job_env):
    """A Dask scheduler on loopback. `cluster.add_workers(n)` gives it workers that nothing restarts."""
    distributed = pytest.importorskip("distributed", reason="needs the extra `cluster`")
    workers = []
    with distributed.LocalCluster(
        n_workers=0,
        host="127.0.0.1",
        dashboard_address="127.0.0.1:0",
        scheduler_kwargs={"dashboard": False},
        silence_logs=50,
    ) as local:

        def add_workers(count):
            command = [sys.executable, "-m", "distributed.cli.dask_worker", local.scheduler_address]
            command += ["--no-nanny", "--no-dashboard", "--nthreads=1", "--host=127.0.0.1"]
            command += ["--dashboard-address=127.0.0.1:0"]
            workers.extend(
                subprocess.Popen(command, env=job_env, stderr=subprocess.DEVNULL) for _ in range(count)
            )
            local.wait_for_workers(len(workers), timeout=120)
            return workers

        local.add_workers = add_workers
        try:
            yield local
        finally:
            for worker in workers:
                worker.kill()
                worker.wait()
