"""Release and acquire between cores, for the calls that name what they wait for."""

from __future__ import annotations

import dataclasses
import sys
from collections.abc import Callable, Sequence
from typing import Any

from npusim.machine.core import Core
from npusim.machine.events import Signal, Sync
from npusim.machine.instruction import Instruction
from npusim.machine.ordering.epochs import merged
from npusim.machine.ordering.pipes import MTE2, MTE3, PIPES, S

_USE_GM = (S, MTE2, MTE3)


def release(core: Core, pipe: int) -> Signal:
    """A signal that fires once all earlier work on `pipe` has finished."""
    _hand_over(core)
    _pass_on(core, pipe)
    token = core.clocks.signal(pipe, core.issued)
    token[S] = core.issued  # the scalar pipe issued the signal, after its own earlier work
    signal = Signal(core.device.epoch.release(core.index, pipe, token))
    for signal_cores in core.hooks.signal_cores:
        signal_cores(core, pipe, signal)
    return signal


def joined(signals: Sequence[Signal]) -> Signal:
    """A signal that fires when the last of `signals` has."""
    return Signal(merged(signal.seen for signal in signals), signals)


def block(core: Core, ready: Callable[[], bool], why: Callable[[], str]) -> None:
    """Let the other cores run until `ready`. If that never comes, `why` words the deadlock."""
    if ready():
        return
    _hand_over(core)
    device = core.device
    if not device.wait_until(core.index, core.site(), ready, why):
        # The signal would have come through a core that was left out, after who knows what.
        device.epoch.acquire_all(
            core.index, core.issued, {(c, p): sys.maxsize for c in device.cores for p in PIPES}
        )


def acquire(core: Core, pipe: int, signal: Signal, reason: Sync) -> None:
    """Later work on `pipe` comes after all that happens before `signal`."""
    _hand_over(core)
    core.tick()
    if pipe == S:
        core.device.epoch.acquire_all(core.index, core.issued, signal.seen)
    else:
        core.device.epoch.forget_flags(signal.seen)
        for other in PIPES:
            core.registers.waited.setdefault(other, []).append((pipe, core.issued, signal.seen))
        if _before not in core.hooks.before:  # only kernels that wait in this way pay for it
            core.hooks = dataclasses.replace(core.hooks, before=(*core.hooks.before, _before))
    for wait_cores in core.hooks.wait_cores:
        wait_cores(core, signal, reason)


def _before(core: Core, instruction: Instruction, scalars: tuple[Any, ...]) -> None:
    if instruction.in_gm:
        _pass_on(core, instruction.pipe)


def _pass_on(core: Core, pipe: int) -> None:
    """Let `pipe` acquire what it, or a pipe that it has waited for since, was waiting for."""
    if waited := core.registers.waited.get(pipe):
        done = core.clocks.done[pipe]
        known = [seen for waiter, at, seen in waited if waiter == pipe or done[waiter] >= at]
        if known:
            waited[:] = [entry for entry in waited if entry[0] != pipe and done[entry[0]] < entry[1]]
            core.device.epoch.acquire_all(core.index, core.issued, merged(known), pipe)


def _hand_over(core: Core) -> None:
    """Give the epoch this core's accesses so far, before later ones to the same bytes replace them."""
    finished = [min(core.clocks.done[user][pipe] for user in _USE_GM) for pipe in PIPES]
    epoch = core.device.epoch
    epoch.hand_over(core.index, core.issued, core.gm_histories, core.data_cache, finished)
    if core.options.caches:
        epoch.drop_acquired(core.device.cores)
