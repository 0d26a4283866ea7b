"""What `launch` and an Operator share: settling the options, and running a kernel on a device."""

import dataclasses
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Any

from npusim.ascendc.missing import explain_misspelling
from npusim.ascendc.types.tensors import GlobalTensor
from npusim.errors import InputError
from npusim.findings.log import KernelFault, Log
from npusim.findings.sites import Site
from npusim.host.recorders import recorders
from npusim.host.run import Run
from npusim.machine.device import Device
from npusim.machine.memory.gm import Allocation
from npusim.machine.options import Options
from npusim.machine.scheduler import Scheduler

MOST_BLOCKS = 65535


class KernelCall(partial):
    """A kernel with its arguments. Each block gets its own tensor handles, as C++ passes pointers by value."""

    def __call__(self, /, *_: Any, **__: Any) -> Any:
        return self.func(*[a[0] if type(a) is GlobalTensor else a for a in self.args], **self.keywords)


def options_from(base: Any, keywords: Mapping[str, Any]) -> Options:
    """`base` (the argument `options`), with the options given as keywords on top."""
    if base is not None and not isinstance(base, Options):
        raise InputError(f"options must be an npusim.Options, not {base!r}")
    return dataclasses.replace(base, **keywords) if base else Options(**keywords)


@contextmanager
def logging_to(run: Run) -> Iterator[Log]:
    """A log whose findings are the run's. A fault that it raises carries the run so far."""
    log = Log(tuple(run.options.allow), raising=run.options.on_fault == "raise")
    log.findings = run.findings
    try:
        yield log
    except KernelFault as fault:
        fault.run, log.complete = run, False
        raise
    finally:
        run.complete &= log.complete


def simulate(
    run: Run,
    log: Log,
    kernel: Callable[[], object],
    site: Site | None,
    allocations: Sequence[Allocation],
    auto_sync: bool,
) -> None:
    """Launch `kernel` as `run.tiling` says. A front end that needs observers sets them on it, as `observers`."""
    tiling, options = run.tiling, run.options
    assert tiling is not None
    all_empty = not any(
        allocation.size for allocation in allocations if allocation.role in ("output", "argument")
    )
    if not (0 if all_empty else 1) <= tiling.block_dim <= MOST_BLOCKS:
        advice = "an empty input still needs one core when there is output to write"
        message = f"block_dim = {tiling.block_dim} cannot be launched: it must be 1 to {MOST_BLOCKS}"
        log.complete = False
        for allocation in allocations:
            allocation.poison_unwritten(int(options.poison), 0, allocation.size)
        log.report("out-of-range", f"{message}\n{advice}" if tiling.block_dim == 0 else message, tiling.site)
        return
    with recorders(run) as observers, _explaining_misspellings():
        device = Device(
            run.soc,
            options,
            log,
            allocations,
            tiling.block_dim,
            dry=run.dry,
            auto_sync=auto_sync if options.auto_sync is None else options.auto_sync,
            tiling_key=tiling.key,
        )
        Scheduler(device, [*observers, *getattr(kernel, "observers", ())]).run(kernel, site)


@contextmanager
def _explaining_misspellings() -> Iterator[None]:
    try:
        yield
    except AttributeError as error:
        explain_misspelling(error)
        raise
