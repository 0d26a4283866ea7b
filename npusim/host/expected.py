"""Comparing an output with a device's dump, bit for bit and in ULPs."""

import numpy as np

from npusim.errors import InputError
from npusim.findings.sites import Site, locate
from npusim.host.comparison import Comparison, Difference
from npusim.host.run import Run
from npusim.host.stores import Store, store_of
from npusim.numerics.dtypes import U8, is_float
from npusim.numerics.measures import ulp_distance

_CHUNK = 1 << 18


def compare_output(run: Run, name: str, expected: np.ndarray, max_ulp: int | None = None) -> Comparison:
    """How the output `name` compares with `expected`. Without `max_ulp`, every bit must be equal."""
    actual = run.outputs.get(name)
    if not isinstance(actual, np.ndarray):
        raise InputError(f"this run of {run.name} has no values for an output {name!r}")
    if (expected.dtype, expected.size) != (actual.dtype, actual.size):
        raise InputError(
            f"'{name}' is {actual.dtype}{list(actual.shape)}, not {expected.dtype}{list(expected.shape)}"
        )
    ours, theirs = actual.reshape(-1), expected.reshape(-1)
    different = failing = largest = nans = 0
    first_different = first_failing = None
    for start in range(0, ours.size, _CHUNK):
        a, b = ours[start : start + _CHUNK], theirs[start : start + _CHUNK]
        where = np.flatnonzero((_bytes(a) != _bytes(b)).any(axis=1))
        if not where.size:
            continue
        steps, one_nan = _distances(a[where], b[where])
        failed = where if max_ulp is None else where[one_nan | (steps > max_ulp)]
        different, failing, nans = different + where.size, failing + failed.size, nans + int(one_nan.sum())
        largest = max(largest, int(steps[~one_nan].max(initial=0)))
        if first_different is None:
            first_different = start + int(where[0])
        if first_failing is None and failed.size:
            first_failing = start + int(failed[0])
    index = first_different if first_failing is None else first_failing
    first = None if index is None else _difference(run, name, index, ours, theirs)
    return Comparison(not failing, ours.size, different, failing, largest, nans, first)


def describe(name: str, first: Difference) -> str:
    """Two lines: the element, and who stored it."""
    distance = "" if first.ulp is None else f", {first.ulp:,} ULP apart"
    values = (
        f"{first.actual:.9g} ({first.actual_bits}), expected {first.expected:.9g} ({first.expected_bits})"
    )
    if first.core is None:
        stored = "no single store of a kernel could be traced to it"
    else:
        site = Site.at(first.file, first.line) if first.file and first.line else None
        stored = f"it was {Store(first.kernel or '', first.core, first.tile, site)}"
    element = f"{name}{list(first.position)}" + (
        f", element {first.index}" if len(first.position) > 1 else ""
    )
    return f"the first is {element}: {values}{distance}\n{stored}"


def _bytes(values: np.ndarray) -> np.ndarray:
    return np.ascontiguousarray(values).view(U8).reshape(values.size, -1)


def _distances(a: np.ndarray, b: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The steps between each pair, and whether just one of the pair is a NaN."""
    if a.dtype.kind == "c":
        real, imaginary = _distances(a.real, b.real), _distances(a.imag, b.imag)
        return np.maximum(real[0], imaginary[0]), real[1] | imaginary[1]
    with np.errstate(all="ignore"):
        return ulp_distance(a, b), np.isnan(a) != np.isnan(b) if is_float(a.dtype) else np.zeros(
            a.shape, bool
        )


def _difference(run: Run, name: str, index: int, ours: np.ndarray, theirs: np.ndarray) -> Difference:
    a, b = ours[index : index + 1], theirs[index : index + 1]
    steps, one_nan = _distances(a, b)
    position = tuple(map(int, np.unravel_index(index, run.outputs[name].shape)))
    bits = (f"0x{value.tobytes()[::-1].hex()}" for value in (a, b))
    ulp = None if one_nan[0] else int(steps[0])
    store = store_of(run, name, index)
    kernel, core, tile = store[:3] if store else (None, None, None)
    file, line = locate(store.site) if store and store.site else (None, None)
    return Difference(
        index, position, a.item(), b.item(), next(bits), next(bits), ulp, kernel, core, tile, file, line
    )
