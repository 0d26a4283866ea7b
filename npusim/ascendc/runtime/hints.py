"""Calls that tune or observe a device, and change no result: preloads, profiling marks and early starts."""

from npusim.ascendc.decode.arguments import as_int, require_register_based, within
from npusim.ascendc.spelling import cpp
from npusim.ascendc.types.enums import pipe_t
from npusim.ascendc.types.tensors import GlobalTensor
from npusim.machine.context import current_core
from npusim.machine.core import Core

#: The instruction cache of a vector core, in the 2 KiB that ICachePreLoad counts.
_ICACHE = 8


def _pass() -> Core:
    """Count a call that does no work. A loop that waits for a flag in GM may hold one."""
    core = current_core()
    core.tick_while_polling()
    return core


def Nop(*, count: int = 1) -> None:
    """Idle for `count` cycles, which the time estimate leaves out. ascend950 only."""
    require_register_based(_pass(), "Nop")


def DataCachePreload(src: GlobalTensor, cacheOffset: int) -> None:
    """Ask for one line of GM in the data cache. It is no access, and the time estimate ignores it."""
    if not isinstance(src, GlobalTensor):
        raise TypeError(f"DataCachePreload takes a GlobalTensor, not {src!r}")
    _pass()


def ICachePreLoad(preFetchLen: int) -> None:
    """Ask for the next `preFetchLen` times 2 KiB of code. The instruction cache is not modelled."""
    length = as_int(preFetchLen, "preFetchLen")
    if not 0 <= length < _ICACHE:
        message = f"ICachePreLoad of {length} x 2 KiB, but the manual wants less than the cache's 16 KiB"
        current_core().report("portability", message)
    _pass()


def GetICachePreloadStatus() -> int:
    """0: the preload has finished."""
    _pass()
    return 0


def MetricsProfStart() -> None:
    """Start the vendor's profiler. The time estimate covers the whole kernel all the same."""
    _pass()


def MetricsProfStop() -> None:
    """Stop the vendor's profiler."""
    _pass()


@cpp("pipe_t pipe, uint16_t index", "pipe_t pipe")
def MarkStamp(pipe: pipe_t, index: int) -> None:
    """Mark a place for the vendor's profiler. ascend950 only."""
    core = _pass()
    require_register_based(core, "MarkStamp")
    within(core, as_int(index, "index"), 0, 255, "MarkStamp's index")


def GetSystemCycle() -> int:
    """Always 0, with a note: time is estimated beside the run, and a kernel cannot read it."""
    message = (
        "GetSystemCycle is always 0 here: the gap is ours\nthe report and the trace have the estimated time"
    )
    _pass().report("not-modelled", message, severity="note")
    return 0


def PrintTimeStamp(descId: int) -> None:
    """Prints nothing, as in a build without ASCENDC_TIME_STAMP_ON."""
    _pass()


@cpp("pipe_t AIV_PIPE = PIPE_MTE3, pipe_t AIC_PIPE = PIPE_FIX, bool FORCE = false")
def SetNextTaskStart(
    *, AIV_PIPE: pipe_t = pipe_t.PIPE_MTE3, AIC_PIPE: pipe_t = pipe_t.PIPE_FIX, FORCE: bool = False
) -> None:
    """Let the next kernel of a SuperKernel start early. In a kernel that is launched alone it does nothing."""
    _pass()


def WaitPreTaskEnd(*, FORCE: bool = False) -> None:
    """Wait for the kernel before this one in a SuperKernel. In a kernel that is launched alone it does nothing."""
    _pass()
