"""Runs many independent jobs: in this process, in several, or on a Dask cluster."""

import multiprocessing
import os
import pickle
import signal
import threading
import time
import traceback
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import (
    FIRST_COMPLETED,
    CancelledError,
    Future,
    ProcessPoolExecutor,
    ThreadPoolExecutor,
    wait,
)
from concurrent.futures.process import BrokenProcessPool
from contextlib import ExitStack, contextmanager
from functools import lru_cache
from itertools import islice
from typing import Any, TypeVar

from npusim.errors import InputError
from npusim.formats.streams import forgiving_streams

Item = TypeVar("Item")
Result = TypeVar("Result")

ATTEMPTS = 3  # a job that takes this many processes down with it is the cause, not a victim
CONNECT_SECONDS = 5.0
NO_WORKER_SECONDS = 60.0  # an adaptive cluster needs time to start its first worker


class WorkerLost(InputError):
    """One job ended every worker that took it."""


class ClusterLost(InputError):
    """The scheduler, or all its workers, went away in the middle of the work. The results before it are good."""


class Workers:
    """A context manager whose `map` runs jobs, for as many rounds as needed.

    With `jobs=1` they run here, so a debugger works. With more they run in that many fresh processes,
    and with `scheduler` on the Dask cluster at that address; functions, items and results must then pickle.
    `isolated` uses a fresh process even for one job, so that a crash spares the caller.
    """

    def __init__(self, jobs: int = 1, scheduler: str | None = None, isolated: bool = False) -> None:
        if jobs < 1:
            raise InputError(f"jobs must be 1 or more, not {jobs}")
        self.jobs = jobs
        self.scheduler = scheduler
        self._apart = isolated or jobs > 1
        self._pool: _Processes | _Cluster | None = None

    def __enter__(self) -> "Workers":
        if self.scheduler is not None:
            self._pool = _Cluster(self.scheduler)
        elif self._apart:
            self._pool = _Processes(self.jobs)
        return self

    def __exit__(self, *exception: object) -> None:
        if self._pool is not None:
            self._pool.close()
            self._pool = None

    def map(
        self,
        fn: Callable[[Item], Result],
        items: Iterable[Item],
        lost: Callable[[Item], Result] | None = None,
    ) -> Iterator[tuple[Item, Result]]:
        """Yields `(item, fn(item))` in the order of completion, drawing items only as workers come free.

        An exception in `fn` is raised here. The job of a worker that dies is run again. One that kills its
        worker every time gets `lost(item)` as its result, or raises WorkerLost. Leaving early drops the rest.
        """
        if self._pool is not None:
            return _completed(self._pool, fn, iter(items), lost)
        if self._apart or self.scheduler is not None:
            raise RuntimeError("use Workers in a `with` block")
        return ((item, fn(item)) for item in items)


def _completed(
    pool: "_Processes | _Cluster", fn: Callable, items: Iterator, lost: Callable | None
) -> Iterator[tuple[Any, Any]]:
    code = _packed(pool, fn)
    running: dict[Future, tuple[Any, int]] = {}
    finished: list[tuple[Any, Any]] = []

    def start(item: Any, attempt: int) -> None:
        running[pool.submit(code, _packed(pool, item))] = item, attempt

    try:
        while True:
            for item in islice(items, max(0, pool.width() - len(running))):
                start(item, 1)
            yield from finished  # after the refill, so that no worker waits for the caller
            finished.clear()
            if not running:
                return
            for future in wait(running, timeout=0.5, return_when=FIRST_COMPLETED).done:
                item, attempt = running.pop(future)
                try:
                    finished.append((item, pool.result(future)))
                except WorkerLost:
                    if attempt < pool.attempts:
                        start(item, attempt + 1)
                    elif lost is not None:
                        finished.append((item, lost(item)))
                    else:
                        cause = "it crashes the process or runs out of memory"
                        raise WorkerLost(f"every worker died on {str(item)[:200]}: {cause}") from None
    except ClusterLost:
        yield from finished
        raise
    finally:
        for future in running:
            pool.drop(future)


def _packed(pool: "_Processes | _Cluster", value: Any) -> bytes:
    try:
        return pool.dumps(value)
    except (pickle.PicklingError, TypeError, AttributeError) as error:
        raise InputError(f"this work cannot be sent to other processes ({error}); use one job") from None


_unpacked = lru_cache(maxsize=1)(pickle.loads)  # a round sends the same function with every item


def _call(code: bytes, item: bytes) -> Any:
    """One job, in a worker."""
    try:
        return _unpacked(code)(pickle.loads(item))
    except Exception as error:
        text = traceback.format_exc()
        try:
            pickle.loads(pickle.dumps(error))
        except Exception:  # it would break the channel, and look like a dead worker
            raise RuntimeError(text) from None
        raise


class _Processes:
    """Local workers. Each has an executor of its own, so a death names its job and spares the others."""

    attempts = ATTEMPTS
    dumps = staticmethod(pickle.dumps)

    def __init__(self, count: int) -> None:
        self._count = count
        self._idle: list[ProcessPoolExecutor] = []
        self._busy: dict[Future, ProcessPoolExecutor] = {}
        self._greetings: dict[ProcessPoolExecutor, Future] = {}
        self._failed_starts = 0

    def width(self) -> int:
        return self._count

    def submit(self, code: bytes, item: bytes) -> Future:
        executor = self._idle.pop() if self._idle else self._start()
        try:
            future = executor.submit(_call, code, item)
        except BrokenProcessPool as error:  # it died while idle
            future = Future()
            future.set_exception(error)
        self._busy[future] = executor
        return future

    def result(self, future: Future) -> Any:
        executor = self._busy.pop(future)
        if not isinstance(future.exception(), BrokenProcessPool):
            self._failed_starts = 0
            self._idle.append(executor)
            return future.result()
        self._failed_starts += self._greetings[executor].exception() is not None
        self._stop(executor)
        if self._failed_starts >= max(ATTEMPTS, self._count + 1):
            raise InputError(
                "worker processes cannot start; a script that uses several jobs must be a file "
                'that keeps its work under `if __name__ == "__main__":`'
            )
        raise WorkerLost

    def drop(self, future: Future) -> None:
        if future in self._busy:
            self._stop(self._busy.pop(future))

    def close(self) -> None:
        self._busy.clear()
        for executor in list(self._greetings):
            self._stop(executor)

    def _start(self) -> ProcessPoolExecutor:
        # Not forked: the caller may have threads, such as a progress bar's.
        executor = ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), _prepare_worker)
        with _interrupts_held():
            self._greetings[executor] = executor.submit(os.getpid)
        return executor

    def _stop(self, executor: ProcessPoolExecutor) -> None:
        del self._greetings[executor]
        for process in list(executor._processes.values()):  # no public way before Python 3.14
            process.kill()
        executor.shutdown()


@contextmanager
def _interrupts_held() -> Iterator[None]:
    """A process started in this block never sees Ctrl-C, even while it is still importing."""
    if not hasattr(signal, "pthread_sigmask"):
        yield
        return
    before = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


_WORKER_LIFE = ExitStack()


def _prepare_worker() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    os.dup2(2, 1)  # a kernel's prints must not land in the middle of the caller's report
    _WORKER_LIFE.enter_context(forgiving_streams())
    threading.Thread(target=_end_with_parent, daemon=True).start()


def _end_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)


def _knock(address: str) -> None:
    """Raises OSError unless a Dask server answers in time. A Client would wait for ever on a silent port."""
    import asyncio

    import distributed

    async def ask() -> None:
        security = distributed.Security().get_connection_args("client")
        async with distributed.rpc(address, connection_args=security) as server:
            try:
                await asyncio.wait_for(server.identity(), CONNECT_SECONDS)
            except asyncio.TimeoutError:
                raise TimeoutError from None

    with ThreadPoolExecutor(1) as thread:  # in a notebook this thread already has an event loop
        thread.submit(asyncio.run, ask()).result()


class _Cluster:
    """The workers of a Dask scheduler, which itself gives a dead worker's jobs to the others."""

    attempts = 1

    def __init__(self, address: str) -> None:
        try:
            import cloudpickle  # type: ignore[import-untyped, unused-ignore]
            import distributed
        except ImportError:
            raise InputError("a scheduler needs the extra `cluster`: pip install 'npusim[cluster]'") from None
        if not address.strip():  # Dask would start a cluster of its own
            raise InputError("the scheduler's address is empty; it looks like tcp://HOST:8786")
        try:
            _knock(address)
            self._client = distributed.Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
        except OSError:
            raise InputError(f"no Dask scheduler answers at {address} within {CONNECT_SECONDS:g} s") from None
        except (ValueError, TypeError, RuntimeError) as error:
            raise InputError(f"{address!r} is no scheduler address like tcp://HOST:8786: {error}") from None
        self.dumps = cloudpickle.dumps
        self._killed, self._disconnected = distributed.KilledWorker, (distributed.comm.CommClosedError,)
        self._executor = self._client.get_executor(pure=False)
        self._gone = ClusterLost(f"the connection to the Dask scheduler at {address} was lost")
        self._threads = 0
        self._asked = -1.0
        self._last_staffed = time.monotonic()

    def width(self) -> int:
        """Two jobs for each thread of the cluster, which may grow and shrink."""
        now = time.monotonic()
        if self._client.status != "running":
            raise self._gone
        if now - self._asked > 1:
            try:
                threads = sum(self._client.nthreads().values())
            except OSError:
                raise self._gone from None
            if threads or self._threads:
                self._last_staffed = now
            self._threads, self._asked = threads, now
        if now - self._last_staffed > NO_WORKER_SECONDS:
            raise ClusterLost(f"the Dask cluster has had no worker for {NO_WORKER_SECONDS:g} s")
        return 2 * max(1, self._threads)

    def submit(self, code: bytes, item: bytes) -> Future:
        try:
            return self._executor.submit(_call, code, item)
        except Exception:  # Dask has no one class for a client that is closed
            if self._client.status == "running":
                raise
            raise self._gone from None

    def result(self, future: Future) -> Any:
        try:
            return future.result()
        except self._killed:
            raise WorkerLost from None
        except (CancelledError, *self._disconnected):
            raise self._gone from None
        except ModuleNotFoundError as error:
            raise InputError(
                f"the cluster's workers lack the module {error.name}; install it there"
            ) from None

    def drop(self, future: Future) -> None:
        future.cancel()

    def close(self) -> None:
        self._client.close(timeout=CONNECT_SECONDS)
