"""Runs a kernel on each core of a device in turn. A core gives way only when it has to wait."""

from collections.abc import Callable, Sequence
from contextlib import suppress

import numpy as np
from greenlet import greenlet

from npusim.findings.log import KernelFault, StopCore
from npusim.findings.sites import Site
from npusim.machine import ending
from npusim.machine.context import CORE
from npusim.machine.core import Core
from npusim.machine.device import Device
from npusim.machine.observer import Observer, hooks_of


class Scheduler:
    def __init__(self, device: Device, observers: Sequence[Observer] = ()) -> None:
        self._device = device
        self._hooks = hooks_of((*observers, *device.options.observers))
        #: A core whose block has ended. The next block takes it over, with all that it has decoded.
        self._idle: Core | None = None

    def run(self, kernel: Callable[[], object], site: Site | None) -> None:
        """Run `kernel` on every core, then judge the outputs. `site` is where the kernel is defined."""
        device = self._device
        for start_launch in self._hooks.start_launch:
            start_launch(device)
        if device.partial:
            ending.note_skipped_cores(device, site)
        threads: list[greenlet] = []
        try:
            while device.others_can_run:
                while (
                    device.unstarted
                ):  # a thread comes back only when its block has to wait, or all have run
                    threads.append(greenlet(self._run_blocks))
                    threads[-1].switch(kernel)
                while device.ready:
                    device.ready.popleft().switch()
                device.end_epoch()
            ending.judge_outputs(device, site)
            while device.last_checks:
                device.last_checks.pop()()
        finally:
            device.unstarted.clear()
            for thread in threads:
                if thread:  # started and not finished: unwind it
                    with suppress(Exception):
                        thread.throw(StopCore)
            if self._idle:
                self._idle.close()
            for allocation in device.allocations:
                if allocation.role != "workspace":
                    allocation.poison_unwritten(int(device.options.poison), 0, allocation.size)
            for end_launch in self._hooks.end_launch:
                end_launch(device)

    def _run_blocks(self, kernel: Callable[[], object]) -> None:
        with np.errstate(all="ignore"):
            while self._device.unstarted:
                self._run_block(kernel, self._device.unstarted.popleft())

    def _run_block(self, kernel: Callable[[], object], index: int) -> None:
        device = self._device
        core, self._idle = self._idle or Core(device, self._hooks), None
        core.start(index)
        CORE.set(core)
        for start_core in self._hooks.start_core:
            start_core(core)
        try:
            kernel()
            core.cut_short = False
            ending.judge_leftovers(core)
        except StopCore:
            device.stopped.add(index)
            device.partial = True
            device.log.complete = False
        except KernelFault:
            raise
        except Exception as error:
            error.core = index  # type: ignore[attr-defined]
            note = f"in the kernel, on core {index} of {device.block_dim}"
            error.__notes__ = [*getattr(error, "__notes__", ()), note]
            raise
        finally:
            for end_core in self._hooks.end_core:
                end_core(core)
        device.epoch.collect(index, core.gm_histories)
        if device.options.caches and not self._idle:
            self._idle = core
        else:
            core.close()
