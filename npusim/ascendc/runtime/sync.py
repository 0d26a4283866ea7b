"""Synchronisation by hand: flags between pipes, barriers, and the barrier across cores."""

from dataclasses import dataclass

import numpy as np

from npusim.ascendc.decode.arguments import as_int, require_register_based, within
from npusim.ascendc.missing import not_modelled
from npusim.ascendc.types.enums import EVENT_PIPES, HardEvent, pipe_t
from npusim.ascendc.types.tensors import GlobalTensor, LocalTensor, local
from npusim.machine.context import current_core
from npusim.machine.core import Core
from npusim.machine.instruction import Cost, Instruction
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


@dataclass(frozen=True)
class SyncAllConfig:
    """The pipes on which the hardware SyncAll of ascend950 signals and waits. Only the default is modelled."""

    triggerPipe: pipe_t = pipe_t.PIPE_ALL
    waitPipe: pipe_t = pipe_t.PIPE_ALL


DEFAULT_SYNC_ALL_CONFIG = SyncAllConfig()


def SyncAll(
    gmWorkspace: GlobalTensor | None = None,
    ubWorkspace: LocalTensor | None = None,
    usedCores: int = 0,
    *,
    isAIVOnly: bool = True,
    config: SyncAllConfig | None = None,
) -> None:
    """Drain every pipe, then wait for all cores.

    The software form needs 32 B a core of zeroed GM, in which it counts its calls, and of UB, which it overwrites.
    """
    core = current_core()
    core.tick()
    if not isAIVOnly:
        core.fail(
            "deadlock",
            "SyncAll with isAIVOnly off waits for the cube cores, and this kernel runs on none\nleave isAIVOnly on",
        )
    if config is not None:
        require_register_based(core, "SyncAll with a config")
        if (
            config if isinstance(config, SyncAllConfig) else SyncAllConfig(*config)
        ) != DEFAULT_SYNC_ALL_CONFIG:
            not_modelled("SyncAll on single pipes")
    block_dim = core.device.block_dim
    expected = as_int(usedCores, "usedCores") or block_dim
    within(core, expected, 1, block_dim, "SyncAll's usedCores")
    if expected > core.soc.vector_cores:
        core.fail(
            "deadlock",
            f"SyncAll waits for {expected} blocks, but {core.soc.name} runs only {core.soc.vector_cores} at once\n"
            "launch no more blocks than there are vector cores",
        )
    core.barrier(None)
    if gmWorkspace is None:
        core.sync_all(expected)
    else:
        _sync_in_software(core, gmWorkspace, local(ubWorkspace, "SyncAll's ubWorkspace"), expected)


def _sync_in_software(core: Core, gm: GlobalTensor, ub: LocalTensor, cores: int) -> None:
    """Each core adds 1 to its own counter in GM, and copies all counters to UB until the others have too."""
    copy = UbOperand(core, "SyncAll's ubWorkspace", ub.buffer, ub.address, U8, cores * BLOCK)
    counters = GmOperand(core, "SyncAll", gm.allocation, True, cores * BLOCK)
    counters.seek(gm.address)
    # What the counters read after each earlier call. A core that was left out may be the one to clear them.
    counts: list[int] = core.device.shared.setdefault(("SyncAll", gm.allocation, gm.address), [0])
    rounds = len(counts)
    if counters.inside and not core.options.edge_cores_only:
        _check_counter(core, counters, counts[-1])
    core.execute(Instruction("SyncAll", pipes.S, (), (), lambda: None, Cost("scalar", U8), clobbers=[copy]))
    core.barrier(None)
    core.sync_all(cores)
    # The first core to go on counts for all. These stores race with nothing: the device repeats them until seen.
    if len(counts) == rounds and counters.inside and gm.allocation.bytes is not None:
        words = gm.allocation.bytes[gm.address : gm.address + cores * BLOCK].view(np.int32)[:: BLOCK // 4]
        words += 1
        counts.append(int(words[0]))


def _check_counter(core: Core, counters: GmOperand, count: int) -> None:
    """This core's block holds zeros, or the `count` that the last call left."""
    own, where = slice(core.index * BLOCK, (core.index + 1) * BLOCK), counters.holder.label
    if not counters.is_defined() and counters.taint()[own].any():
        core.report("uninitialized", f"SyncAll counts in {where}, which is undefined\nzero it first")
    elif not core.dry:
        words = counters.load()[own].view(np.int32)
        if words[1:].any() or (words[:1].any() and words[0] != count):
            core.report("deadlock", f"SyncAll counts in {where}, which does not start at 0\nzero it first")
