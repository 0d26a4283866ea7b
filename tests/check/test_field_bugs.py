"""Kinds of bug met on hardware (see tests/findings/test_field_bugs.py), here hidden behind a tiling."""

import numpy as np
import pytest
from check.parts import buffers, copy, elementwise, search

import npusim
from npusim import ascendc as ac


def operator(kernel, output, golden, takes, cores=lambda shape: 1):
    def infer(ctx):
        if not takes(ctx.inputs["x"].shape):
            raise npusim.InputError("not this shape")
        return npusim.Spec(output(ctx.inputs["x"].shape), np.float32)

    def tiling(ctx):
        return npusim.Tiling(cores(ctx.inputs["x"].shape), {"shape": ctx.inputs["x"].shape})

    return elementwise(golden=golden, infer=infer, tiling=tiling, kernel=kernel)


def stale_lanes(bug):
    def kernel(x, y, workspace, data):
        (size,) = data["shape"]
        values, partials, best, work = buffers(16384, 256, 8, 256)
        count = npusim.ceil_div(size, 64)
        ac.Duplicate(values, -np.inf, 16384)
        copy(values, x, size // 8 * 8)
        for i in range(size // 8 * 8, size):
            values.SetValue(i, x.GetValue(i))
        if not bug:
            ac.Duplicate(partials, -np.inf, 256)
        ac.WholeReduceMax(partials, values, 64, count, 1, 1, 8, ac.ReduceOrder.ORDER_ONLY_VALUE)
        ac.ReduceMax(best, partials, work, 128 if 64 < count < 128 else count)
        copy(y, best, 1)

    return operator(kernel, lambda shape: (), np.max, lambda shape: len(shape) == 1 and 0 < shape[0] <= 16000)


def shared_cache_line(bug):
    def kernel(x, y, workspace, data):
        rows, columns = data["shape"]
        for row in range(ac.GetBlockIdx(), rows, ac.GetBlockNum()):
            y.SetValue(row, x.GetValue(row * columns))

    cores = lambda shape: max(1, min(shape[0], 16)) if bug else 1  # noqa: E731
    return operator(kernel, lambda s: s[:1], lambda x: x[:, 0], lambda s: len(s) == 2 and s[1], cores)


def diagonal(bug):
    def kernel(x, y, workspace, data):
        n = data["shape"][0]
        row, one = buffers(64, 8)
        for k in range(n):
            copy(row, x[k * n], n)
            one.SetValue(0, row.GetValue(k))
            copy(y[k], row[k] if bug else one, 1)

    return operator(kernel, lambda s: s[:1], np.diag, lambda s: len(s) == 2 and s[0] == s[1] <= 64)


def packed_rows(bug):
    def kernel(x, y, workspace, data):
        rows, columns = data["shape"]
        (firsts,) = buffers(512)
        for row in range(rows):
            firsts.SetValue(row, x.GetValue(row * columns))
        copy(y, firsts, *((1, rows) if bug else (rows, 1)))

    return operator(
        kernel, lambda s: (s[0], 1), lambda x: x[:, :1], lambda s: len(s) == 2 and s[0] <= 64 and s[1]
    )


def no_core_when_empty(bug):
    def kernel(x, y, workspace, data):
        y.SetValue(0, np.prod(data["shape"]) == 0)

    cores = lambda shape: min(1, int(np.prod(shape))) if bug else 1  # noqa: E731
    return operator(kernel, lambda shape: (1,), lambda x: 1.0 * (x.size == 0), lambda shape: True, cores)


@pytest.mark.parametrize(
    ("build", "kind", "shape"),
    [
        (stale_lanes, "uninitialized", (64 * 64 + 1,)),
        (shared_cache_line, "core-race", (2, 1)),
        (diagonal, "misaligned", (2, 2)),
        (packed_rows, "uninitialized", (2, 1)),
        (no_core_when_empty, "out-of-range", (0,)),
    ],
)
def test_found_at_the_smallest_shape_and_the_fix_passes(build, kind, shape):
    failure = search(build(bug=True), fail_fast=True).failures[0]
    assert (failure.finding.kind, failure.shape) == (kind, shape)
    fixed = search(build(bug=False), effort=0.02)
    assert fixed.ok, str(fixed)
