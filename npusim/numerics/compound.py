"""Operations that ascend950 has as one register instruction, beyond those of `arithmetic`."""

from functools import cache

import numpy as np

from npusim.numerics.arithmetic import value_function
from npusim.numerics.bitwise import ValueFunction, saturate
from npusim.numerics.dtypes import UNSIGNED, bits_of, is_float
from npusim.numerics.rules import Rules
from npusim.numerics.sums import tree_sum


@cache
def compound_function(name: str, dtype: np.dtype, rules: Rules) -> ValueFunction:
    """`value_function`, which here knows Xor, Prelu, AbsSub and ExpSub too. Each step of those is rounded."""
    if name == "Xor":
        return np.bitwise_xor
    if name == "Prelu":
        multiply = value_function("Mul", dtype, rules)
        return lambda source, slope, out: multiply(
            source, np.where(np.signbit(source), slope, dtype.type(1)), out
        )
    if name not in ("AbsSub", "ExpSub"):
        return value_function(name, dtype, rules)
    subtract, then = value_function("Sub", dtype, rules), value_function(name[:3], dtype, rules)

    def of_difference(a: np.ndarray, b: np.ndarray, out: np.ndarray) -> None:
        subtract(a.astype(dtype, copy=False), b.astype(dtype, copy=False), out)
        then(out, out)

    return of_difference


def long_product(first: np.ndarray, second: np.ndarray, low: np.ndarray, high: np.ndarray) -> None:
    """The two halves of the 64-bit products of 32-bit integers."""
    product = first.astype(f"{first.dtype.kind}8") * second
    low[...], high[...] = product.astype(low.dtype), (product >> 32).astype(high.dtype)


def add_with_carry(subtract: bool, a: np.ndarray, b: np.ndarray, *rest: np.ndarray) -> None:
    """`(a, b, [carry in,] sum, carry out)` on 32-bit integers. Subtraction adds ~b, so a clear carry is a borrow."""
    *carry_in, out, carry_out = rest
    total = (
        bits_of(a).astype(np.int64) + bits_of(~b if subtract else b) + (carry_in[0] if carry_in else subtract)
    )
    out[...], carry_out[...] = total.astype(out.dtype), total >> 32


def masked_sum(dtype: np.dtype, rules: Rules, values: np.ndarray, active: np.ndarray) -> np.ndarray:
    """The sum of each row as `dtype`, in the chip's tree. An inactive lane counts as 0."""
    terms = np.where(active, values, values.dtype.type(0)).astype(dtype)
    return tree_sum(terms, rules) if is_float(dtype) else terms.sum(axis=1, dtype=dtype)


def masked_extreme(
    name: str, with_index: bool, rules: Rules, values: np.ndarray, active: np.ndarray
) -> np.ndarray:
    """The "Max" or "Min" of each row, and after it the index of its first place, as bits. NaN wins, and -0 < +0."""
    dtype = values.dtype
    if is_float(dtype):
        bits = values.view(f"i{dtype.itemsize}").astype(np.int64)
        order = np.where(bits < 0, ~(bits & np.iinfo(f"i{dtype.itemsize}").max), bits)
        order = np.where(np.isnan(values), np.iinfo(np.int64).max * (1 if name == "Max" else -1), order)
        empty = dtype.type(-np.inf if name == "Max" else np.inf)
    else:
        order, empty = values, dtype.type(np.iinfo(dtype).min if name == "Max" else np.iinfo(dtype).max)
    limits = np.iinfo(order.dtype)
    order = np.where(active, order, order.dtype.type(limits.min if name == "Max" else limits.max))
    index = (order.argmax if name == "Max" else order.argmin)(axis=1)[:, None]
    best = np.take_along_axis(np.where(active, values, empty), index, 1)
    if rules.saturate and is_float(dtype) and dtype.itemsize == 2:
        saturate(best)
    return (
        np.hstack([bits_of(best), index.astype(UNSIGNED[dtype.itemsize])]).view(dtype) if with_index else best
    )
