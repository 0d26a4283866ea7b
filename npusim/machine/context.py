"""Which core the calling code runs on. Each thread and each core has its own answer."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TYPE_CHECKING, NoReturn

from npusim.chips.soc import Soc
from npusim.errors import InputError
from npusim.findings.log import KernelFault, Log
from npusim.findings.sites import user_site

if TYPE_CHECKING:
    from npusim.machine.core import Core


class Host:
    """Stands where a core would while tiling runs, so that a wrap there is a finding too."""

    def __init__(self, log: Log, soc: Soc | None = None) -> None:
        self.log = log
        self.soc = soc
        self.waivers: tuple[tuple[str, str], ...] = ()

    def report(self, kind: str, message: str) -> None:
        self.log.report(kind, message, user_site(self.waivers))

    def fail(self, kind: str, message: str) -> NoReturn:
        self.report(kind, message)
        raise KernelFault(self.log.findings[-1])


CORE: ContextVar["Core | None"] = ContextVar("core", default=None)
_HOST: ContextVar[Host | None] = ContextVar("host", default=None)


def current_core() -> "Core":
    """The core that is running the caller."""
    core = CORE.get()
    if core is None:
        raise InputError("this call works only inside a kernel; start one with npusim.launch or an Operator")
    return core


def reporter() -> "Core | Host":
    """The running core, else the host. Outside any run, an error is simply raised."""
    return CORE.get() or _HOST.get() or Host(Log())


def report(kind: str, message: str) -> None:
    """Report a finding at the user's line, from a kernel or a tiling function alike."""
    reporter().report(kind, message)


def current_soc() -> Soc | None:
    """The chip of the running kernel or tiling function."""
    return reporter().soc


@contextmanager
def on_host(log: Log, soc: Soc) -> Iterator[None]:
    """Send what the enclosed host code reports to `log`."""
    token = _HOST.set(Host(log, soc))
    try:
        yield
    finally:
        _HOST.reset(token)
