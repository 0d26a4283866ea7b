"""The scalar that stands for undefined bytes, and for every value in a dry run."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from npusim.findings.reporter import running
from npusim.findings.sites import show
from npusim.machine.memory.allocations import Origin


def _forward(function: Callable[..., Any]) -> Callable[..., Any]:
    return lambda self, *others: Unknown.apply(function, self, *others)


def _reflected(function: Callable[..., Any]) -> Callable[..., Any]:
    return lambda self, other: Unknown.apply(function, other, self)


def explain(origin: Origin) -> str:
    """The line of a message that says where undefined bytes came from."""
    return f"it comes from {origin.what}" + (f" ({show(origin.site)})" if origin.site else "")


class Unknown:
    """A value that the kernel must not rely on. Arithmetic on it gives another; a branch or an address is a use.

    `origin` is None when the value is only unknown because the run is dry. `value` is what the bytes
    happen to hold, so that a run can carry on as the device would; it is None in a dry run.
    """

    __slots__ = ("origin", "value")

    def __init__(self, value: Any = None, origin: Origin | None = None) -> None:
        self.value = value
        self.origin = origin

    @staticmethod
    def peek(scalar: Any) -> Any:
        """What any scalar holds, without counting as a use."""
        return scalar.value if isinstance(scalar, Unknown) else scalar

    @staticmethod
    def apply(function: Callable[..., Any], *operands: Any) -> Any:
        """`function(*operands)`, which is unknown if any operand is."""
        unknowns = [operand for operand in operands if isinstance(operand, Unknown)]
        if not unknowns:
            return function(*operands)
        origin = next((unknown.origin for unknown in unknowns if unknown.origin), None)
        if any(unknown.value is None for unknown in unknowns):
            return Unknown(None, origin)
        try:
            return Unknown(function(*map(Unknown.peek, operands)), origin)
        except (ArithmeticError, ValueError):  # garbage in, garbage out: the device raises nothing
            return Unknown(unknowns[0].value, origin)

    def use(self, purpose: str) -> Any:
        """The value, for a use that steers the kernel; `purpose` completes "an undefined value ..."."""
        core = running()
        if self.origin:
            message = (
                f"an undefined value {purpose}\n{explain(self.origin)}\nwrite those bytes before reading them"
            )
            core.report_undefined_use(message, self.origin)
        elif self.value is None:
            core.report(
                "unchecked", f"a value {purpose}, and a dry run has none: the rest of this core did not run"
            )
        if self.value is None:
            core.stop()
        return self.value

    def __bool__(self) -> bool:
        return bool(self.use("decides a branch"))

    def __index__(self) -> int:
        value = self.use("is used as an address, a count or a plain integer")
        return int(value) if math.isfinite(value) else 0

    def __float__(self) -> float:
        if self.origin:
            return float(self.use("becomes a plain float, which cannot be tracked (ToFloat and astype can)"))
        running().report(
            "unchecked",
            "a dry run has no value to make a plain float of, and went on with 1.0: other branches did not run\n"
            "ac.ToFloat(value) and value.astype(dtype) keep a value unknown",
        )
        return 1.0

    def astype(self, dtype: Any) -> Unknown:
        return Unknown.apply(lambda value: np.asarray(value).astype(dtype)[()], self)

    def view(self, dtype: Any) -> Unknown:
        return Unknown.apply(lambda value: value.view(dtype), self)

    def item(self) -> Unknown:
        return Unknown.apply(lambda value: np.asarray(value).item(), self)

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **options: Any) -> Any:
        return Unknown.apply(ufunc, *inputs) if method == "__call__" else NotImplemented

    def __divmod__(self, other: Any) -> tuple[Any, Any]:
        return self // other, self % other

    def __rdivmod__(self, other: Any) -> tuple[Any, Any]:
        return other // self, other % self

    def __repr__(self) -> str:
        return "<undefined>" if self.origin else "<unknown>"

    def __format__(self, spec: str) -> str:
        return repr(self)

    __int__ = __index__
    __hash__ = object.__hash__
    __add__, __radd__ = _forward(operator.add), _reflected(operator.add)
    __sub__, __rsub__ = _forward(operator.sub), _reflected(operator.sub)
    __mul__, __rmul__ = _forward(operator.mul), _reflected(operator.mul)
    __truediv__, __rtruediv__ = _forward(operator.truediv), _reflected(operator.truediv)
    __floordiv__, __rfloordiv__ = _forward(operator.floordiv), _reflected(operator.floordiv)
    __mod__, __rmod__ = _forward(operator.mod), _reflected(operator.mod)
    __pow__, __rpow__ = _forward(operator.pow), _reflected(operator.pow)
    __and__, __rand__ = _forward(operator.and_), _reflected(operator.and_)
    __or__, __ror__ = _forward(operator.or_), _reflected(operator.or_)
    __xor__, __rxor__ = _forward(operator.xor), _reflected(operator.xor)
    __lshift__, __rlshift__ = _forward(operator.lshift), _reflected(operator.lshift)
    __rshift__, __rrshift__ = _forward(operator.rshift), _reflected(operator.rshift)
    __lt__, __le__ = _forward(operator.lt), _forward(operator.le)
    __gt__, __ge__ = _forward(operator.gt), _forward(operator.ge)
    __eq__, __ne__ = _forward(operator.eq), _forward(operator.ne)
    __neg__, __pos__ = _forward(operator.neg), _forward(operator.pos)
    __abs__, __invert__ = _forward(operator.abs), _forward(operator.invert)
    __floor__, __ceil__ = _forward(math.floor), _forward(math.ceil)
    __trunc__, __round__ = _forward(math.trunc), _forward(round)
