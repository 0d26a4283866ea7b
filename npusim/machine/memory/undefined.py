"""How undefined bits flow through an instruction. Computing on them is silent; only their use is a fault."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, Protocol

import numpy as np

from npusim.findings.sites import Site
from npusim.machine.memory.operand import Operand, Origin
from npusim.machine.memory.unknown import Unknown
from npusim.numerics.dtypes import UNSIGNED

#: `flow(taints, values, results)` fills `results`, which start as zeros, with the undefined bits of each
#: destination. `taints` and `values` have an entry per source, then per scalar; `values` is None in a dry
#: run. A flow is only called when something is undefined.
Flow = Callable[[list[np.ndarray], list[Any] | None, list[np.ndarray]], None]


class Flowing(Protocol):
    """An instruction, as far as undefined bits are concerned."""

    name: str
    reads: list[Operand]
    writes: list[Operand]
    clobbers: list[Operand]
    flow: Flow


def mark(result: np.ndarray, undefined: np.ndarray | bool) -> None:
    """Set every bit of the elements of `result` where `undefined` is true."""
    result[...] = np.where(undefined, ~result.dtype.type(0), result)


def lanewise(taints: list[np.ndarray], values: list[Any] | None, results: list[np.ndarray]) -> None:
    """An element is undefined if the same lane of any source is."""
    for bits in taints:
        mark(results[0], bits != 0)


def all_to_all(taints: list[np.ndarray], values: list[Any] | None, results: list[np.ndarray]) -> None:
    """Every result depends on every source."""
    for result in results:
        mark(result, True)


def moved(move: Callable[..., Any]) -> Flow:
    """The bits go wherever `move` puts the data."""

    def flow(taints: list[np.ndarray], values: list[Any] | None, results: list[np.ndarray]) -> None:
        move(*taints, *results)

    return flow


def propagate(instruction: Flowing, scalars: Sequence[Any], site: Site, dry: bool) -> None:
    """Give the destinations their undefined bits, before the values change."""
    causes = _causes(instruction, scalars, site)
    if not causes:
        for operand in instruction.writes:
            operand.define()
    if not causes or not instruction.writes:
        return
    taints = [operand.taint() for operand in instruction.reads] + [_scalar_taint(s) for s in scalars]
    values = (
        None if dry else [*(operand.load() for operand in instruction.reads), *map(Unknown.peek, scalars)]
    )
    results = _flow(instruction, taints, values)
    shares = []
    for source, origin, bits in causes if len(causes) > 1 else ():
        alone = [bits if i == source else np.zeros_like(taint) for i, taint in enumerate(taints)]
        shares.append((origin, _flow(instruction, alone, values)))
        if all(map(np.array_equal, shares[-1][1], results)):  # this one explains everything
            causes, shares = [(source, origin, bits)], []
            break
    for i, operand in enumerate(instruction.writes):
        operand.set_taint(results[i], causes[0][1])
        for origin, share in reversed(shares):
            if share[i].any():
                operand.blame(share[i], origin)


def clobber(instruction: Flowing, site: Site) -> None:
    """Make the instruction's scratch undefined."""
    origin = Origin(f"scratch space that {instruction.name} overwrote", site)
    for operand in instruction.clobbers:
        operand.undefine(origin)


def _causes(instruction: Flowing, scalars: Sequence[Any], site: Site) -> list[tuple[int, Origin, np.ndarray]]:
    """For each origin of what it reads: the source's number, that origin, and the undefined bits due to it."""
    causes = []
    for source, operand in enumerate(instruction.reads):
        if not operand.is_defined():
            causes += [(source, *cause) for cause in operand.causes(instruction.name, site)]
    for source, scalar in enumerate(scalars, len(instruction.reads)):
        if isinstance(scalar, Unknown) and scalar.origin:
            causes.append((source, scalar.origin, _scalar_taint(scalar)))
    return causes


def _flow(instruction: Flowing, taints: list[np.ndarray], values: list[Any] | None) -> list[np.ndarray]:
    results = [np.zeros(operand.shape, UNSIGNED[operand.dtype.itemsize]) for operand in instruction.writes]
    instruction.flow(taints, values, results)
    return results


def _scalar_taint(scalar: Any) -> np.ndarray:
    """All ones or all zeros, in the scalar's shape. Assigning -1 fills an unsigned element of any size."""
    undefined = isinstance(scalar, Unknown) and scalar.origin is not None
    return np.full(np.shape(Unknown.peek(scalar)), -1 if undefined else 0, np.int8)
