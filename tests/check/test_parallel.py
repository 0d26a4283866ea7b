"""Processes and a Dask cluster give the very result of one job."""

import pytest
from cases.conftest import cluster, job_env  # noqa: F401
from check import parts

OP = f"{parts.__file__}:zero_tail"


@pytest.fixture(scope="module")
def alone():
    result = parts.search(OP)
    assert result.failures
    return result.to_dict()


def test_processes(alone):
    assert parts.search(OP, jobs=2).to_dict() == alone


def test_a_cluster_loses_no_case_when_a_worker_is_killed(alone, cluster):  # noqa: F811
    victim, survivor = cluster.add_workers(2)

    def kill_midway(done, total):
        if done >= 2 and total - done >= 2:
            victim.kill()

    result = parts.search(OP, scheduler=cluster.scheduler_address, progress=kill_midway)
    assert victim.wait(10) < 0 and survivor.poll() is None
    assert result.to_dict() == alone
