"""Order between vector cores, short of SyncAll: hardware flags, flags in GM, and taking turns."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Hashable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from npusim.ascendc.decode.arguments import as_int, fitted, within
from npusim.ascendc.decode.cache import decoded
from npusim.ascendc.missing import not_modelled
from npusim.ascendc.runtime.mutex import one_pipe
from npusim.ascendc.spelling import cpp
from npusim.ascendc.types.elements import fill
from npusim.ascendc.types.enums import pipe_t
from npusim.ascendc.types.tensors import GlobalTensor, LocalTensor, local
from npusim.machine import signals
from npusim.machine.context import current_core
from npusim.machine.core import Core
from npusim.machine.events import Signal, Sync
from npusim.machine.instruction import Cost, Instruction
from npusim.machine.memory.gm import GmOperand
from npusim.machine.memory.local import BLOCK, UbOperand
from npusim.machine.memory.unknown import Unknown
from npusim.machine.ordering.pipes import MTE3, S
from npusim.numerics.dtypes import U8

_FLAG_IDS, _HIGHEST_COUNT = 16, 15
_I32 = np.dtype(np.int32)
#: Accesses in this mode do not race with each other, only with plain ones, such as the store that clears a flag.
_FLAG_UPDATE = "update of a flag"


def _enter(name: str) -> Core:
    core = current_core()
    core.tick()
    blocks, soc = core.device.block_dim, core.soc
    if blocks > soc.vector_cores:
        message = f"{name} needs all {blocks} blocks at once, but {soc.name} runs only {soc.vector_cores}"
        core.fail("deadlock", f"{message}\nlaunch no more blocks than there are vector cores")
    return core


def _cores(indices: list[int]) -> str:
    return f"core {', '.join(map(str, sorted(indices)[:8]))}{'...' if len(indices) > 8 else ''}"


# Hardware flags


@dataclass
class _Rounds:
    """One flag id on the whole device."""

    #: How often each core has set it.
    sets: dict[int, int] = field(default_factory=lambda: defaultdict(int))
    #: The signals of each round that not every core has waited for, and how many cores have.
    signals: dict[int, dict[int, Signal]] = field(default_factory=lambda: defaultdict(dict))
    joined: dict[int, Signal] = field(default_factory=dict)
    waits: dict[int, int] = field(default_factory=lambda: defaultdict(int))


def _flag(core: Core, name: str, mode: int, flag_id: int) -> tuple[int, _Rounds]:
    if mode:
        not_modelled(f"{name} in mode {mode}, which needs a kernel with cube cores,")
    flag_id = fitted(flag_id, 16, "flagId")
    if flag_id >= _FLAG_IDS:
        message = (
            f"{name} of flag {flag_id}, but ids have 4 bits: the device takes flag {flag_id % _FLAG_IDS}"
        )
        core.report("suspicious", message)
    flag_id %= _FLAG_IDS
    return flag_id, core.device.shared.setdefault(("cross-core flag", flag_id), _Rounds())


def CrossCoreSetFlag(modeId: int, pipe: pipe_t, flagId: int) -> None:
    """Mode 0: tell all vector cores once earlier work on `pipe` has finished. It does not wait."""
    core = _enter("CrossCoreSetFlag")
    flag_id, rounds = _flag(core, "CrossCoreSetFlag", modeId, flagId)
    source = one_pipe(core, "CrossCoreSetFlag", pipe)
    if source == S:
        core.fail(
            "unsupported", "CrossCoreSetFlag does not take PIPE_S\nname the pipe whose work must finish"
        )
    unanswered = core.registers.cross_core_flags.setdefault(flag_id, [])
    if len(unanswered) == _HIGHEST_COUNT:
        message = f"CrossCoreSetFlag {flag_id} for the {_HIGHEST_COUNT + 1}th time with no CrossCoreWaitFlag"
        core.report("out-of-range", f"{message}\nits counter holds {_HIGHEST_COUNT}: wait in between")
    number, rounds.sets[core.index] = rounds.sets[core.index], rounds.sets[core.index] + 1
    token = core.signal(source, Sync(f"CrossCoreSetFlag {flag_id}", "CrossCoreSetFlag"))
    unanswered.append((token, core.site()))
    rounds.signals[number][core.index] = signals.release(core, source)
    core.device.wake()


@cpp("uint8_t modeId = 0, pipe_t pipe = PIPE_S")
def CrossCoreWaitFlag(flagId: int, *, modeId: int = 0, pipe: pipe_t = pipe_t.PIPE_S) -> None:
    """Wait until every vector core has set the flag. On ascend950 only `pipe` waits; PIPE_S holds them all."""
    core = _enter("CrossCoreWaitFlag")
    by_pipe = core.soc.register_based
    flag_id, rounds = _flag(core, "CrossCoreWaitFlag", modeId if by_pipe else 0, flagId)
    target = one_pipe(core, "CrossCoreWaitFlag", pipe) if by_pipe else S
    call, cores = f"CrossCoreWaitFlag {flag_id}", core.device.cores
    if not (unanswered := core.registers.cross_core_flags.get(flag_id)):
        message = f"{call} waits for ever: this core has not set the flag itself"
        core.fail("deadlock", f"{message}\nin mode 0 every core calls CrossCoreSetFlag, and then waits")
    number = rounds.sets[core.index] - len(unanswered)
    arrived = rounds.signals[number]
    signals.block(
        core,
        lambda: len(arrived) == len(cores),
        lambda: (
            f"{call} waits for ever: {_cores([c for c in cores if c not in arrived])} never sets the flag\n"
            "every launched core must set it the same number of times, even one with no work"
        ),
    )
    if number not in rounds.joined:
        rounds.joined[number] = signals.joined(list(arrived.values()))
    reason = Sync(call, "CrossCoreWaitFlag")
    core.wait(target, unanswered.pop(0)[0], reason)
    signals.acquire(core, target, rounds.joined[number], reason)
    rounds.waits[number] += 1
    if rounds.waits[number] == len(cores):
        del rounds.signals[number], rounds.joined[number], rounds.waits[number]


# Flags in GM


def _workspaces(core: Core, name: str, gm: Any, ub: Any) -> None:
    if not isinstance(gm, GlobalTensor):
        raise TypeError(f"{name}'s gmWorkspace must be a GlobalTensor, not {gm!r}")
    for what, tensor in (("gmWorkspace", gm), ("ubWorkspace", local(ub, f"{name}'s ubWorkspace"))):
        if tensor.dtype != _I32:
            core.fail("unsupported", f"{name}'s {what} is a tensor of int32, not {tensor.dtype}")


def _decode_access(
    core: Core, name: str, gm: GlobalTensor, ub: LocalTensor, size: int, store: bool
) -> Instruction:
    """`size` bytes of flags pass through `ub`. A store takes them as its scalar; a look changes none."""
    flags = GmOperand(core, name, gm.allocation, True, size)
    staging = [UbOperand(core, f"{name}'s ubWorkspace", ub.buffer, ub.address, U8, size)]
    reads, compute = ((), fill) if store else ([flags], lambda old, out: None)
    cost = Cost("copy_out", _I32)
    return Instruction(name, MTE3, reads, [flags], compute, cost, clobbers=staging, write_mode=_FLAG_UPDATE)


def _look(core: Core, name: str, gm: GlobalTensor, ub: LocalTensor, size: int) -> GmOperand:
    """The first round of a spin-wait, which comes before anything that it waits for."""
    core.barrier(None)
    instruction = decoded(core, _decode_access, name, gm, ub, size, False)
    core.execute(instruction, (), gm.address)
    if not instruction.gm.inside:
        core.stop()
    return instruction.gm


def _store(core: Core, name: str, gm: GlobalTensor, ub: LocalTensor, words: list[int]) -> Signal:
    core.barrier(None)
    values = np.array(words, _I32).view(U8)
    core.execute(decoded(core, _decode_access, name, gm, ub, len(values), True), (values,), gm.address)
    core.barrier(None)
    return signals.release(core, S)


def _toggle(name: str, gm: Any, ub: Any, block: int, event: int, only_vector: bool, wanted: int) -> None:
    """Wait until a flag is `wanted`, and give it the other value."""
    core = _enter(name)
    _workspaces(core, name, gm, ub)
    if not only_vector:
        not_modelled(f"{name} with isAIVOnly=False, which needs a kernel with cube cores,")
    blocks, block, event = core.device.block_dim, as_int(block, "blockIdx"), as_int(event, "eventID")
    within(core, block, 0, blocks - 1, f"{name}'s blockIdx")
    slot, shared = gm[(blocks * event + block) * BLOCK // _I32.itemsize], core.device.shared
    place: Hashable = ("flag in GM", slot.allocation, slot.address)
    flag = _look(core, name, slot, ub, BLOCK)
    if flag.taint()[: _I32.itemsize].any():
        message = f"{name} reads its flag in {slot.allocation.label}, which is undefined"
        core.report_undefined_use(
            f"{message}\nzero gmWorkspace first, and SyncAll", flag.origin(name, core.site())
        )
        core.stop()

    def value() -> int:
        if core.dry or len(core.device.cores) < blocks:  # a core that was left out may be the one to zero it
            return shared.get(place, (0, None))[0]
        return int(slot.allocation.read(slot.address, slot.address + _I32.itemsize).view(_I32)[0])

    def why() -> str:
        if value() not in (0, 1):
            cause = f"the flag holds {value()}\nzero gmWorkspace first"
        elif wanted:
            cause = "no core sets it\nIBSet and IBWait take the same gmWorkspace, blockIdx and eventID"
        else:
            cause = "it is still up, and no core takes it down\neach IBSet needs one IBWait"
        return f"{name} waits for ever on event {event} of block {block}: {cause}"

    signals.block(core, lambda: value() == wanted, why)
    if place in shared:
        signals.acquire(core, S, shared[place][1], Sync(name, name))
    shared[place] = (1 - wanted, _store(core, name, slot, ub, [1 - wanted]))
    core.device.wake()


def IBSet(
    gmWorkspace: GlobalTensor,
    ubWorkspace: LocalTensor,
    blockIdx: int,
    eventID: int,
    *,
    isAIVOnly: bool = True,
) -> None:
    """Drain every pipe, then raise a flag in zeroed GM, once it is down. Each (eventID, blockIdx) has 32 B."""
    _toggle("IBSet", gmWorkspace, ubWorkspace, blockIdx, eventID, isAIVOnly, 0)


def IBWait(
    gmWorkspace: GlobalTensor,
    ubWorkspace: LocalTensor,
    blockIdx: int,
    eventID: int,
    *,
    isAIVOnly: bool = True,
) -> None:
    """Wait for the IBSet with the same arguments, and take its flag down."""
    _toggle("IBWait", gmWorkspace, ubWorkspace, blockIdx, eventID, isAIVOnly, 1)


# Taking turns


@dataclass
class _Turns:
    """A workspace of WaitPreBlock: the round that each core has finished, and the latest notice."""

    finished: list[int]
    latest: Signal | None = None
    #: The round that each core is in.
    rounds: dict[int, int] = field(default_factory=dict)


def _turns(name: str, gm: Any, ub: Any) -> tuple[Core, _Turns, int]:
    """The core, the state of the workspace, and the index of the core's round counter in `ub`."""
    core = _enter(name)
    _workspaces(core, name, gm, ub)
    blocks = core.device.block_dim
    turns = core.device.shared.setdefault(("turns", gm.allocation, gm.address), _Turns([0] * blocks))
    core.barrier(None)
    return core, turns, blocks * BLOCK // _I32.itemsize


def _round(core: Core, name: str, turns: _Turns, ub: LocalTensor, counter: int) -> int:
    if core.index not in turns.rounds:
        core.fail(
            "uninitialized", f"{name} on a workspace that is not set up\ncall InitDetermineComputeWorkspace"
        )
    stored = ub.GetValue(counter)
    if stored.origin if isinstance(stored, Unknown) else stored != turns.rounds[core.index]:
        message = f"{name} counts its rounds in element {counter} of {ub.buffer.label}, which was overwritten"
        core.fail("deadlock", f"{message}\npass the same ubWorkspace each time, and use it for nothing else")
    return turns.rounds[core.index]


def _start_round(core: Core, turns: _Turns, ub: LocalTensor, counter: int, number: int) -> None:
    turns.rounds[core.index] = number
    ub.SetValue(counter, number)
    core.barrier(None)
    core.device.wake()


def InitDetermineComputeWorkspace(gmWorkspace: GlobalTensor, ubWorkspace: LocalTensor) -> None:
    """Set up WaitPreBlock and NotifyNextBlock. They need 32 B a core of GM, and of UB 32 B more."""
    core, turns, counter = _turns("InitDetermineComputeWorkspace", gmWorkspace, ubWorkspace)
    if core.index == 0:
        turns.finished[:] = [0] * len(turns.finished)
        _store(core, "InitDetermineComputeWorkspace", gmWorkspace, ubWorkspace, [0] * counter)
    _start_round(core, turns, ubWorkspace, counter, 1)


def WaitPreBlock(gmWorkspace: GlobalTensor, ubWorkspace: LocalTensor) -> None:
    """Wait for this core's turn: all cores before it have called NotifyNextBlock in this round."""
    core, turns, counter = _turns("WaitPreBlock", gmWorkspace, ubWorkspace)
    number, index = _round(core, "WaitPreBlock", turns, ubWorkspace, counter), core.index
    _look(core, "WaitPreBlock", gmWorkspace, ubWorkspace, counter * _I32.itemsize)
    wanted = [number] * index + [0] * (len(turns.finished) - index)
    signals.block(
        core,
        lambda: turns.finished == wanted,
        lambda: (
            f"WaitPreBlock waits for ever in round {number}: the turn never comes to core {index}\n"
            "every launched core must call WaitPreBlock and NotifyNextBlock the same number of times"
        ),
    )
    if turns.latest:
        signals.acquire(core, S, turns.latest, Sync("WaitPreBlock", "WaitPreBlock"))
    core.barrier(None)


def NotifyNextBlock(gmWorkspace: GlobalTensor, ubWorkspace: LocalTensor) -> None:
    """Drain every pipe, and pass the turn to the next core. The last one starts a new round."""
    core, turns, counter = _turns("NotifyNextBlock", gmWorkspace, ubWorkspace)
    number, index = _round(core, "NotifyNextBlock", turns, ubWorkspace, counter), core.index
    per_core = BLOCK // _I32.itemsize
    if index + 1 == len(turns.finished):
        turns.finished[:], start, words = [0] * (index + 1), 0, [0] * counter
    else:
        turns.finished[index], start, words = number, index * per_core, [number] * per_core
    turns.latest = _store(core, "NotifyNextBlock", gmWorkspace[start], ubWorkspace[start], words)
    _start_round(core, turns, ubWorkspace, counter, number + 1)
