"""The ALU on which a library function is written down.

A function is ordinary Python on `Value`s, such as `x - k * 3.140625`. Nothing is computed: each operator
appends one basic instruction to the ALU's list. `program.py` then runs that list on arrays, or counts it.
A value may have a shape: it then broadcasts and slices as in NumPy, and `rows.py` reduces it.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from npusim.numerics.dtypes import F32, UNSIGNED
from npusim.numerics.rules import Rules

I32, MASK = np.dtype(np.int32), np.dtype(np.bool_)


class Across(NamedTuple):
    """What a step does when a result depends on other lanes than its own."""

    #: `values(rules, *sources)` returns the result.
    values: Callable[..., np.ndarray]
    #: The same on booleans: which results are undefined, given which elements of the sources are.
    undefined: Callable[..., np.ndarray]
    #: How many instructions it takes, one after another. Indexing and reshaping take none.
    calls: int = 1


@dataclass(frozen=True, eq=False)
class Step:
    """One basic instruction. A source is an earlier value's number, or a constant as a 0-d array."""

    name: str
    sources: tuple[int | np.ndarray, ...]
    source_dtype: np.dtype
    result: int
    dtype: np.dtype
    #: The round mode of a Cast, or the relation of a Compare.
    mode: str = ""
    shape: tuple[int, ...] = ()
    #: The constants among its sources, before they were rounded to their type.
    literals: tuple[Any, ...] = ()
    across: Across | None = None


@dataclass(frozen=True, eq=False)
class Value:
    """A vector that a sequence works on. Every operator is one instruction, rounded on its own."""

    alu: Tracer
    number: int
    dtype: np.dtype
    #: () in an element-wise function, which fits any length, and for a scalar argument.
    shape: tuple[int, ...] = ()

    def __getitem__(self, index: Any) -> Value:
        return self.alu.rearrange(lambda x: x[index], self)

    def reshape(self, *shape: int) -> Value:
        return self if shape == self.shape else self.alu.rearrange(lambda x: x.reshape(shape), self)

    def swap(self) -> Value:
        """The last two axes exchanged."""
        return self.alu.rearrange(lambda x: x.swapaxes(-1, -2), self)

    def spread(self, *shape: int) -> Value:
        """Each axis of length 1 repeated, to fill `shape`."""
        return self if shape == self.shape else self.alu.rearrange(lambda x: np.broadcast_to(x, shape), self)

    def __add__(self, other: Operand) -> Value:
        return self.alu.apply("Add", self, other)

    def __sub__(self, other: Operand) -> Value:
        return self.alu.apply("Sub", self, other)

    def __mul__(self, other: Operand) -> Value:
        return self.alu.apply("Mul", self, other)

    def __truediv__(self, other: Operand) -> Value:
        return self.alu.apply("Div", self, other)

    def __rsub__(self, other: float) -> Value:
        return self.alu.apply("Sub", other, self)

    def __rtruediv__(self, other: float) -> Value:
        return self.alu.apply("Div", other, self)

    def __neg__(self) -> Value:
        return self * -1

    def __abs__(self) -> Value:
        return self.alu.apply("Abs", self)

    def __and__(self, other: Operand) -> Value:
        return self.alu.apply("And", self, other)

    def __or__(self, other: Operand) -> Value:
        return self.alu.apply("Or", self, other)

    def __xor__(self, other: Operand) -> Value:
        return self.alu.apply("Xor", self, other)

    def __rshift__(self, places: int) -> Value:
        return self.alu.apply("ShiftRight", self, places)

    def __lt__(self, other: Operand) -> Value:
        return self._compare("LT", other)

    def __le__(self, other: Operand) -> Value:
        return self._compare("LE", other)

    def __gt__(self, other: Operand) -> Value:
        return self._compare("GT", other)

    def __ge__(self, other: Operand) -> Value:
        return self._compare("GE", other)

    def equals(self, other: Operand) -> Value:
        return self._compare("EQ", other)

    def differs(self, other: Operand) -> Value:
        """Compare NE, whose answer for a NaN depends on the chip."""
        return self._compare("NE", other)

    def _compare(self, relation: str, other: Operand) -> Value:
        return self.alu.apply("Compare", self, other, dtype=MASK, mode=relation)

    def cast(self, dtype: np.dtype, mode: str = "NONE") -> Value:
        """The value converted to `dtype`. Costs nothing if it has that type already."""
        return self if dtype == self.dtype else self.alu.apply("Cast", self, dtype=dtype, mode=mode)

    def round_to_integer(self, mode: str) -> Value:
        """The float rounded to a whole number: a Cast from float to float."""
        return self.alu.apply("Cast", self, mode=mode)

    def view(self, dtype: np.dtype) -> Value:
        """The same bits as another type. This is no instruction on the chip."""
        return self.alu.apply("View", self, dtype=dtype)

    def bits(self) -> Value:
        return self.view(UNSIGNED[self.dtype.itemsize])


Operand = Value | float


class Tracer:
    """Records the instructions of one library function for one chip."""

    def __init__(self, rules: Rules) -> None:
        #: The vendor has two sets of functions: on UB tensors (Ascend 910B), and on registers (Ascend 950).
        self.registers = rules.library == "register"
        self.steps: list[Step] = []
        self.values: list[Value] = []

    def value(self, dtype: np.dtype, shape: tuple[int, ...] = ()) -> Value:
        """A new value: an input, or the result of a step."""
        self.values.append(Value(self, len(self.values), dtype, shape))
        return self.values[-1]

    def apply(
        self, name: str, *operands: Operand | list[int], dtype: np.dtype | None = None, mode: str = ""
    ) -> Value:
        """Append an instruction. Its constants take the type of its last vector operand."""
        vectors = [operand.dtype for operand in operands if isinstance(operand, Value)]
        source = dtype if dtype is not None and name in ("Select", "Duplicate") else vectors[-1]
        sources = tuple(o.number if isinstance(o, Value) else np.array(o, source) for o in operands)
        shapes = {operand.shape for operand in operands if isinstance(operand, Value)} - {()}
        shape = np.broadcast_shapes(*shapes) if len(shapes) > 1 else next(iter(shapes), ())
        result = self.value(source if dtype is None else dtype, shape)
        literals = tuple(operand for operand in operands if not isinstance(operand, Value))
        self.steps.append(Step(name, sources, source, result.number, result.dtype, mode, shape, literals))
        return result

    def across(self, name: str, how: Across, *sources: Value, dtype: np.dtype | None = None) -> Value:
        """Append a step that works across lanes. Its shape is that of its undefined elements."""
        shape = how.undefined(*[np.zeros(source.shape, MASK) for source in sources]).shape
        result = self.value(sources[0].dtype if dtype is None else dtype, shape)
        numbers = tuple(source.number for source in sources)
        self.steps.append(
            Step(name, numbers, sources[0].dtype, result.number, result.dtype, shape=shape, across=how)
        )
        return result

    def rearrange(self, move: Callable[..., np.ndarray], *sources: Value) -> Value:
        """What `move` makes of the sources. On the chip this is addressing, and no instruction."""
        return self.across("View", Across(lambda rules, *arrays: move(*arrays), move, 0), *sources)

    def duplicate(self, constant: float, dtype: np.dtype = F32) -> Value:
        return self.apply("Duplicate", constant, dtype=dtype)

    def select(self, mask: Value, chosen: Operand, other: Operand, dtype: np.dtype = F32) -> Value:
        return self.apply("Select", mask, chosen, other, dtype=dtype)

    def multiply_add(self, a: Value, b: Operand, c: Operand) -> Value:
        """a * b + c, in one instruction."""
        return self.apply("MulAddDst", a, b, c)

    def fused_horner(self, z: Value, coefficients: Sequence[float]) -> Value:
        """The polynomial in z with these coefficients, the highest first, by multiply-adds."""
        total = self.multiply_add(z, coefficients[0], coefficients[1])
        for coefficient in coefficients[2:]:
            total = self.multiply_add(total, z, coefficient)
        return total

    def look_up(self, table: list[int], index: Value) -> Value:
        return self.apply("Gather", table, index)

    def minimum(self, a: Value, b: Operand) -> Value:
        return self.apply("Min", a, b)

    def maximum(self, a: Value, b: Operand) -> Value:
        return self.apply("Max", a, b)

    def clamp(self, x: Value, limit: float) -> Value:
        return self.maximum(self.minimum(x, limit), -limit)

    def sqrt(self, x: Value) -> Value:
        return self.apply("Sqrt", x)

    def exp(self, x: Value) -> Value:
        return self.apply("Exp", x)

    def ln(self, x: Value) -> Value:
        return self.apply("Ln", x)


def horner(start: Value, z: Value, coefficients: Iterable[float]) -> Value:
    """((start + c0) * z + c1) * z + ... + cn, with every product and sum rounded."""
    first, *rest = coefficients
    total = start + first
    for coefficient in rest:
        total = total * z + coefficient
    return total


def soft_sign(x: Value) -> Value:
    """x / |x| without a compare. Exact, except that it shrinks towards 0 for very small x."""
    scale = 2.0**62 if x.dtype == F32 else 2.0**15
    scaled = x * scale
    return scaled / (abs(scaled) + 1 / scale)


def with_sign_of(magnitude: Value, x: Value) -> Value:
    """A float32 `magnitude` with the sign bit of `x` set into it."""
    return (magnitude.bits() | (x.bits() & 0x80000000)).view(F32)


def from_bits(*patterns: int) -> list[float]:
    """The float32 constants with these bit patterns."""
    return np.array(patterns, np.uint32).view(F32).tolist()
