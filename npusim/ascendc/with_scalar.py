"""Instructions on a tensor and a scalar, lane by lane. Their forms are those of `binary`.

The scalar is first converted to the element type.
"""

from typing import Any

from npusim.ascendc.engine import Lanewise, Unary, issue
from npusim.ascendc.lanes import Extent
from npusim.ascendc.tensors import LocalTensor


class _ScalarSecond(Lanewise):
    """The engine passes scalars last, but Axpy's value function takes (src, scalar, dst)."""

    def functions(self, *arguments: Any) -> Any:
        def reordered(function: Any) -> Any:
            return function and (lambda src, old, scalar, out: function(src, scalar, old, out))

        return tuple(map(reordered, super().functions(*arguments)))


_Adds = Lanewise("Adds", "Add")
_Subs = Lanewise("Subs", "Sub")
_Muls = Lanewise("Muls", "Mul")
_Divs = Lanewise("Divs", "Div")
_Maxs = Lanewise("Maxs", "Max")
_Mins = Lanewise("Mins", "Min")
_LeakyRelu = Lanewise("LeakyRelu")
_Axpy = _ScalarSecond("Axpy", reads_dst=True, widens=True)


# fmt: off
def Adds(
    dst: LocalTensor, src: LocalTensor, scalarValue: Any, count: Extent = None, repeatTime: int | None = None,
    repeatParams: Unary = None, *, mask: Extent = None, isSetMask: bool = True,
) -> None:
    """dst = src + scalarValue"""
    issue(_Adds, dst, (src,), (scalarValue,), count, repeatTime, repeatParams, mask, isSetMask)


def Subs(
    dst: LocalTensor, src: LocalTensor, scalarValue: Any, count: Extent = None, repeatTime: int | None = None,
    repeatParams: Unary = None, *, mask: Extent = None, isSetMask: bool = True,
) -> None:
    """dst = src - scalarValue"""
    issue(_Subs, dst, (src,), (scalarValue,), count, repeatTime, repeatParams, mask, isSetMask)


def Muls(
    dst: LocalTensor, src: LocalTensor, scalarValue: Any, count: Extent = None, repeatTime: int | None = None,
    repeatParams: Unary = None, *, mask: Extent = None, isSetMask: bool = True,
) -> None:
    """dst = src * scalarValue"""
    issue(_Muls, dst, (src,), (scalarValue,), count, repeatTime, repeatParams, mask, isSetMask)


def Divs(
    dst: LocalTensor, src: LocalTensor, scalarValue: Any, count: Extent = None, repeatTime: int | None = None,
    repeatParams: Unary = None, *, mask: Extent = None, isSetMask: bool = True,
) -> None:
    """dst = src / scalarValue"""
    issue(_Divs, dst, (src,), (scalarValue,), count, repeatTime, repeatParams, mask, isSetMask)


def Maxs(
    dst: LocalTensor, src: LocalTensor, scalarValue: Any, count: Extent = None, repeatTime: int | None = None,
    repeatParams: Unary = None, *, mask: Extent = None, isSetMask: bool = True,
) -> None:
    """dst = the larger of src and scalarValue"""
    issue(_Maxs, dst, (src,), (scalarValue,), count, repeatTime, repeatParams, mask, isSetMask)


def Mins(
    dst: LocalTensor, src: LocalTensor, scalarValue: Any, count: Extent = None, repeatTime: int | None = None,
    repeatParams: Unary = None, *, mask: Extent = None, isSetMask: bool = True,
) -> None:
    """dst = the smaller of src and scalarValue"""
    issue(_Mins, dst, (src,), (scalarValue,), count, repeatTime, repeatParams, mask, isSetMask)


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
