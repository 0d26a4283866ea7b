"""Synchronisation by hand: flags between pipes, barriers, and the barrier across cores."""

from typing import Any

import numpy as np

from npusim.ascendc.decode.arguments import as_int, within
from npusim.ascendc.missing import not_modelled
from npusim.ascendc.types.enums import EVENT_PIPES, HardEvent, pipe_t
from npusim.ascendc.types.tensors import GlobalTensor, LocalTensor, local
from npusim.machine.context import current_core
from npusim.machine.core import Core
from npusim.machine.memory.gm import GmOperand
from npusim.machine.memory.local import BLOCK, UbOperand
from npusim.machine.ordering import pipes
from npusim.machine.ordering.channels import Flag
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


def _flag(core: Core, event: HardEvent, event_id: int) -> Flag:
    core.tick_while_polling()
    event_id = as_int(event_id, "the event id")
    if not 0 <= event_id < _FIRST_RESERVED_ID and within(
        core, event_id, 0, core.soc.event_ids - 1, "the event id"
    ):
        core.report("portability", f"event id {event_id} is reserved: use 0 to {_FIRST_RESERVED_ID - 1}")
    return Flag(*event_pipes(event), event_id)


def SetFlag(event: HardEvent, eventID: int) -> None:
    """`HardEvent.A_B`: raise the flag once all earlier work on pipe A has finished."""
    core = current_core()
    core.set_flag(_flag(core, event, eventID))


def WaitFlag(event: HardEvent, eventID: int) -> None:
    """`HardEvent.A_B`: hold pipe B until the flag is up, then lower it."""
    core = current_core()
    core.wait_flag(_flag(core, event, eventID))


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
    core.sync_all(expected)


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
