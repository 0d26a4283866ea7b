"""Whether the rounding errors of a result all lie on one side."""

from typing import NamedTuple

import numpy as np

from npusim.numerics.casts import round_to
from npusim.numerics.dtypes import F64, is_float

_SAMPLE = 1 << 16
#: It takes so many wrong elements, of so many distinct values: one value that is repeated always errs alike.
_FEWEST, _FEWEST_FLOATS, _FEWEST_INTEGERS = 32, 32, 4
#: The least share of the elements that is wrong, and of those that is on one side.
_WRONG, _ONE_SIDED = 0.1, 0.97


class Bias(NamedTuple):
    #: Where the errors lie, and the rounding mode that has that effect.
    side: str
    mode: str
    #: Of the elements looked at, and the flat index of the first.
    share: float
    first: int


def one_sided(actual: np.ndarray, golden: np.ndarray) -> Bias | None:
    """Compares the first elements with the golden values, rounded to nearest."""
    floats = is_float(actual.dtype)
    with np.errstate(all="ignore"):
        got, wanted = actual.flat[:_SAMPLE].astype(F64), golden.flat[:_SAMPLE].astype(F64)
        wanted = round_to(wanted, actual.dtype).astype(F64) if floats else np.rint(wanted)
        wrong = np.flatnonzero((got != wanted) & np.isfinite(got - wanted))
    if wrong.size < max(_FEWEST, _WRONG * got.size):
        return None
    share, got, wanted = wrong.size / got.size, got[wrong], wanted[wrong]
    for side, mode, there in (
        ("nearer to zero", "CAST_TRUNC", np.abs(got) < np.abs(wanted)),
        ("too low", "CAST_FLOOR", got < wanted),
        ("too high", "CAST_CEIL", got > wanted),
    ):
        if there.mean() >= _ONE_SIDED:
            varied = np.unique(wanted).size >= (_FEWEST_FLOATS if floats else _FEWEST_INTEGERS)
            return (
                Bias(side, mode, share * float(there.mean()), int(wrong[there.argmax()])) if varied else None
            )
    return None
