"""One launch on one chip: runs the cores one after another, and lets them meet at SyncAll."""

from __future__ import annotations

import dataclasses
from collections import deque
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from typing import Any

import numpy as np
from greenlet import getcurrent, greenlet

from npusim.chips.soc import Soc
from npusim.findings.log import KernelFault, Log, StopCore
from npusim.findings.sites import Site
from npusim.machine import ending
from npusim.machine.context import CORE
from npusim.machine.core import Core
from npusim.machine.memory.gm import Allocation
from npusim.machine.memory.operand import Origin
from npusim.machine.observer import Observer
from npusim.machine.options import Options
from npusim.machine.ordering.epochs import Epoch


@dataclasses.dataclass
class _Waiter:
    thread: greenlet
    core: Core
    site: Site
    expected: int


class Device:
    def __init__(
        self,
        soc: Soc,
        options: Options,
        log: Log,
        allocations: Sequence[Allocation],
        block_dim: int,
        *,
        dry: bool = False,
        auto_sync: bool = True,
        tiling_key: int = 0,
        observers: Sequence[Observer] = (),
    ) -> None:
        self.soc = soc
        self.rules = dataclasses.replace(soc.rules, saturate=True) if options.saturate else soc.rules
        self.options = options
        self.log = log
        self.allocations = allocations
        self.block_dim = block_dim
        self.dry = dry
        self.auto_sync = auto_sync
        self.tiling_key = tiling_key
        self.observers = (*observers, *options.observers)
        self.epoch = Epoch(log, dry)
        self.cores = options.cores_in_order(block_dim) if block_dim else []
        #: True once a core was left out or cut short: what is missing from an output then proves nothing.
        self.partial = len(self.cores) < block_dim
        #: Worked out on one core and valid on all, such as the names of buffers.
        self.shared: dict[Any, Any] = {}
        self._idle: Core | None = None
        self._unstarted = deque(self.cores)
        self._ready: deque[greenlet] = deque()
        self._waiting: list[_Waiter] = []
        self._stopped: set[int] = set()
        self._undefined_uses: list[tuple[Origin, Callable[[], object]]] = []

    def run(self, kernel: Callable[[], object], site: Site | None) -> None:
        """Run `kernel` on every core, then judge the outputs. `site` is the kernel's `def` line."""
        for observer in self.observers:
            observer.start_launch(self)
        if self.partial:
            ending.note_skipped_cores(self, site)
        threads: list[greenlet] = []
        try:
            while self._unstarted or self._ready:
                while self._unstarted:  # a thread comes back only when its block has to wait, or all have run
                    threads.append(greenlet(self._run_blocks))
                    threads[-1].switch(kernel)
                while self._ready:
                    self._ready.popleft().switch()
                self._end_epoch()
            ending.judge_outputs(self, site)
        finally:
            self._unstarted.clear()
            for thread in threads:
                if thread:  # started and not finished: unwind it
                    with suppress(Exception):
                        thread.throw(StopCore)
            if self._idle:
                self._idle.retire()
                self._idle = None
            for allocation in self.allocations:
                if allocation.role != "workspace":
                    allocation.poison_unwritten(int(self.options.poison), 0, allocation.size)
            for observer in self.observers:
                observer.end_launch(self)

    def sync_all(self, core: Core, expected: int) -> None:
        """Hold `core` until `expected` cores have come."""
        for observer in self.observers:
            observer.sync_all(core)
        self.epoch.collect(core)
        self._waiting.append(_Waiter(getcurrent(), core, core.site(), expected))
        getcurrent().parent.switch()

    def give_way(self, core: Core) -> None:
        """Let the other cores run, if any can, before this one goes on."""
        if self._unstarted or self._ready:
            self.epoch.claim(core)
            self._ready.append(getcurrent())
            getcurrent().parent.switch()

    def report_undefined_use(self, core: Core, message: str, origin: Origin) -> None:
        """Report it now, unless a race between cores may be the cause: that is known at the epoch's end."""
        report = partial(
            self.log.report, "uninitialized", message, core.site(), core.index, other=origin.site
        )
        if origin.allocation and self.block_dim > 1:
            self._undefined_uses.append((origin, report))
            if self.log.raising and "uninitialized" not in (*dict(core.waivers), *self.options.allow):
                core.stop()
        else:
            report()

    def _run_blocks(self, kernel: Callable[[], object]) -> None:
        while self._unstarted:
            self._run_core(kernel, self._unstarted.popleft())

    def _run_core(self, kernel: Callable[[], object], index: int) -> None:
        core, self._idle = self._idle or Core(self), None
        core.start(index)
        CORE.set(core)
        for observer in self.observers:
            observer.start_core(core)
        try:
            with np.errstate(all="ignore"):
                kernel()
            core.cut_short = False
            ending.judge_leftovers(core)
        except StopCore:
            self._stopped.add(index)
            self.partial = True
            self.log.complete = False
        except KernelFault:
            raise
        except Exception as error:
            error.core = index  # type: ignore[attr-defined]
            error.__notes__ = [
                *getattr(error, "__notes__", ()),
                f"in the kernel, on core {index} of {self.block_dim}",
            ]
            raise
        finally:
            for observer in self.observers:
                observer.end_core(core)
        self.epoch.collect(core)
        if core.reusable and not self._idle:
            self._idle = core
        else:
            core.retire()

    def _end_epoch(self) -> None:
        self.epoch.judge()
        uses, self._undefined_uses = self._undefined_uses, []
        for origin, report in uses:
            if origin.allocation not in self.epoch.raced:
                report()
        waiting, self._waiting = self._waiting, []
        if not waiting:
            return
        arrived = {waiter.core.index for waiter in waiting}
        missing = [index for index in self.cores if index < waiting[0].expected and index not in arrived]
        if not missing:
            for waiter in waiting:
                self.epoch.carry_over(waiter.core)
                self._ready.append(waiter.thread)
        elif missing := [index for index in missing if index not in self._stopped]:
            self.partial = True
            waiting[0].core.report(
                "deadlock",
                f"{len(waiting)} of {self.block_dim} cores wait at SyncAll for core "
                f"{', '.join(map(str, sorted(missing)[:8]))}{'...' if len(missing) > 8 else ''}, "
                "which ended without it\n"
                "every launched core must call SyncAll the same number of times, even one with no work",
                site=waiting[0].site,
            )
