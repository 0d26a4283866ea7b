"""How undefined bits flow through an instruction. Computing on them is silent; only their use is a fault."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from npusim.machine.operand import Origin
from npusim.machine.sites import Site
from npusim.machine.unknown import Unknown
from npusim.numerics.dtypes import UNSIGNED

if TYPE_CHECKING:
    from npusim.machine.instruction import Instruction

#: `flow(taints, values, results)` fills `results`, which start as zeros, with the undefined bits of each
#: destination. `taints` and `values` have an entry per source, then per scalar; `values` is None in a dry
#: run. A flow is only called when something is undefined.
Flow = Callable[[list[np.ndarray], list[Any] | None, list[np.ndarray]], None]


def mark(result: np.ndarray, undefined: np.ndarray | bool) -> None:
    """Set every bit of the elements of `result` where `undefined` is true."""
    result[...] = np.where(undefined, ~result.dtype.type(0), result)


def lanewise(taints: list[np.ndarray], values: list[Any] | None, results: list[np.ndarray]) -> None:
    """An element is undefined if the same lane of any source is."""
    for bits in taints:
        mark(results[0], bits != 0)


def whole(taints: list[np.ndarray], values: list[Any] | None, results: list[np.ndarray]) -> None:
    """Every result depends on every source."""
    for result in results:
        mark(result, True)


def moved(move: Callable[..., Any]) -> Flow:
    """The bits go wherever `move` puts the data."""

    def flow(taints: list[np.ndarray], values: list[Any] | None, results: list[np.ndarray]) -> None:
        move(*taints, *results)

    return flow


def propagate(instruction: Instruction, scalars: Sequence[Any], site: Site, dry: bool) -> bool:
    """Give the destinations their undefined bits, before the values change. True if none arose."""
    origin = _first_origin(instruction, scalars, site)
    if origin is None:
        for operand in instruction.writes:
            operand.define()
        return True
    taints = [operand.taint() for operand in instruction.reads] + [_scalar_taint(s) for s in scalars]
    values = (
        None if dry else [*(operand.load() for operand in instruction.reads), *map(Unknown.peek, scalars)]
    )
    results = [np.zeros(operand.shape, UNSIGNED[operand.dtype.itemsize]) for operand in instruction.writes]
    if results:
        instruction.flow(taints, values, results)
    for operand, bits in zip(instruction.writes, results, strict=True):
        operand.set_taint(bits, origin)
    return False


def clobber(instruction: Instruction, site: Site) -> None:
    """Make the instruction's scratch undefined."""
    origin = Origin(f"scratch space that {instruction.name} overwrote", site)
    for operand in instruction.clobbers:
        operand.undefine(origin)


def _first_origin(instruction: Instruction, scalars: Sequence[Any], site: Site) -> Origin | None:
    for operand in instruction.reads:
        if not operand.is_defined():
            return operand.origin(instruction.name, site)
    for scalar in scalars:
        if isinstance(scalar, Unknown) and scalar.origin:
            return scalar.origin
    return None


def _scalar_taint(scalar: Any) -> np.ndarray:
    """All ones or all zeros, in the scalar's shape. Assigning -1 fills an unsigned element of any size."""
    undefined = isinstance(scalar, Unknown) and scalar.origin is not None
    return np.full(np.shape(Unknown.peek(scalar)), -1 if undefined else 0, np.int8)
