"""The narrow waist: all that a core needs to know about any instruction."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from npusim.machine import taint
from npusim.machine.history import READ, WRITE
from npusim.machine.operand import Operand


class Cost(NamedTuple):
    """What the time model needs beyond the operands."""

    #: The vendor name of a basic vector operation, or "copy_in", "copy_out", "scalar" or "library".
    unit: str
    #: The widest element type involved.
    dtype: np.dtype | None = None
    #: Repeats of 256 bytes.
    repeats: int = 0
    #: For a library function: its basic operations, each with the number of times that it is issued.
    steps: tuple[tuple[Cost, int], ...] = ()


class Instruction:
    """A call, decoded: its pipe, what it reads and writes, its value function and its cost.

    `compute(*sources, *scalars, *destinations)` gets one array per operand. `flow` says how undefined
    bits pass through. `exact` is `compute` without rounding, for float64 arrays; it is None where the
    instruction does no float arithmetic. `moves` says that `compute` only rearranges elements, so it
    works on arrays of any type. `clobbers` are written with nothing of use, and become undefined.
    `staged` makes `compute` work on copies, for operands that overlap in part. `parts` are run one after
    another in place of `compute`, where a repeat reads what an earlier one wrote.
    """

    __slots__ = (
        *("accesses", "arrays", "clean_at", "clobbers", "compute", "cost", "exact"),
        *("flow", "moves", "name", "parts", "pipe", "reads", "staged", "writes"),
    )

    def __init__(
        self,
        name: str,
        pipe: int,
        reads: Sequence[Operand],
        writes: Sequence[Operand],
        compute: Callable[..., Any],
        cost: Cost,
        *,
        flow: taint.Flow = taint.lanewise,
        exact: Callable[..., Any] | None = None,
        moves: bool = False,
        clobbers: Sequence[Operand] = (),
        staged: bool = False,
        parts: Sequence[Instruction] = (),
        write_mode: str = WRITE,
    ) -> None:
        self.name = name
        self.pipe = pipe
        self.reads = reads
        self.writes = writes
        self.compute = compute
        self.cost = cost
        self.flow = taint.moved(compute) if moves else flow
        self.exact = exact
        self.moves = moves
        self.clobbers = clobbers
        self.staged = staged
        self.parts = parts
        #: The version of UB's undefined bytes at which every operand was last known to be defined.
        self.clean_at = -1
        # Writes come first: a write's check covers a read of the same bytes.
        self.accesses = [
            (operand, operand.history.track(pipe, write_mode)) for operand in (*writes, *clobbers)
        ]
        for operand in reads:
            if operand.history and operand not in writes:
                self.accesses.append((operand, operand.history.track(pipe, READ)))

    def evaluate(self, scalars: Sequence[Any]) -> Any:
        """Compute the values, whatever the layout of the operands."""
        sources = [operand.load().copy() if self.staged else operand.load() for operand in self.reads]
        results = [operand.load() for operand in self.writes]
        value = self.compute(*sources, *scalars, *results)
        for operand, result in zip(self.writes, results, strict=True):
            if result is not operand.view:
                operand.store(result)
        return value
