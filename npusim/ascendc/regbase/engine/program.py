"""A trace made ready to run, and the one instruction on pipe V that stands for it."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np

from npusim.ascendc.regbase.engine.audit import Audit, audit
from npusim.ascendc.regbase.engine.costs import cost_of
from npusim.ascendc.regbase.engine.interpreter import Interpreter
from npusim.ascendc.regbase.engine.lanes import WIDTH
from npusim.ascendc.regbase.engine.schedule import batched, in_order
from npusim.ascendc.regbase.engine.showing import inner_steps
from npusim.ascendc.regbase.engine.state import State
from npusim.ascendc.regbase.engine.taint import origin_of, track
from npusim.ascendc.regbase.engine.trace import Batch, Trace
from npusim.findings.log import SEVERITY
from npusim.findings.sites import Site
from npusim.machine.composite import Composite, InnerStep
from npusim.machine.core import Core
from npusim.machine.memory.buffers import Buffer
from npusim.machine.memory.local import LocalMemory, UbOperand
from npusim.machine.memory.unknown import explain
from npusim.machine.ordering.pipes import V
from npusim.numerics.dtypes import U8


class Program:
    """Values come first, then the audit, which needs the masks and indices. Taint is followed only if there is any."""

    def __init__(self, core: Core, name: str, trace: Trace) -> None:
        self.name, self.trace, self.cost = name, trace, cost_of(trace)
        fast = core.options.caches
        self.state = State(
            np.zeros((len(trace.fixed), WIDTH), U8), core.ub.undefined, core.poison, core.dry, fast
        )
        for constant, row in trace.constants.items():
            self.state.values[row] = np.frombuffer(constant.data, U8)
        self._use(batched(trace) if fast else None)
        #: The instruction, if it is the same for every run.
        self._settled: VectorFunction | None = None

    def _use(self, batches: list[Batch] | None) -> None:
        self._reordered = batches is not None
        self.batches = []
        for batch in in_order(self.trace) if batches is None else batches:
            if batch.is_fixed:
                batch.operation.compute(batch, self.state)
            else:
                self.batches.append(batch)

    def compute(self, data: np.ndarray) -> None:
        state = self.state
        state.data = data
        for batch in self.batches:
            batch.operation.compute(batch, state)

    def issue(self, core: Core, site: Site) -> None:
        """Run it as one instruction at `site`, and report what its steps did wrong."""
        instruction = self._settled or self._rehearse(core)
        core.call(site, core.execute, instruction)
        if instruction.audit.fixed:  # not before it has run: until then it holds this block's UB
            self._settled = instruction
        if instruction.audit.problems or self.state.undefined_uses:
            self._report(core, instruction.audit)

    def _rehearse(self, core: Core) -> VectorFunction:
        """Run it on a copy of UB, since the core must know what an instruction touches before that changes."""
        data = None if core.ub.data is None else core.ub.data.copy()
        if data is not None:
            self.compute(data)
        found = audit(self.trace, self.batches, self.state)
        if found.escaped and self._reordered:
            self._use(None)
            return self._rehearse(core)
        return VectorFunction(core, self, found, data)

    def _report(self, core: Core, found: Audit) -> None:
        uses, self.state.undefined_uses = sorted(self.state.undefined_uses, key=lambda use: use[0]), []
        for number, site, taint in {
            site: (number, site, taint) for number, site, taint in uses[::-1]
        }.values():
            origin = origin_of(taint, self.trace, core.ub)
            message = (
                f"an undefined lane is used as an index by {self.trace.steps[number].operation.name}\n"
                f"{explain(origin)}\nwrite that lane first, or mask it off"
            )
            core.call(site, core.report_undefined_use, message, origin)
        for problem in sorted(found.problems, key=lambda problem: problem.number):
            core.report(problem.kind, problem.message, site=problem.site, other=problem.other)


class VectorFunction(Composite):
    """Its operands are the bytes of each buffer that matter to it."""

    __slots__ = ("_poison", "_rehearsed", "_ub", "audit", "fault", "faulty", "program")

    def __init__(self, core: Core, program: Program, found: Audit, rehearsed: np.ndarray | None) -> None:
        reads, writes = (list(_operands(core, program, touched)) for touched in (found.reads, found.writes))
        super().__init__(program.name, V, reads, writes, program.compute, program.cost)
        self.program, self.audit, self._rehearsed = program, found, rehearsed
        self._ub, self._poison = core.ub, core.poison
        self.fault = min((p.number for p in found.problems if SEVERITY[p.kind] == "error"), default=None)
        self.faulty = self.fault is not None

    def run(self, ub: LocalMemory, scalars: tuple[Any, ...], site: Site) -> None:
        program = self.program
        if ub.data is not None and self._rehearsed is not None:
            ub.data[:], self._rehearsed = self._rehearsed, None
        elif ub.data is not None:
            program.compute(ub.data)
        clean = (
            program.state.fast
            and not self.audit.tainted
            and (self.clean_at == ub.version or self._define_all(ub))
        )
        if not clean:
            track(program.trace, program.batches, program.state, ub, self.audit.escaped)

    def inner_steps(self, most: int) -> list[InnerStep]:
        return inner_steps(
            Interpreter(self.program.trace, self._ub, self._poison, finished=True), most, self.fault
        )


def _operands(core: Core, program: Program, touched: dict[Buffer, np.ndarray]) -> Iterator[UbOperand]:
    for buffer, dtype in program.trace.buffers.items():
        chosen = touched.get(buffer)
        if chosen is None or not chosen.any():
            continue
        size = dtype.itemsize
        if dtype.names or buffer.size % size or (chosen.reshape(-1, size) != chosen[::size, None]).any():
            dtype, size = U8, 1
        elements = np.flatnonzero(chosen[::size])
        first, count = int(elements[0]), len(elements)
        offsets = None if elements[-1] - first + 1 == count else elements - first
        yield UbOperand(
            core, program.name, buffer, buffer.address + first * size, dtype, count, offsets=offsets, align=1
        )
