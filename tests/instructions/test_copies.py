"""DataCopy and DataCopyPad against a twin that moves one burst at a time."""

import random

import ml_dtypes
import numpy as np
import pytest
from instructions.ub_harness import A2, A5, F16, F32, Holed, holes, noise, ramp, result, same_bits

import npusim
from npusim import ascendc as ac

BYTES = 2048
DTYPES = [np.dtype(each) for each in (np.int8, F16, ml_dtypes.bfloat16, F32, np.int64)]
NO_PADDING = (False, 0, 0, 0)


def between(soc, body, ub, gm, dry=False):
    """Calls `body(local, gm)` with `ub` in UB. Returns both arrays afterwards and the kinds of the findings."""

    def kernel(image, gm):
        buffer = ac.TBuf()
        ac.TPipe().InitBuffer(buffer, ub.nbytes)
        local = buffer.Get(ub.dtype)
        ac.DataCopy(local, image, ub.size)
        ac.PipeBarrier(ac.PIPE_ALL)
        body(local, gm)
        ac.PipeBarrier(ac.PIPE_ALL)
        ac.DataCopy(image, local, ub.size)

    arrays = [npusim.Spec(each.shape, each.dtype) if dry else each.copy() for each in (ub, gm)]
    run = npusim.launch(kernel, *arrays, soc=soc, on_fault="report")
    return *arrays, " ".join(sorted({each.kind for each in run.findings}))


def draws(dtype):
    for seed in range(8):
        yield (
            random.Random(f"{dtype} {seed}"),
            *(noise(BYTES // dtype.itemsize, dtype, [seed, i]) for i in (0, 1)),
        )


def moved(dst, src, count, length, src_pitch, dst_pitch):
    """`dst` after `count` bursts. Lengths and pitches are in bytes."""
    dst, src = dst.copy().view(np.uint8), src.view(np.uint8)
    for burst in range(count):
        dst[burst * dst_pitch :][:length] = src[burst * src_pitch :][:length]
    return dst.tobytes()


def whole_blocks(size):
    return size + -size % 32


@pytest.mark.parametrize("dtype", DTYPES, ids=str)
def test_data_copy_counts_blocks_in_all_three_directions(soc, dtype):
    for rng, ub, gm in draws(dtype):
        params = count, length, src_gap, dst_gap = (
            rng.randint(1, 4),
            rng.randint(1, 5),
            rng.randint(0, 3),
            rng.randint(0, 3),
        )
        layout = (count, 32 * length, 32 * (length + src_gap), 32 * (length + dst_gap))
        loaded, _, found = between(soc, lambda local, gm, p=params: ac.DataCopy(local, gm[1], p), ub, gm)
        assert (loaded.tobytes(), found) == (moved(ub, gm[1:], *layout), ""), params
        _, stored, found = between(soc, lambda local, gm, p=params: ac.DataCopy(gm, local, p), ub, gm)
        assert (stored.tobytes(), found) == (moved(gm, ub, *layout), ""), params
        assert result(soc, lambda d, s, p=params: ac.DataCopy(d, s, p), ub, gm).tobytes() == moved(
            ub, gm, *layout
        )


@pytest.mark.parametrize("dtype", DTYPES, ids=str)
@pytest.mark.parametrize("struct", [ac.DataCopyParams, ac.DataCopyExtParams])
def test_a_padded_store_writes_exactly_its_bytes(soc, dtype, struct):
    for rng, ub, gm in draws(dtype):
        count, length = rng.randint(1, 4), rng.randint(1, 40) * dtype.itemsize
        src_gap, dst_gap = rng.randint(0, 2), rng.randint(0, 9) * dtype.itemsize
        params = struct(count, length, src_gap, dst_gap)
        _, after, found = between(soc, lambda local, gm, p=params: ac.DataCopyPad(gm, local, p), ub, gm)
        expected = moved(gm, ub, count, length, whole_blocks(length) + 32 * src_gap, length + dst_gap)
        assert (after.tobytes(), found) == (expected, ""), params


@pytest.mark.parametrize("dtype", DTYPES, ids=str)
@pytest.mark.parametrize("is_pad", [False, True])
@pytest.mark.parametrize("sides", [False, True])
def test_a_padded_load(soc, dtype, is_pad, sides):
    per_block, given = 32 // dtype.itemsize, 0 if dtype.itemsize == 8 else 5
    for rng, ub, gm in draws(dtype):
        count, length, src_gap, dst_gap = (
            rng.randint(1, 4),
            rng.randint(1, 40),
            rng.randint(0, 9),
            rng.randint(0, 2),
        )
        left, right = (rng.randint(0, per_block), rng.randint(1, per_block)) if sides else (0, 0)
        row = whole_blocks((left + length + right) * dtype.itemsize) // dtype.itemsize
        expected = ub.copy()
        for burst in range(count):
            data, into = (
                gm[burst * (length + src_gap) :][:length],
                expected[burst * (row + dst_gap * per_block) :],
            )
            into[:row] = (given if is_pad else 7) if sides or (is_pad and soc == A5) else data[0]
            into[left : left + length] = data
        params = ac.DataCopyExtParams(count, length * dtype.itemsize, src_gap * dtype.itemsize, dst_gap, 0)

        def body(local, gm, params=params, padding=(is_pad, left, right, given)):
            ac.SetPadValue(dtype.type(7))
            ac.DataCopyPad(local, gm, params, padding)

        after, _, found = between(soc, body, ub, gm)
        assert (after.tobytes(), found) == (expected.tobytes(), ""), (params, left, right)


def test_the_same_load_takes_each_new_padding_value(soc):
    def body(local, gm):
        for value in (1, 2):
            ac.DataCopyPad(local, gm, (1, 4, 0, 0, 0), (True, 0, 7, value))
            ac.PipeBarrier(ac.PIPE_MTE2)

    same_bits(between(soc, body, ramp(8), ramp(8, first=9))[0], [9] + [2] * 7)


@pytest.mark.parametrize("dtype", [np.int8, np.int16, np.int32, F16, ml_dtypes.bfloat16, F32])
@pytest.mark.parametrize(
    ("mode", "meaning"),
    [(ac.SetAtomicAdd, np.add), (ac.SetAtomicMax, np.maximum), (ac.SetAtomicMin, np.minimum)],
)
def test_atomic_stores(soc, dtype, mode, meaning):
    def body(local, gm):
        mode(dtype)
        ac.DataCopyPad(gm, local, (1, 5 * gm.dtype.itemsize, 0, 0, 0))
        ac.SetAtomicNone()

    ub, gm = noise(32, dtype), noise(6, dtype, 1)
    _, after, found = between(soc, body, ub, gm)
    assert found == ""
    same_bits(after, [*meaning(ub[:5], gm[:5]), gm[5]])


@pytest.mark.parametrize("dry", [False, True])
def test_undefined_elements_move_with_a_copy(soc, dry):
    assert holes(
        soc, lambda d, s: ac.DataCopy(d, s, (2, 1, 1, 0)), ramp(16), Holed(ramp(24), 9, 17), dry=dry
    ) == [9]


def load(params, padding=NO_PADDING, **options):
    return lambda local, gm: ac.DataCopyPad(local, gm, params, padding, **options)


@pytest.mark.parametrize("dry", [False, True])
@pytest.mark.parametrize(
    ("expected", "bug", "correct"),
    [
        ("truncated-copy", lambda u, g: ac.DataCopy(u, g, 12), lambda u, g: ac.DataCopy(u, g, 16)),
        ("misaligned", lambda u, g: ac.DataCopy(u[1], g, 8), lambda u, g: ac.DataCopy(u, g[1], 8)),
        (
            "unsupported",
            lambda u, g: ac.DataCopy(u.ReinterpretCast(F16), g, 16),
            lambda u, g: ac.DataCopy(u, g, 16),
        ),
        ("overlap", lambda u, g: ac.DataCopy(u[8], u, 16), lambda u, g: ac.DataCopy(u, u[8], 16)),
        ("out-of-bounds", load((1, 128, 0, 0, 0), (True, 0, 1, 0)), load((1, 124, 0, 0, 0), (True, 0, 1, 0))),
        ("out-of-bounds", load((5, 4, 0, 0, 0)), load((4, 4, 0, 0, 0))),
        ("out-of-range", load((1, 6, 0, 0, 0)), load((1, 8, 0, 0, 0))),
        ("out-of-range", load((1, 4, 0, 0, 0), (True, 9, 0, 0)), load((1, 4, 0, 0, 0), (True, 8, 0, 0))),
        ("out-of-range", load((1, 65540, 0, 0)), load((1, 4, 0, 0))),
        ("uninitialized", load((1, 4, 0, 0, 0), (False, 0, 7, 0)), load((1, 4, 0, 0, 0), (True, 0, 7, 0))),
        ("portability", load((1, 4, 0, 0), (True, 0, 7, 1)), load((1, 4, 0, 0), (True, 0, 7, 0))),
        ("portability", load((0, 4, 0, 0, 0)), load((1, 4, 0, 0, 0))),
    ],
)
def test_checks(soc, expected, bug, correct, dry):
    assert between(soc, bug, ramp(32), ramp(64), dry)[2] == expected
    assert between(soc, correct, ramp(32), ramp(64), dry)[2] == ""


@pytest.mark.parametrize(
    ("body", "lacking"),
    [
        (load((2, 8, -8, 0, 0)), "out-of-range"),
        (load((2, 8, 0, 0, 0), mode=ac.PaddingMode.Compact), "unsupported"),
    ],
)
def test_layouts_that_only_one_chip_has(soc, body, lacking):
    assert between(soc, body, ramp(32), ramp(64))[2] == {A2: lacking, A5: ""}[soc]
