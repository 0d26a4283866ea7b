"""The reductions along an axis of a matrix, by Pattern; and CumSum.

Each function takes rows and reduces their last axis: RA comes transposed. Each also says how many elements of a
row its partial results take, which lie in the scratch or, with isReuseSource, in the source.
"""

from typing import NamedTuple

from npusim.numerics.dtypes import F32
from npusim.numerics.library.alu import Value
from npusim.numerics.library.rows import (
    LANES,
    extreme,
    floor_power,
    fold,
    groups,
    join,
    lower_power,
    onto,
    running,
    stacked,
    tree,
    ungrouped,
)
from npusim.numerics.library.scratch import BLOCK_BYTES, REPEAT_BYTES

#: The register functions hold this many vectors at once.
_REGISTERS = 16


class Reduced(NamedTuple):
    result: Value
    #: The elements of each row that it takes in the scratch, and that it overwrites when it works in place.
    in_scratch: int = 0
    in_place: int = 0


def lanes_of(x: Value) -> int:
    """The elements of one repeat. Eight-byte elements take two registers."""
    return max(REPEAT_BYTES // x.dtype.itemsize, LANES)


def _halving(name: str, x: Value) -> Value:
    return extreme(name, x) if name in ("Max", "Min") else fold(name, x)


def _neighbours(name: str, x: Value) -> Value:
    """Neighbours combined, level by level."""
    if name != "Mul":
        return tree(x) if name == "Add" else extreme(name, x)
    while (n := x.shape[-1]) > 1:
        x = join(x[..., : n - 1 : 2] * x[..., 1::2], x[..., n - n % 2 :])
    return x


def _by_sixteens(name: str, x: Value) -> Value:
    """A power of two of elements: each 16 neighbours are folded to one while there are as many, then the rest."""
    while x.shape[-1] >= _REGISTERS:
        x = ungrouped(fold(name, groups(x, _REGISTERS)))
    return fold(name, x)


def memory_rows(name: str, x: Value) -> Reduced:
    """AR with memory functions. Where a result passes through a copy by Adds, -0 becomes +0."""
    n, block, lanes = x.shape[-1], BLOCK_BYTES // x.dtype.itemsize, lanes_of(x)
    if name == "Add":
        if n <= lanes:
            return Reduced(tree(x))
        return Reduced(tree(fold(name, x, lower_power(n))), lower_power(n), lower_power(n))
    if name == "Mul":
        head = lower_power(n) if n > block else block
        return Reduced(fold(name, x) + 0, head, min(head, n))
    head = 0 if n <= block else block if n < lanes else lanes
    return Reduced(extreme(name, x), head, head)


def memory_columns(name: str, x: Value) -> Reduced:
    """RA with memory functions."""
    n, result = x.shape[-1], _halving(name, x)
    head = lower_power(n) if n > 1 else 0
    return Reduced(result + 0, head, max(n - floor_power(n), floor_power(n) // 2))


def register_rows(name: str, x: Value, aligned: bool, in_place: bool) -> Reduced:
    """AR with register functions. Rows of whole blocks, and those that are not, have code of their own."""
    n, block, lanes = x.shape[-1], BLOCK_BYTES // x.dtype.itemsize, lanes_of(x)
    if n <= lanes:
        by_blocks = name == "Add" and x.dtype == F32 and aligned and n < lanes // 2
        return Reduced(_neighbours(name, stacked(x, block) if by_blocks else x))
    main = floor_power(n) if in_place else lower_power(n)
    sizes = main, max(n - main, main // lanes // _REGISTERS * lanes)
    if name in ("Max", "Min"):
        return Reduced(extreme(name, x), *sizes)
    if not aligned:
        return Reduced(tree(fold(name, x, lanes)), *sizes)
    # Into the scratch go whole vectors. What is left of the tail then joins the first one.
    paired = n if in_place else n - (n - main) % lanes
    head = onto(name, onto(name, x[..., :main], x[..., main:paired]), x[..., paired:])
    vector = ungrouped(_by_sixteens(name, groups(head, lanes).swap()))
    return Reduced(_neighbours(name, vector), *sizes)


def register_columns(name: str, x: Value, aligned: bool, in_place: bool) -> Reduced:
    """RA with register functions. The order depends on whether a row of the matrix about fills one register."""
    width, n = x.shape
    if n == 1:
        return Reduced(x.alu.apply("Or", x, x))  # a copy
    main, narrow = floor_power(n) if in_place else lower_power(n), aligned and 2 * width <= lanes_of(x)
    sizes = (0, 0) if narrow and n == 2 else (main, max(n - main, main // (2 if narrow else _REGISTERS)))
    if aligned and not narrow and width <= lanes_of(x) and name in ("Add", "Mul"):
        return Reduced(_by_sixteens(name, fold(name, x, main)), *sizes)
    return Reduced(_halving(name, x), *sizes)


def cumulative_sum(x: Value, sklansky: bool) -> Value:
    """CumSum along rows, in float32. Sklansky's scan doubles the length of its finished pieces in each round."""
    wide = x.cast(F32)
    if not sklansky:
        return running(wide).cast(x.dtype)
    n, width = x.shape[-1], 1
    while width < n:
        whole = n // (2 * width) * 2 * width
        pieces = [groups(wide[..., :whole], 2 * width)] if whole else []
        pieces += [wide[..., None, whole:]] if whole < n else []
        wide = join(*[ungrouped(_carried(piece, width)) for piece in pieces])
        width *= 2
    return wide.cast(x.dtype)


def _carried(piece: Value, width: int) -> Value:
    """The total of the first `width` elements added to each of the others."""
    if piece.shape[-1] <= width:
        return piece
    return join(piece[..., :width], piece[..., width - 1 : width] + piece[..., width:])
