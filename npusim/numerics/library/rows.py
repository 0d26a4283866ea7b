"""Steps that work along the last axis of a value. The order of their additions is what decides the bits.

A reduction keeps that axis, with length 1, so that its result broadcasts over the row again.
"""

from functools import partial

import numpy as np

from npusim.numerics.bitwise import saturate
from npusim.numerics.dtypes import F16, is_float
from npusim.numerics.library.alu import I32, Across, Value
from npusim.numerics.rules import Rules
from npusim.numerics.sums import tree_sum

#: The float32 elements of one repeat, or of one register.
LANES = 64


def floor_power(n: int) -> int:
    """The largest power of two that is at most n."""
    return 1 << n.bit_length() - 1


def lower_power(n: int) -> int:
    """The largest power of two below n, for n > 1."""
    return floor_power(n - 1)


def join(*parts: Value) -> Value:
    """The parts side by side."""
    filled = [part for part in parts if part.shape[-1]]
    if len(filled) == 1:
        return filled[0]
    return parts[0].alu.rearrange(lambda *arrays: np.concatenate(arrays, axis=-1), *filled)


def groups(x: Value, width: int) -> Value:
    """Each row cut into pieces of `width`, along a new last axis."""
    return x.reshape(*x.shape[:-1], x.shape[-1] // width, width)


def ungrouped(x: Value) -> Value:
    """The inverse of `groups`."""
    return x.reshape(*x.shape[:-2], x.shape[-2] * x.shape[-1])


def _whole_row(marks: np.ndarray) -> np.ndarray:
    return np.asarray(marks.any(axis=-1, keepdims=True))


def tree(x: Value) -> Value:
    """The sum of each row: neighbours are added, level by level."""
    total = Across(lambda rules, rows: np.asarray(tree_sum(rows, rules))[..., None], _whole_row)
    return x.alu.across("WholeReduceSum", total, x)


def trees(x: Value, width: int) -> Value:
    """The `tree` of each `width` neighbours."""
    return ungrouped(tree(groups(x, width)))


def extreme(name: str, x: Value) -> Value:
    """The "Max" or "Min" of each row, in any order: NaN wins, and -0 is below +0."""
    return x.alu.across(f"WholeReduce{name}", Across(partial(_extreme, name == "Max"), _whole_row), x)


def _extreme(largest: bool, rules: Rules, rows: np.ndarray) -> np.ndarray:
    best = (np.maximum if largest else np.minimum).reduce(rows, axis=-1, keepdims=True)
    if is_float(rows.dtype) and not best.all():
        zero = np.array(0.0 if largest else -0.0, rows.dtype)
        has_it = _whole_row((rows == 0) & (np.signbit(rows) != largest))
        best = np.where(best == 0, np.where(has_it, zero, -zero), best)
    if rules.saturate and best.dtype == F16:
        saturate(best.reshape(-1))
    return best


def running(x: Value) -> Value:
    """The running sums of each row, from left to right. For float32, which no mode saturates."""
    sums = Across(
        lambda rules, rows: np.add.accumulate(rows, axis=-1, dtype=rows.dtype),
        partial(np.logical_or.accumulate, axis=-1),
        calls=max(x.shape[-1] - 1, 1),
    )
    return x.alu.across("Add", sums, x)


def onto(name: str, head: Value, tail: Value) -> Value:
    """`tail` combined lane by lane with the start of `head`, by the instruction `name`."""
    width = tail.shape[-1]
    return join(head.alu.apply(name, head[..., :width], tail), head[..., width:]) if width else head


def fold(name: str, x: Value, width: int = 1) -> Value:
    """Rows folded down to `width`: what lies past the largest power of two goes onto the start, again and again."""
    while x.shape[-1] > width:
        half = lower_power(x.shape[-1])
        x = onto(name, x[..., :half], x[..., half:])
    return x


def stacked(x: Value, width: int = LANES) -> Value:
    """The pieces of `width` in each row, added lane by lane from left to right. The last may be short."""
    whole = x.shape[-1] // width * width
    if not whole:
        return x
    head = x[..., :whole]
    return onto(
        "Add", running(groups(head, width).swap())[..., -1] if whole > width else head, x[..., whole:]
    )


def top(x: Value, labels: Value, k: int) -> tuple[Value, Value]:
    """The k largest of each row in falling order, and their labels. NaN comes first, and a tie keeps its order."""

    def order(rules: Rules, rows: np.ndarray) -> np.ndarray:
        falling = np.lexsort((-rows, ~np.isnan(rows)), axis=-1)
        return falling[..., :k].astype(I32)

    def unsure(marks: np.ndarray) -> np.ndarray:
        return _whole_row(marks).repeat(k, axis=-1)

    rounds = 1 + ((x.shape[-1] // 32 - 1).bit_length() + 1) // 2  # Sort32, then merges of four
    places = x.alu.across("Sort32", Across(order, unsure, rounds), x, dtype=I32)
    pick = Across(
        lambda rules, rows, places: np.take_along_axis(rows, places, axis=-1),
        lambda rows, places: places | _whole_row(rows),
    )
    return x.alu.across("GatherMask", pick, x, places), x.alu.across("GatherMask", pick, labels, places)


def counting(like: Value) -> Value:
    """0, 1, 2... along each row of `like`, as int32."""
    numbers = Across(
        lambda rules, rows: np.broadcast_to(np.arange(rows.shape[-1], dtype=I32), rows.shape), np.zeros_like
    )
    return like.alu.across("CreateVecIndex", numbers, like, dtype=I32)


def nibbles(packed: Value) -> Value:
    """Bytes that hold two int4 each, the first in the low half, as float16."""

    def unpack(rules: Rules, rows: np.ndarray) -> np.ndarray:
        signed = rows.view(np.int8)
        return np.stack([signed << 4 >> 4, signed >> 4], axis=-1).reshape(*rows.shape[:-1], -1).astype(F16)

    return packed.alu.across(
        "Cast", Across(unpack, lambda marks: marks.repeat(2, axis=-1)), packed, dtype=F16
    )
