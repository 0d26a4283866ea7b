"""Synchronisation by hand: flags between pipes, barriers, and the barrier across cores."""

from typing import Any

import numpy as np

from npusim.ascendc.decode.arguments import as_int, within
from npusim.ascendc.missing import not_modelled
from npusim.ascendc.types.enums import EVENT_PIPES, HardEvent, pipe_t
from npusim.ascendc.types.tensors import GlobalTensor, LocalTensor, local
from npusim.findings.sites import show
from npusim.machine.context import current_core
from npusim.machine.core import Core
from npusim.machine.memory.gm import GmOperand
from npusim.machine.memory.local import BLOCK, UbOperand
from npusim.machine.ordering import pipes
from npusim.numerics.dtypes import U8

_BARRIERS = {
    pipe_t.PIPE_V: pipes.V,
    pipe_t.PIPE_MTE2: pipes.MTE2,
    pipe_t.PIPE_MTE3: pipes.MTE3,
    pipe_t.PIPE_ALL: None,
}
_FIRST_RESERVED_ID = 6


def event_pipes(event: HardEvent) -> tuple[int, int]:
    """The source and target pipe of an event."""
    return EVENT_PIPES.get(event) or not_modelled(f"HardEvent.{HardEvent(event).name}, of the cube unit,")


def _flag(core: Core, event: HardEvent, event_id: int) -> tuple[int, int, int]:
    core.tick()
    core.polls.idle += 1  # a loop that waits for a flag in GM may need these too
    event_id = as_int(event_id, "the event id")
    if not 0 <= event_id < _FIRST_RESERVED_ID and within(
        core, event_id, 0, core.soc.event_ids - 1, "the event id"
    ):
        core.report("portability", f"event id {event_id} is reserved: use 0 to {_FIRST_RESERVED_ID - 1}")
    return (*event_pipes(event), event_id)


def _label(flag: tuple[int, int, int]) -> str:
    return f"{pipes.event_name(flag[0], flag[1])} {flag[2]}"


def SetFlag(event: HardEvent, eventID: int) -> None:
    """`HardEvent.A_B`: raise the flag once all earlier work on pipe A has finished."""
    core = current_core()
    flag = source, target, event_id = _flag(core, event, eventID)
    raised = core.flags.setdefault(flag, [])
    if raised:
        core.report(
            "deadlock",
            f"SetFlag {_label(flag)} again, with no WaitFlag since {show(raised[-1][1])}: the device can hang\n"
            "wait for a flag before setting it again, or use another id (FetchEventID does not take its id)",
            other=raised[-1][1],
        )
    if event_id >= 0 and core.channel(source, target).used >> event_id & 1:
        _check_queue_collision(core, flag)
    raised.append((core.signal(source, f"SetFlag {_label(flag)}" if core.observers else ""), core.site()))


def _check_queue_collision(core: Core, flag: tuple[int, int, int]) -> None:
    source, target, event_id = flag
    for buffer in core.ub.buffers:
        if (
            buffer.token
            and buffer.channel is core.channel(source, target)
            and buffer.event_id == 1 << event_id
        ):
            core.report(
                "suspicious",
                f"SetFlag {_label(flag)}, while the queue of {buffer.label} has the same flag in flight\n"
                "either wait may take the other's flag: get the id from FetchEventID or AllocEventID",
            )


def WaitFlag(event: HardEvent, eventID: int) -> None:
    """`HardEvent.A_B`: hold pipe B until the flag is up, then lower it."""
    core = current_core()
    flag = _flag(core, event, eventID)
    raised = core.flags.get(flag)
    if not raised:
        up = ", ".join(_label(other) for other, tokens in core.flags.items() if tokens) or "none"
        core.fail(
            "deadlock",
            f"WaitFlag {_label(flag)} waits for ever: no SetFlag has raised it\nflags that are up: {up}\n"
            "set the same event and id first; in a loop, set it once before the first round",
        )
    core.wait(flag[1], raised.pop(0)[0], f"WaitFlag {_label(flag)}" if core.observers else "")


def PipeBarrier(pipe: pipe_t) -> None:
    """Let earlier work on a pipe finish before later work on it starts. PIPE_ALL drains every pipe."""
    core = current_core()
    if pipe in _BARRIERS:
        core.barrier(_BARRIERS[pipe])
    elif pipe == pipe_t.PIPE_S:
        core.report("unsupported", "PipeBarrier does not take PIPE_S: the scalar pipe is in order by itself")
    else:
        not_modelled(f"{pipe_t(pipe).name}, of the cube unit,")


def SyncAll(
    gmWorkspace: GlobalTensor | None = None,
    ubWorkspace: LocalTensor | None = None,
    usedCores: int = 0,
    *,
    isAIVOnly: bool = True,
) -> None:
    """Drain every pipe, then wait for all cores. The software form needs 32 B a core of zeroed GM and of UB."""
    core = current_core()
    core.tick()
    block_dim = core.device.block_dim
    expected = as_int(usedCores, "usedCores") or block_dim
    within(core, expected, 1, block_dim, "SyncAll's usedCores")
    if expected > core.soc.vector_cores:
        core.fail(
            "deadlock",
            f"SyncAll waits for {expected} blocks, but {core.soc.name} runs only {core.soc.vector_cores} at once\n"
            "launch no more blocks than there are vector cores",
        )
    if gmWorkspace is not None:
        _check_workspaces(core, gmWorkspace, ubWorkspace, expected * BLOCK)
    core.barrier(None)
    core.device.sync_all(core, expected)


def _check_workspaces(core: Core, gm: GlobalTensor, ub: Any, size: int) -> None:
    ub = local(ub, "SyncAll's ubWorkspace")
    UbOperand(core, "SyncAll's ubWorkspace", ub.buffer, ub.address, U8, size)
    counters = GmOperand(core, "SyncAll", gm.allocation, True, size)
    counters.seek(gm.address)
    if core.options.edge_cores_only:  # a core that was left out may be the one to clear them
        return
    own = slice(core.index * BLOCK, (core.index + 1) * BLOCK)
    if counters.inside and not counters.is_defined() and counters.taint()[own].any():
        core.report(
            "uninitialized", f"SyncAll counts in {gm.allocation.label}, which is undefined\nzero it first"
        )
    elif counters.inside and not core.dry and np.any(counters.load()[own]):
        core.report(
            "deadlock", f"SyncAll counts in {gm.allocation.label}, which does not start at 0\nzero it first"
        )
