"""Which core the calling code runs on, or whether it runs on the host."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from npusim.chips.soc import Soc
from npusim.findings.log import Log
from npusim.findings.reporter import RUNNING, Reporter, running
from npusim.machine.core import Core

CORE: ContextVar[Core | None] = RUNNING
current_core: Callable[[], Core] = running

_HOST: ContextVar[Reporter | None] = ContextVar("host", default=None)


def reporter() -> Reporter:
    """The running core, else the host. Outside any run, an error is simply raised."""
    return CORE.get() or _HOST.get() or Reporter(Log())


def report(kind: str, message: str) -> None:
    """Report a finding at the user's line, from a kernel or a tiling function alike."""
    reporter().report(kind, message)


def current_soc() -> Soc | None:
    """The chip of the running kernel or tiling function."""
    return reporter().soc


@contextmanager
def on_host(log: Log, soc: Soc) -> Iterator[None]:
    """Send what the enclosed host code reports to `log`."""
    token = _HOST.set(Reporter(log, soc))
    try:
        yield
    finally:
        _HOST.reset(token)
