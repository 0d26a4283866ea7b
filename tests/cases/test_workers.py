import itertools
import os
import signal
import socket
import subprocess
import sys
import time
from contextlib import nullcontext
from functools import partial
from xml.etree import ElementTree

import pytest
from cases import worker_jobs as jobs

from npusim.cli import output
from npusim.cli.main import main
from npusim.errors import InputError
from npusim.studies import workers as module
from npusim.studies.workers import WorkerLost, Workers

SQUARES = [(n, n * n) for n in range(20)]


@pytest.mark.parametrize("count", [1, 2])
def test_rounds_share_workers_and_draw_items_lazily(count):
    with Workers(count) as workers:
        assert sorted(workers.map(jobs.square, range(20))) == SQUARES
        first, second = ({pid for _, pid in workers.map(jobs.pid, range(9))} for _ in range(2))
        assert first == second and len(first) == count
        assert (os.getpid() in first) == (count == 1)
        endless = itertools.count()
        assert len(list(itertools.islice(workers.map(jobs.square, endless), 5))) == 5
        assert next(endless) <= 5 + 2 * count


def test_a_dead_process_loses_no_job(tmp_path):
    with Workers(2) as workers:
        assert sorted(workers.map(partial(jobs.die_once, tmp_path / "died"), range(20))) == SQUARES
        assert (tmp_path / "died").exists()
        results = dict(workers.map(jobs.die_always, range(4), lost=lambda n: "lost"))
        assert results == {0: 0, 1: "lost", 2: 4, 3: 9}
        with pytest.raises(WorkerLost, match="every worker died on 1"):
            list(workers.map(jobs.die_always, [1]))


def test_errors_reach_the_caller():
    with Workers(2) as workers:
        with pytest.raises(KeyError, match="plain"):
            list(workers.map(jobs.fail, ["plain"]))
        with pytest.raises(RuntimeError, match="this and that"):
            list(workers.map(jobs.fail, ["stubborn"]))
        with pytest.raises(InputError, match="cannot be sent"):
            list(workers.map(lambda n: n, [1]))
    with pytest.raises(InputError, match="1 or more"):
        Workers(0)


SLEEPERS = """
import sys
from cases.worker_jobs import announce_and_sleep
from npusim.studies.workers import Workers
try:
    with Workers(2) as workers:
        list(workers.map(announce_and_sleep, [sys.argv[1]] * 5))
except KeyboardInterrupt:
    print("interrupted")
"""


@pytest.mark.skipif(os.name != "posix", reason="needs process groups")
@pytest.mark.parametrize("how", ["ctrl-c", "parent killed"])
def test_workers_end_with_the_caller(tmp_path, job_env, how):
    command = [sys.executable, "-c", SLEEPERS, tmp_path]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    reset = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)  # a background shell ignores it
    caller = subprocess.Popen(command, env=job_env, start_new_session=True, preexec_fn=reset, **pipes)
    while len(os.listdir(tmp_path)) < 2 and caller.poll() is None:
        time.sleep(0.05)
    if how == "ctrl-c":
        os.killpg(caller.pid, signal.SIGINT)
        assert caller.communicate(timeout=60) == ("interrupted\n", "")
    else:
        caller.kill()
        assert caller.communicate(timeout=60)[0] == ""  # returns only when no worker holds the pipes


def test_a_script_without_a_main_guard_is_told_so(tmp_path, job_env):
    (tmp_path / "script.py").write_text(SLEEPERS)
    command = [sys.executable, tmp_path / "script.py", tmp_path]
    done = subprocess.run(command, env=job_env, capture_output=True, text=True, timeout=120)
    assert "InputError: worker processes cannot start" in done.stderr


def test_a_cluster_loses_no_job_when_a_worker_dies(cluster, tmp_path):
    processes = cluster.add_workers(2)
    with Workers(scheduler=cluster.scheduler_address) as workers:
        assert sorted(workers.map(partial(jobs.die_once, tmp_path / "died"), range(20))) == SQUARES
        survivors = {process.pid for process in processes if process.poll() is None}
        assert len(survivors) == 1
        assert {pid for _, pid in workers.map(jobs.pid, range(4))} == survivors


def test_a_cluster_without_workers_or_scheduler_does_not_hang(cluster, monkeypatch):
    with Workers(scheduler=cluster.scheduler_address) as workers:
        with monkeypatch.context() as patch, pytest.raises(InputError, match="no worker"):
            patch.setattr(module, "NO_WORKER_SECONDS", 0.2)
            list(workers.map(jobs.square, [1]))
        cluster.close()
        with pytest.raises(InputError, match="was lost"):
            list(workers.map(jobs.square, [1]))


def test_an_address_that_does_not_answer(monkeypatch):
    pytest.importorskip("distributed", reason="needs the extra `cluster`")
    monkeypatch.setattr(module, "CONNECT_SECONDS", 0.3)
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{silent.getsockname()[1]}"
        with pytest.raises(InputError, match="no Dask scheduler answers"), Workers(scheduler=address):
            pass
        silent.listen()
        with pytest.raises(InputError, match="no Dask scheduler answers"), Workers(scheduler=address):
            pass


def test_the_missing_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    with pytest.raises(InputError, match=r"npusim\[cluster\]"), Workers(scheduler="unused"):
        pass


def test_an_isolated_job_has_a_process_of_its_own():
    with Workers(1, isolated=True) as workers:
        assert dict(workers.map(jobs.die_always, [0, 1], lost=lambda n: "lost")) == {0: 0, 1: "lost"}


def test_a_lost_scheduler_keeps_the_results_so_far(cluster, tmp_path, monkeypatch, capsys):
    cluster.add_workers(1)
    table = "op_name,input_dtypes,input_shapes\n" + 'tan,float32,"(8,)"\n' * 30
    (tmp_path / "cases.csv").write_text(table)
    monkeypatch.setattr(
        output, "progress", lambda title: nullcontext(lambda done, _: done == 2 and cluster.close())
    )
    flags = ["--scheduler", cluster.scheduler_address, "--junit", str(tmp_path / "out.xml")]
    assert main(["cases", str(tmp_path / "cases.csv"), *flags]) == 2
    assert "was lost" in capsys.readouterr().err
    root = ElementTree.parse(tmp_path / "out.xml").getroot()
    assert set(root.attrib) == {"tests", "failures", "errors", "time"}
    assert root.get("failures") == "0" and 20 <= int(root[0].get("skipped")) <= 28
