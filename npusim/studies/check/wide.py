"""Inputs beyond the default range, which hides a lost sign, a lost bit, and an Exp that overflows."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from npusim.host.interface import OperatorBase, mapped
from npusim.numerics.dtypes import finfo, is_float
from npusim.studies.check.case import Case, Mode, Ranges, Subject

#: Far enough for Exp to overflow float32.
LARGE_FLOAT = 100.0
#: By bytes: enough to lose bits in the float of that size, and in the next narrower integer.
_LARGE_INTEGER = {4: 2**26, 8: 2**40}


def wide_ranges(subject: Subject, case: Case) -> Ranges:
    """The ranges that the case's mode widens; none if the operator has no input for that."""
    op, family = subject.op, case.family
    row, fixed = subject.targets[family.target].row, {*subject.ranges, *family.ranges, *family.indices}
    free = [
        item.name
        for item in op.inputs
        if not (item.range or item.value or item.name in fixed or case.shapes[item.name] is None)
    ]
    if case.mode is Mode.LARGE_FLOATS:
        return {name: (-LARGE_FLOAT, LARGE_FLOAT) for name in free if is_float(row[name])}
    # Only the first input that holds numbers: a later integer may well be a shift, a power or a length.
    first = next((item.name for item in op.inputs if row[item.name] != np.bool_), None)
    if case.mode is Mode.LARGE_INTEGERS and first in free and row[first].kind in "iu":
        info = np.iinfo(row[first])
        top = _LARGE_INTEGER.get(row[first].itemsize, 1 << info.bits)
        return {first: (max(info.min, -top), min(info.max, top))}
    return {}


def overflowed(actual: np.ndarray, golden: np.ndarray) -> np.ndarray:
    """Where the result is not finite, though the golden one is well within the dtype's range."""
    if not is_float(actual.dtype):
        return np.zeros(actual.shape, bool)
    fits = np.abs(golden) < float(finfo(actual.dtype).max) / 4
    return np.asarray(fits & ~np.isfinite(actual.astype(np.float64)))


def defined_on_integers(
    op: OperatorBase, tensors: Mapping[str, Any], attrs: Mapping[str, Any], name: str, actual: np.ndarray
) -> np.ndarray:
    """Where output `name` has one right value: not where the true result may wrap or saturate."""
    if is_float(actual.dtype):  # its accuracy on large arguments is no promise, as for floats
        return np.zeros(actual.shape, bool)

    def widened(tensor: np.ndarray) -> np.ndarray:
        return tensor.astype(np.float64) if tensor.dtype.kind in "iu" else tensor

    steady = [item.name for item in op.inputs if item.value]
    floats = {key: value if key in steady else mapped(widened, value) for key, value in tensors.items()}
    own = op.golden_outputs(tensors, attrs)[name].astype(np.float64).reshape(actual.shape)
    try:
        true = op.golden_outputs(floats, attrs)[name].astype(np.float64).reshape(actual.shape)
    except Exception:  # it works on bits
        true = own
    low, high = (
        (0, 1) if actual.dtype == np.bool_ else (np.iinfo(actual.dtype).min, np.iinfo(actual.dtype).max)
    )
    return np.asarray((true == own) & (low <= true) & (true <= high))
