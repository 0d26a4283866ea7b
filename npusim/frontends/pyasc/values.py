"""Run-time values. A constant is an ordinary Python object; a `Number` computes as the compiled code does."""

from __future__ import annotations

import operator
import sys
from collections.abc import Callable
from typing import Any, Generic, TypeVar

import numpy as np

from npusim.ascendc.decode.arguments import as_int, element
from npusim.ascendc.types.integers import int32_t
from npusim.findings.sites import OURS
from npusim.frontends.pyasc.diagnostics import miscompiled, refused, surprising
from npusim.frontends.pyasc.dtypes import BIT, FLOAT32, INT32, DataType
from npusim.machine.context import CORE, report
from npusim.machine.memory.unknown import Unknown

T = TypeVar("T")
_Operator = Callable[[Any, Any], Any]

#: The hidden first parameter of a rewritten jit function.
SCOPE = "_pyasc_scope"

_DIVISIONS = (operator.truediv, operator.floordiv, operator.mod)
_SHIFTS = (operator.lshift, operator.rshift)


class ConstExpr(Generic[T]):
    """As an annotation, keeps an argument a Python constant. `ConstExpr(value)` is just the value."""

    def __new__(cls, value: Any) -> Any:
        return value

    @staticmethod
    def unwrap(value: T) -> T:
        return value


class RunTime:
    """The base of all that exists only while a kernel runs: numbers, tensors, queues, structs."""

    __slots__ = ()

    def lowered(self) -> Any:
        """What `npusim.ascendc` takes in its place."""
        return self

    def passed(self) -> Any:
        """What a jit function receives when it is given this."""
        return self

    def type_name(self) -> str:
        """Equal for two values that have one type in compiled code."""
        return type(self).__name__


def type_name(value: Any) -> str:
    return value.type_name() if isinstance(value, RunTime) else type(value).__name__


def lower(value: Any) -> Any:
    """An argument of a pyasc call, as an argument of the AscendC call."""
    if isinstance(value, RunTime):
        return value.lowered()
    if isinstance(value, DataType):
        return value.numpy
    return [lower(item) for item in value] if isinstance(value, list) else value


def scalar(value: Any, dtype: DataType) -> Any:
    """`lower`, for a number that becomes an element. The compiler rounds a float16 constant twice."""
    return np.float32(value) if isinstance(value, float) and dtype.name == "float16" else lower(value)


def _arithmetic(function: _Operator) -> tuple[_Operator, _Operator]:
    """`x op y` and `y op x`. The type of the first run-time operand is the type of both."""

    def forward(self: Number, other: Any) -> Any:
        if not isinstance(other, _NUMBERS):
            return NotImplemented
        return _compute(function, self.dtype, self.value, converted(other, self.dtype))

    def reflected(self: Number, other: Any) -> Any:
        if not isinstance(other, _NUMBERS):
            return NotImplemented
        return _compute(function, self.dtype, converted(other, self.dtype), self.value)

    return forward, reflected


def _comparison(function: _Operator) -> Any:
    def compare(self: Number, other: Any) -> Any:
        if not isinstance(other, _NUMBERS):
            return NotImplemented
        _require_signed(self.dtype)
        return Number(Unknown.apply(bool, function(self.value, converted(other, self.dtype))), BIT)

    return compare


class Number(RunTime):
    """A scalar of a fixed type. `value` is an int, a NumPy float, or an Unknown that holds one."""

    __slots__ = ("dtype", "value")
    __array_ufunc__ = None  # a NumPy scalar on the left leaves the operation to us

    def __init__(self, value: Any, dtype: DataType) -> None:
        self.value = value
        self.dtype = dtype

    def lowered(self) -> Any:
        return self.value

    def passed(self) -> Number:
        return Number(self.value, self.dtype)

    def type_name(self) -> str:
        return self.dtype.name

    def cast(self, dtype: DataType) -> Number:
        """C's cast: an integer wraps, and a float loses its fraction."""
        if dtype == self.dtype:
            return self
        _require_cast(self.dtype, dtype)
        return Number(_cast(self.value, dtype), dtype)

    def ceildiv(self, other: Any) -> Number:
        """`(self + other - 1) / other`, which rounds up only when both are positive."""
        return (self + other - 1) // other

    __add__, __radd__ = _arithmetic(operator.add)
    __sub__, __rsub__ = _arithmetic(operator.sub)
    __mul__, __rmul__ = _arithmetic(operator.mul)
    __truediv__, __rtruediv__ = __floordiv__, __rfloordiv__ = _arithmetic(operator.truediv)
    __mod__, __rmod__ = _arithmetic(operator.mod)
    __pow__, __rpow__ = _arithmetic(operator.pow)
    __and__, __rand__ = _arithmetic(operator.and_)
    __or__, __ror__ = _arithmetic(operator.or_)
    __xor__, __rxor__ = _arithmetic(operator.xor)
    __lshift__, __rlshift__ = _arithmetic(operator.lshift)
    __rshift__, __rrshift__ = _arithmetic(operator.rshift)
    __eq__, __ne__ = _comparison(operator.eq), _comparison(operator.ne)
    __lt__, __le__ = _comparison(operator.lt), _comparison(operator.le)
    __gt__, __ge__ = _comparison(operator.gt), _comparison(operator.ge)

    def __neg__(self) -> Number:
        if self.dtype.is_int():
            return self * -1
        refused("the negation of a run-time float", "multiply by -1.0")
        return Number(-self.value, self.dtype)

    def __pos__(self) -> Number:
        return self

    def __abs__(self) -> Number:
        return -self if (self < 0).value else self

    def __invert__(self) -> Number:
        refused("~ on a run-time value", "write x ^ -1")
        return Number(_cast(~self.value, self.dtype), self.dtype)

    def __bool__(self) -> bool:
        code = sys._getframe(1).f_code
        if CORE.get() and not OURS[code.co_filename] and SCOPE not in code.co_varnames:
            miscompiled(
                f"'{code.co_name}' branches on a run-time value, but is no jit function: "
                "pyasc runs it while compiling, and takes every such condition as true\nmark it with @asc.jit"
            )
        return bool(self.value)

    def __index__(self) -> int:
        _require_constant()
        return as_int(self.value, "an index")

    def __int__(self) -> int:
        _require_constant()
        return int(self.value)

    def __float__(self) -> float:
        _require_constant()
        return float(self.value)

    def __hash__(self) -> int:
        _require_constant()
        return hash(self.value)

    def __format__(self, spec: str) -> str:
        return format(self.value, spec)

    def __repr__(self) -> str:
        return str(self.value)


_NUMBERS = (Number, int, float, np.number)


def number(value: Any, dtype: DataType) -> Number:
    """A run-time value of type `dtype`."""
    return value.cast(dtype) if isinstance(value, Number) else Number(_cast(value, dtype), dtype)


def result(value: Any, dtype: DataType) -> Number:
    """What an AscendC call has returned, as a run-time value."""
    return Number(Unknown.apply(int, value) if dtype.is_int() else value, dtype)


def at_run_time(value: Any) -> Any:
    """What a constant becomes where the compiler needs a run-time value: a bit, an int32 or a float32."""
    if isinstance(value, RunTime):
        return value.passed()
    if isinstance(value, int | float):
        dtype = BIT if isinstance(value, bool) else INT32 if isinstance(value, int) else FLOAT32
        return Number(converted(value, dtype), dtype)
    refused(f"a {type(value).__name__} as a run-time value", "annotate such a parameter with asc.ConstExpr")
    return value


def converted(operand: Any, dtype: DataType) -> Any:
    """The value of an operand that is converted to `dtype` without the user asking. A loss is a finding."""
    value = operand
    if isinstance(operand, Number):
        if operand.dtype is dtype or operand.dtype == dtype:
            return operand.value
        _require_cast(operand.dtype, dtype)
        value = operand.value
    if isinstance(value, Unknown) or not dtype.is_int():
        return _cast(value, dtype)
    kept = int(dtype.ctype(value)) if dtype.ctype else bool(value)
    if kept != value and not (dtype.ctype and isinstance(value, int | np.integer)):
        surprising(
            f"{value} becomes {int(kept)}: pyasc converts it to {dtype}\n"
            "the first run-time operand decides the type of both; convert that one with .cast(dtype)"
        )
    return kept


def _cast(value: Any, dtype: DataType) -> Any:
    if dtype == BIT:
        return Unknown.apply(bool, value)
    value = element(scalar(value, dtype), dtype.numpy)
    return Unknown.apply(int, value) if dtype.ctype else value


def _compute(function: _Operator, dtype: DataType, a: Any, b: Any) -> Number:
    if not dtype.is_int():
        if function in (operator.mod, operator.pow):
            refused("% or ** on a run-time float")
        return Number(function(a, b), dtype)
    _require_signed(dtype)
    if type(a) is Unknown or type(b) is Unknown:
        return Number(_cast(function(a, b), dtype), dtype)
    if function is operator.pow:
        refused("** on a run-time value", "multiply, or shift")
    elif b == 0 and function in _DIVISIONS:
        report("out-of-range", f"{a} is divided by 0, for which the device has no defined result")
        return Number(0, dtype)
    ctype = dtype.ctype or int32_t
    exact = function(ctype(a), ctype(b))
    if dtype.ctype is None or function in _SHIFTS:
        return Number(_cast(int(exact), dtype), dtype)
    return Number(int(exact if type(exact) is ctype else ctype(exact)), dtype)


def _require_signed(dtype: DataType) -> None:
    if dtype.is_unsigned():
        refused(
            f"arithmetic or a comparison in {dtype}",
            "convert to a signed type first, as in x.cast(asc.int32)",
        )


def _require_cast(source: DataType, target: DataType) -> None:
    if source.is_int() != target.is_int() and source.bitwidth != target.bitwidth:
        advice = "between an integer and a float, cast at one width, and change the width in a second cast"
        refused(f"a conversion from {source} to {target}", advice)


def _require_constant() -> None:
    if not OURS[sys._getframe(2).f_code.co_filename]:
        refused(
            "a run-time value where Python needs its own number",
            "convert with .cast(dtype), and index an asc.array instead of a list",
        )
