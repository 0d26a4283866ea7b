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
#: The least share of a float result that the other mode must explain. A row that is scaled by one rounded factor,
#: as in a softmax, errs to one side too, but not by the same steps.
_EXPLAINED = 0.95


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
        got, exact = actual.flat[:_SAMPLE].astype(F64), golden.flat[:_SAMPLE].astype(F64)
        wanted = round_to(exact, actual.dtype).astype(F64) if floats else np.rint(exact)
        wrong = np.flatnonzero((got != wanted) & np.isfinite(got - wanted))
    if wrong.size < max(_FEWEST, _WRONG * got.size):
        return None
    if np.unique(wanted[wrong]).size < (_FEWEST_FLOATS if floats else _FEWEST_INTEGERS):
        return None
    for side, mode, key in (
        ("nearer to zero", "CAST_TRUNC", np.abs),
        ("too low", "CAST_FLOOR", np.asarray),
        ("too high", "CAST_CEIL", np.negative),
    ):
        there = key(got[wrong]) < key(wanted[wrong])
        # The mode rounds nothing the other way, and goes no further where rounding to nearest went its way.
        unexplained = (key(got) > key(exact)) | ((key(got) < key(wanted)) & (key(wanted) < key(exact)))
        if there.mean() >= _ONE_SIDED and (not floats or 1 - unexplained.mean() >= _EXPLAINED):
            return Bias(side, mode, float(there.sum()) / got.size, int(wrong[there.argmax()]))
    return None
