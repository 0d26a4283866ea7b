"""The bytes of scratch that the vendor's host library advises for the reductions (`impl/adv_api/tiling`)."""

import numpy as np

from npusim.numerics.library.rows import LANES, floor_power, lower_power
from npusim.numerics.library.scratch import BLOCK_BYTES, REPEAT_BYTES, align, ceil_div, padded


def total(n: int, itemsize: int) -> int:
    """For Sum: one row's partial sums, although the register function keeps those of every row."""
    return align(ceil_div(n * itemsize, REPEAT_BYTES) * itemsize, BLOCK_BYTES)


def mean(n: int, itemsize: int, sum_size: int) -> int:
    """For Mean. It counts one byte for each partial sum, which is too little for long rows."""
    widened = 4 * padded(n, itemsize) if sum_size > itemsize else 0
    return align(ceil_div(n * sum_size, REPEAT_BYTES), BLOCK_BYTES) + widened


def cumulative(rows: int, inner: int, itemsize: int, last_axis: bool) -> tuple[int, int]:
    """For CumSum, as (most, least). Along rows, it transposes 16 of them at a time."""
    if not last_axis:
        return (4 * rows * inner if itemsize == 2 else 0,) * 2
    row = inner * (6 if itemsize == 2 else 8)
    return align(rows, 16) * row, 16 * row


def by_pattern(name: str, rows: int, columns: int, dtype: np.dtype, by_rows: bool, reuse: bool) -> int:
    """For ReduceSum and its kin, on every chip. It counts one byte for an element of a type that it does not know."""
    itemsize = dtype.itemsize if dtype.name in ("float16", "float32", "int32") else 1
    if by_rows and itemsize == 1 and name in ("ReduceAny", "ReduceAll"):
        return 2 * align(columns, BLOCK_BYTES) + rows * BLOCK_BYTES
    if reuse:
        return REPEAT_BYTES if by_rows and name == "ReduceProd" else 0
    itemsize = 4 if name in ("ReduceSum", "ReduceMean") else itemsize
    if not by_rows:
        return (lower_power(rows) if rows > 1 else 1) * align(columns * itemsize, BLOCK_BYTES)
    head = lower_power(columns) if rows > 1 and columns > 1 else floor_power(columns)
    if name == "ReduceProd":
        return 4 * (max(head, 8) + 8 * rows) + REPEAT_BYTES
    if name in ("ReduceSum", "ReduceMean"):
        return 4 * rows * head if columns > LANES else 0
    size = columns * itemsize
    return rows * (0 if size <= BLOCK_BYTES else BLOCK_BYTES if size < REPEAT_BYTES else REPEAT_BYTES)
