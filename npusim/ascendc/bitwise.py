"""Instructions on bits. Their forms are those of `binary`, and undefinedness is tracked per bit."""

from typing import Any

import numpy as np

from npusim.ascendc.engine import Binary, Lanewise, Unary, issue
from npusim.ascendc.lanes import Extent
from npusim.ascendc.tensors import LocalTensor, local
from npusim.machine import taint
from npusim.machine.context import current_core
from npusim.numerics.dtypes import bits_of


def _logic(settles: int) -> taint.Flow:
    """A result bit is undefined if either source's is, unless the other is a defined bit that settles it."""

    def flow(taints: list[np.ndarray], values: list[Any] | None, results: list[np.ndarray]) -> None:
        first, second = taints
        results[0][...] = first & second  # a dry run cannot tell more, and must not raise a false alarm
        if values:
            open_first, open_second = (~bits_of(value) if settles else bits_of(value) for value in values)
            results[0] |= first & open_second | second & open_first

    return flow


def _as_counted(tensors: tuple[LocalTensor, ...], repeatTime: int | None) -> tuple[LocalTensor, ...]:
    """Some chips take 32-bit types in the count form, but count 16-bit lanes."""
    if (
        repeatTime is None
        and current_core().soc.bitwise_counts_16_bit
        and local(tensors[0], "dst").dtype in (np.int32, np.uint32)
    ):
        return tuple(tensor.ReinterpretCast(np.int16) for tensor in tensors)
    return tensors


_And = Lanewise("And", flow=_logic(settles=0))
_Or = Lanewise("Or", flow=_logic(settles=1))
_Not = Lanewise("Not", flow=taint.moved(lambda bits, out: np.copyto(out, bits)))
_ShiftLeft = Lanewise("ShiftLeft")
_ShiftRight = Lanewise("ShiftRight")


# fmt: off
def And(
    dst: LocalTensor, src0: LocalTensor, src1: LocalTensor, count: Extent = None, repeatTime: int | None = None,
    repeatParams: Binary = None, *, mask: Extent = None, isSetMask: bool = True,
) -> None:
    """dst = src0 & src1"""
    dst, src0, src1 = _as_counted((dst, src0, src1), repeatTime)
    issue(_And, dst, (src0, src1), (), count, repeatTime, repeatParams, mask, isSetMask)


def Or(
    dst: LocalTensor, src0: LocalTensor, src1: LocalTensor, count: Extent = None, repeatTime: int | None = None,
    repeatParams: Binary = None, *, mask: Extent = None, isSetMask: bool = True,
) -> None:
    """dst = src0 | src1"""
    dst, src0, src1 = _as_counted((dst, src0, src1), repeatTime)
    issue(_Or, dst, (src0, src1), (), count, repeatTime, repeatParams, mask, isSetMask)


def Not(
    dst: LocalTensor, src: LocalTensor, count: Extent = None, repeatTime: int | None = None,
    repeatParams: Unary = None, *, mask: Extent = None, isSetMask: bool = True,
) -> None:
    """dst = ~src"""
    issue(_Not, dst, (src,), (), count, repeatTime, repeatParams, mask, isSetMask)


def ShiftLeft(
    dst: LocalTensor, src: LocalTensor, scalarValue: Any, count: Extent = None, repeatTime: int | None = None,
    repeatParams: Unary = None, *, mask: Extent = None, isSetMask: bool = True,
) -> None:
    """dst = src << scalarValue. A signed type keeps its sign bit."""
    issue(_ShiftLeft, dst, (src,), (scalarValue,), count, repeatTime, repeatParams, mask, isSetMask)


def ShiftRight(
    dst: LocalTensor, src: LocalTensor, scalarValue: Any, count: Extent = None, repeatTime: int | None = None,
    repeatParams: Unary = None, *, mask: Extent = None, isSetMask: bool = True,
) -> None:
    """dst = src >> scalarValue: arithmetic for a signed type, logical for an unsigned one."""
    issue(_ShiftRight, dst, (src,), (scalarValue,), count, repeatTime, repeatParams, mask, isSetMask)
# fmt: on
