"""Sums in the chip's order of additions, with every partial sum rounded to the element type."""

from typing import Any

import numpy as np

from npusim.numerics.arithmetic import value_function
from npusim.numerics.dtypes import F32, F64, is_float
from npusim.numerics.rules import Rules

REPEAT_BYTES = 256
#: Up to this many repeats, the folded ReduceSum adds them lane by lane first.
_MOST_FOLDED = 4


def pair_sum(values: np.ndarray, rules: Rules) -> np.ndarray:
    """The sums of neighbours along the last axis: one level of the tree."""
    pairs = -(-values.shape[-1] // 2)
    return _levels(_padded(values, 2 * pairs), 1, rules).reshape(*values.shape[:-1], pairs)


def tree_sum(values: np.ndarray, rules: Rules) -> Any:
    """The sum along the last axis: neighbours are added, level by level. A missing lane adds nothing.

    To leave out a lane in the middle, set it to -0.0, which changes no sum.
    """
    if not values.shape[-1]:
        return np.zeros(values.shape[:-1], values.dtype)[()]
    levels = max((values.shape[-1] - 1).bit_length(), 1)
    return _levels(_padded(values, 1 << levels), levels, rules).reshape(values.shape[:-1])[()]


def reduce_sum(values: np.ndarray, rules: Rules) -> Any:
    """ReduceSum in its count form, as a scalar. The order matters only to floats narrower than float64."""
    if values.dtype == F64 or not is_float(values.dtype):
        return values.sum(dtype=values.dtype)
    lanes = REPEAT_BYTES // values.itemsize
    repeats = -(-values.size // lanes)
    if repeats <= 1:
        return tree_sum(values, rules)
    if rules.reduce_sum == "sequential":
        return _left_to_right(_levels(_padded(values, repeats * lanes), lanes.bit_length() - 1, rules), rules)
    if repeats <= _MOST_FOLDED:
        # (A + B) + (C + D), with the missing repeats and lanes adding nothing.
        values = tree_sum(_padded(values, _MOST_FOLDED * lanes).reshape(_MOST_FOLDED, lanes).T, rules)
    return tree_sum(values, rules)


def _padded(values: np.ndarray, length: int) -> np.ndarray:
    """`values`, flat, with each row filled up to `length` with -0."""
    if values.shape[-1] == length:
        return values.reshape(-1)
    padded = np.empty((*values.shape[:-1], length), values.dtype)
    padded[..., : values.shape[-1]] = values
    padded[..., values.shape[-1] :] = -0.0
    return padded.reshape(-1)


def _levels(values: np.ndarray, levels: int, rules: Rules) -> np.ndarray:
    """The sums of each 2^levels neighbours."""
    if values.dtype == F32:
        for _ in range(levels):
            values = values[::2] + values[1::2]
        return values
    add = value_function("Add", values.dtype, rules)
    for _ in range(levels):
        sums = np.empty(values.size // 2, values.dtype)
        add(values[::2], values[1::2], sums)
        values = sums
    return values


def _left_to_right(values: np.ndarray, rules: Rules) -> Any:
    total = np.add.accumulate(values)[-1]
    if not rules.saturate or np.isfinite(total):  # an overflow on the way would have lasted to the end
        return total
    add = value_function("Add", values.dtype, rules)
    running = values[:1].copy()
    for value in values[1:]:
        add(running, value, running)
    return running[0]
