"""Instructions on a tensor and a scalar, lane by lane. Their forms are those of `binary`.

The scalar is first converted to the element type. On ascend950, Adds, Subs, Muls, Divs, Maxs and Mins also
take it before the tensor, or as the first element of another tensor; `config` then says which of the two holds it.
"""

from functools import cached_property
from typing import Any

import numpy as np

from npusim.ascendc.decode.lanes import Extent
from npusim.ascendc.decode.lanewise import Lanewise, Unary, issue
from npusim.ascendc.types.tensors import LocalTensor
from npusim.ascendc.vector.bitwise import logic
from npusim.ascendc.vector.flexible import BinaryConfig, tensor_and_scalar
from npusim.machine.context import current_core

Config = BinaryConfig | None


class _ScalarSecond(Lanewise):
    """The engine passes scalars last, but Axpy's value function takes (src, scalar, dst)."""

    def functions(self, *arguments: Any) -> Any:
        def reordered(function: Any) -> Any:
            return function and (lambda src, old, scalar, out: function(src, scalar, old, out))

        return tuple(map(reordered, super().functions(*arguments)))


class _ScalarFirst(Lanewise):
    """scalar op src."""

    def functions(self, *arguments: Any) -> Any:
        def swapped(function: Any) -> Any:
            return function and (lambda src, scalar, out: function(np.full_like(src, scalar), src, out))

        return tuple(map(swapped, super().functions(*arguments)))


class _Flexible(Lanewise):
    @cached_property
    def scalar_first(self) -> Lanewise:
        return _ScalarFirst(self.name, self.operation, flow=self.flow)

    def arranged(self, first: Any, second: Any, config: Config) -> tuple[Lanewise, LocalTensor, Any]:
        """The instruction, its tensor and its scalar, in whichever way the call gives them."""
        if type(second) is not LocalTensor:
            return self, first, second
        tensor, scalar, swapped = tensor_and_scalar(current_core(), self.name, first, second, config)
        return self.scalar_first if swapped else self, tensor, scalar


_Adds = _Flexible("Adds", "Add")
_Subs = _Flexible("Subs", "Sub")
_Muls = _Flexible("Muls", "Mul")
_Divs = _Flexible("Divs", "Div")
_Maxs = _Flexible("Maxs", "Max")
_Mins = _Flexible("Mins", "Min")
_Ands = _Flexible("Ands", "And", flow=logic(settles=0))
_Ors = _Flexible("Ors", "Or", flow=logic(settles=1))
_LeakyRelu = Lanewise("LeakyRelu")
_Axpy = _ScalarSecond("Axpy", reads_dst=True, widens=True)


# fmt: off
def Adds(
    dst: LocalTensor, src: Any, scalarValue: Any, count: Extent = None, repeatTime: int | None = None,
    repeatParams: Unary = None, *, mask: Extent = None, isSetMask: bool = True, config: Config = None,
) -> None:
    """dst = src + scalarValue"""
    op, src, scalarValue = _Adds.arranged(src, scalarValue, config)
    issue(op, dst, (src,), (scalarValue,), count, repeatTime, repeatParams, mask, isSetMask)


def Subs(
    dst: LocalTensor, src: Any, scalarValue: Any, count: Extent = None, repeatTime: int | None = None,
    repeatParams: Unary = None, *, mask: Extent = None, isSetMask: bool = True, config: Config = None,
) -> None:
    """dst = src - scalarValue"""
    op, src, scalarValue = _Subs.arranged(src, scalarValue, config)
    issue(op, dst, (src,), (scalarValue,), count, repeatTime, repeatParams, mask, isSetMask)


def Muls(
    dst: LocalTensor, src: Any, scalarValue: Any, count: Extent = None, repeatTime: int | None = None,
    repeatParams: Unary = None, *, mask: Extent = None, isSetMask: bool = True, config: Config = None,
) -> None:
    """dst = src * scalarValue"""
    op, src, scalarValue = _Muls.arranged(src, scalarValue, config)
    issue(op, dst, (src,), (scalarValue,), count, repeatTime, repeatParams, mask, isSetMask)


def Divs(
    dst: LocalTensor, src: Any, scalarValue: Any, count: Extent = None, repeatTime: int | None = None,
    repeatParams: Unary = None, *, mask: Extent = None, isSetMask: bool = True, config: Config = None,
) -> None:
    """dst = src / scalarValue"""
    op, src, scalarValue = _Divs.arranged(src, scalarValue, config)
    issue(op, dst, (src,), (scalarValue,), count, repeatTime, repeatParams, mask, isSetMask)


def Maxs(
    dst: LocalTensor, src: Any, scalarValue: Any, count: Extent = None, repeatTime: int | None = None,
    repeatParams: Unary = None, *, mask: Extent = None, isSetMask: bool = True, config: Config = None,
) -> None:
    """dst = the larger of src and scalarValue"""
    op, src, scalarValue = _Maxs.arranged(src, scalarValue, config)
    issue(op, dst, (src,), (scalarValue,), count, repeatTime, repeatParams, mask, isSetMask)


def Mins(
    dst: LocalTensor, src: Any, scalarValue: Any, count: Extent = None, repeatTime: int | None = None,
    repeatParams: Unary = None, *, mask: Extent = None, isSetMask: bool = True, config: Config = None,
) -> None:
    """dst = the smaller of src and scalarValue"""
    op, src, scalarValue = _Mins.arranged(src, scalarValue, config)
    issue(op, dst, (src,), (scalarValue,), count, repeatTime, repeatParams, mask, isSetMask)


def Ands(
    dst: LocalTensor, src0: Any, src1: Any, count: Extent = None, repeatTime: int | None = None,
    repeatParams: Unary = None, *, mask: Extent = None, isSetMask: bool = True, config: Config = None,
) -> None:
    """dst = src0 & src1, of which one is a scalar"""
    op, src0, src1 = _Ands.arranged(src0, src1, config)
    issue(op, dst, (src0,), (src1,), count, repeatTime, repeatParams, mask, isSetMask)


def Ors(
    dst: LocalTensor, src0: Any, src1: Any, count: Extent = None, repeatTime: int | None = None,
    repeatParams: Unary = None, *, mask: Extent = None, isSetMask: bool = True, config: Config = None,
) -> None:
    """dst = src0 | src1, of which one is a scalar"""
    op, src0, src1 = _Ors.arranged(src0, src1, config)
    issue(op, dst, (src0,), (src1,), count, repeatTime, repeatParams, mask, isSetMask)


def LeakyRelu(
    dst: LocalTensor, src: LocalTensor, scalarValue: Any, count: Extent = None, repeatTime: int | None = None,
    repeatParams: Unary = None, *, mask: Extent = None, isSetMask: bool = True,
) -> None:
    """dst = src where it is positive, else src * scalarValue"""
    issue(_LeakyRelu, dst, (src,), (scalarValue,), count, repeatTime, repeatParams, mask, isSetMask)


def Axpy(
    dst: LocalTensor, src: LocalTensor, scalarValue: Any, count: Extent = None, repeatTime: int | None = None,
    repeatParams: Unary = None, *, mask: Extent = None, isSetMask: bool = True,
) -> None:
    """dst = src * scalarValue + dst. The chip decides whether the product is rounded first."""
    issue(_Axpy, dst, (src,), (scalarValue,), count, repeatTime, repeatParams, mask, isSetMask)
# fmt: on
