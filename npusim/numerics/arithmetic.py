"""The value of each element-wise instruction, by the vendor's name for it.

A value function is called as `fn(*sources, out)`; see `ValueFunction`. The sources are:

- one: Abs, Neg, Not, Relu, Exp, Ln, Sqrt, Rsqrt, Reciprocal
- two, of which the second may be a scalar: Add, Sub, Mul, Div, Max, Min, And, Or, AddRelu, SubRelu
- a tensor and a scalar: LeakyRelu, ShiftLeft, ShiftRight
- two, then the destination's old contents: Axpy, MulAddDst, FusedMulAdd, MulAddRelu
"""

from collections.abc import Callable
from functools import cache, partial

import numpy as np

from npusim.errors import InputError
from npusim.numerics import precise
from npusim.numerics.bitwise import ValueFunction, flushing, saturating, tabulated
from npusim.numerics.casts import cast_function
from npusim.numerics.dtypes import (
    F16,
    F32,
    F64,
    UNSIGNED,
    bits_of,
)
from npusim.numerics.estimates import estimate_function
from npusim.numerics.halves import NARROW, widen
from npusim.numerics.integers import INTEGER_OPERATIONS
from npusim.numerics.rules import Rules


def _extreme(pick: np.ufunc, merge: np.ufunc, a: np.ndarray, b: np.ndarray, out: np.ndarray) -> None:
    """Max or Min. NaN wins and -0 < +0, which NumPy leaves to the host: on a tie, `merge` the signs."""
    may_be_zero = b.ndim or not b
    if may_be_zero and np.count_nonzero(tied := a == b):
        out[...] = np.where(tied, merge(bits_of(a), bits_of(b)).view(a.dtype), pick(a, b))
    else:
        pick(a, b, out=out)


def _relu(source: np.ndarray, out: np.ndarray) -> None:
    np.add(np.maximum(source, 0.0), 0.0, out)  # -0 becomes +0


def _leaky_relu(source: np.ndarray, slope: np.floating, out: np.ndarray) -> None:
    out[...] = np.where(np.signbit(source), source * slope, source)  # the chips multiply -0 too


#: What IEEE 754 defines, on float32 and float64 alike. A 16-bit result can be rounded from the float32 one.
_BASIC: dict[str, ValueFunction] = {
    "Add": np.add,
    "Sub": np.subtract,
    "Mul": np.multiply,
    "Div": np.divide,
    "Sqrt": np.sqrt,
    "Abs": np.absolute,
    "Neg": np.negative,
    "Max": partial(_extreme, np.maximum, np.bitwise_and),
    "Min": partial(_extreme, np.minimum, np.bitwise_or),
    "Relu": _relu,
    "LeakyRelu": _leaky_relu,
}
_TRANSCENDENTAL = {"Exp": (np.exp, precise.exp), "Ln": (np.log, precise.ln)}
_THEN_RELU = {"AddRelu": "Add", "SubRelu": "Sub", "MulAddRelu": "FusedMulAdd"}
_ON_BITS = frozenset({"And", "Or", "Not"})
_FLUSHED = frozenset({"Div", "Sqrt", "Exp", "Ln"})
_UNARY = frozenset({"Abs", "Neg", "Relu", "Exp", "Ln", "Sqrt", "Rsqrt", "Reciprocal"})


@cache
def value_function(
    name: str, dtype: np.dtype, rules: Rules, src_dtype: np.dtype | None = None
) -> ValueFunction:
    """The instruction `name` with results of `dtype`. For float64 it is the ideal operation, on any chip.

    `src_dtype` is for Axpy and MulAddDst, which can take half sources into a float destination.
    """
    dtype = np.dtype(dtype)
    src_dtype = dtype if src_dtype is None or dtype == F64 else np.dtype(src_dtype)
    if name in _THEN_RELU:
        first = value_function(_THEN_RELU[name], dtype, rules, src_dtype)
        return partial(_then, first, value_function("Relu", dtype, rules))
    if name == "Axpy":
        return value_function("MulAddDst", dtype, rules, src_dtype)
    if name == "FusedMulAdd":
        multiply_add = value_function("MulAddDst", dtype, rules, src_dtype)
        return lambda src0, src1, old, out: multiply_add(src0, old, src1, out)
    if dtype.kind in "iub" and name in INTEGER_OPERATIONS:
        return INTEGER_OPERATIONS[name]
    if name in _ON_BITS:
        return partial(_on_bits, INTEGER_OPERATIONS[name], UNSIGNED[dtype.itemsize])
    function = _float_function(name, dtype, rules, src_dtype)
    if rules.flush_subnormals and name in _FLUSHED and dtype != F64:
        function = flushing(function, dtype)
    if rules.saturate and dtype.itemsize == 2:
        function = saturating(function)
    return tabulated(function, dtype, dtype) if name in _UNARY and dtype.itemsize == 2 else function


def _float_function(name: str, dtype: np.dtype, rules: Rules, src_dtype: np.dtype) -> ValueFunction:
    """`name` on floats, before flushing and saturation."""
    if dtype in (F16, "bfloat16", F32, F64):
        if name in _BASIC:
            return _BASIC[name] if dtype.itemsize >= 4 else _through_float(_BASIC[name], dtype)
        if name in _TRANSCENDENTAL:
            ideal, in_float64 = _TRANSCENDENTAL[name]
            return ideal if dtype == F64 else _rounded_once(in_float64, dtype, rules)
        if name in ("Reciprocal", "Rsqrt"):
            return _inverse(name, dtype, rules)
        if name == "MulAddDst":
            return _multiply_add(dtype, src_dtype, rules)
    raise InputError(f"there is no operation {name!r} on {dtype.name}")


def _then(first: ValueFunction, second: ValueFunction, *operands: np.ndarray) -> None:
    first(*operands)
    second(operands[-1], operands[-1])


def _on_bits(function: ValueFunction, unsigned: np.dtype, *operands: np.ndarray) -> None:
    function(*[operand.view(unsigned) for operand in operands])


def _through_float(function: ValueFunction, dtype: np.dtype) -> ValueFunction:
    """A float32 `function` on a 16-bit type."""
    narrow = NARROW[dtype.name, "RINT"]

    def through_float(*operands: np.ndarray) -> None:
        sources = list(map(widen, operands[:-1]))
        function(*sources, sources[0])
        narrow(sources[0], operands[-1])

    return through_float


def _rounded_once(in_float64: Callable[..., np.ndarray], dtype: np.dtype, rules: Rules) -> ValueFunction:
    """A function from float32 sources to float64 results, rounded to `dtype`."""
    if dtype == F32:
        return lambda *operands: np.copyto(operands[-1], in_float64(*operands[:-1]))
    narrow = cast_function(F64, dtype, "RINT", rules)
    return lambda *operands: narrow(in_float64(*map(widen, operands[:-1])), operands[-1])


def _inverse(name: str, dtype: np.dtype, rules: Rules) -> ValueFunction:
    """Reciprocal or Rsqrt."""
    if rules.reciprocal == "estimate" and dtype != F64:
        return estimate_function(name, dtype)
    divide, sqrt = value_function("Div", dtype, rules), value_function("Sqrt", dtype, rules)
    one = np.ones((), dtype)

    def reciprocal(source: np.ndarray, out: np.ndarray) -> None:
        divide(one if dtype.itemsize >= 4 else np.full_like(source, one), source, out)

    def rsqrt(source: np.ndarray, out: np.ndarray) -> None:
        negative, roots = source < 0, np.empty_like(source)
        sqrt(source, roots)
        reciprocal(roots, out)
        if np.count_nonzero(negative):  # as in the vendor's source; flushed or saturated, the root is a zero
            out[negative] = roots[negative]

    return reciprocal if name == "Reciprocal" else rsqrt


def _multiply_add(dtype: np.dtype, src_dtype: np.dtype, rules: Rules) -> ValueFunction:
    """`fn(a, b, c, out)` for a * b + c."""
    if rules.fused_multiply_add and dtype != F64 and src_dtype == dtype:
        return _rounded_once(precise.multiply_add, dtype, rules)
    multiply, add = value_function("Mul", dtype, rules), value_function("Add", dtype, rules)

    def unfused(a: np.ndarray, b: np.ndarray, c: np.ndarray, out: np.ndarray) -> None:
        if src_dtype != dtype:  # the product of two halves is exact in float, so fusing changes nothing
            a, b = widen(a), widen(b)
        product = np.empty_like(out)
        multiply(a, b, product)
        add(product, c, out)

    return unfused


def _ordered_and_unequal(a: np.ndarray, b: np.ndarray, out: np.ndarray) -> None:
    np.logical_or(a < b, a > b, out)


_COMPARISONS: dict[str, ValueFunction] = {
    "LT": np.less,
    "GT": np.greater,
    "EQ": np.equal,
    "LE": np.less_equal,
    "GE": np.greater_equal,
    "NE": np.not_equal,
}


@cache
def compare_function(mode: str, dtype: np.dtype, rules: Rules) -> ValueFunction:
    """Compare, as `fn(a, b, out)` with one bool an element. `mode` is LT, GT, EQ, LE, GE or NE."""
    if mode not in _COMPARISONS:
        raise InputError(f"unknown compare mode {mode!r}; the modes are {', '.join(_COMPARISONS)}")
    dtype = np.dtype(dtype)
    compare = _COMPARISONS[mode]
    if mode == "NE" and not rules.nan_is_unequal and dtype.kind not in "iub":
        compare = _ordered_and_unequal
    if dtype in (F16, "bfloat16"):
        return lambda a, b, out: compare(widen(a), widen(b), out)
    return compare
