"""Masks, strides and repeats against a twin that walks one lane at a time, by the manual's formula."""

import random
from dataclasses import dataclass

import ml_dtypes
import numpy as np
import pytest
from instructions.ub_harness import (
    A2,
    A5,
    F16,
    F32,
    Undefined,
    holes,
    launch,
    noise,
    ramp,
    result,
    same_bits,
    verdict,
)
from twins import rounding

from npusim import ascendc as ac

FORMS = ("count", "continuous", "bits", "counter", "register", "register bits", "register counter")
SEEDS = range(4)
#: Large enough for every drawn call.
BYTES = 5 * 1024


@dataclass
class Call:
    """One way to say which lanes to work on, and a (block, repeat) stride for each operand."""

    form: str
    per_repeat: int
    mask: int
    repeats: int
    strides: list

    @classmethod
    def draw(cls, rng, form, sizes):
        """`sizes` are the operands' element sizes, dst first. Its blocks never land on each other."""
        per_repeat = 256 // max(sizes)
        if "count" in form:
            mask = rng.choice([1, per_repeat, per_repeat + 1, rng.randint(1, 4 * per_repeat)])
        elif "bits" in form:
            mask = rng.choice([rng.getrandbits(per_repeat) | 1, 1 << rng.randrange(per_repeat)])
        else:
            mask = rng.choice([per_repeat, rng.randint(1, per_repeat)])
        if form == "count":
            return cls(form, per_repeat, mask, 0, [(1, per_repeat * size // 32) for size in sizes])
        block = rng.randint(1, 3)
        dst = rng.choice([(1, 8), (block, 8 * block + rng.randint(0, 3)), (4, 1)])
        sources = [rng.choice([(1, 8), (rng.randint(0, 3), rng.randint(0, 20))]) for _ in sizes[1:]]
        return cls(form, per_repeat, mask, rng.randint(1, 4), [dst, *sources])

    def lanes(self):
        """The (repeat, lane) of every active element."""
        if "count" in self.form:
            return [divmod(i, self.per_repeat) for i in range(self.mask)]
        bits = self.mask if "bits" in self.form else 2**self.mask - 1
        return [(r, j) for r in range(self.repeats) for j in range(self.per_repeat) if bits >> j & 1]

    def index(self, operand, size, repeat, lane):
        (block_stride, repeat_stride), per_block = self.strides[operand], 32 // size
        byte = 32 * (repeat * repeat_stride + lane // per_block * block_stride) + lane % per_block * size
        return byte // size

    def issue(self, instruction, *operands, loose_strides=False):
        if self.form == "count":
            instruction(*operands, self.mask)
            return
        dtype = F16 if self.per_repeat == 128 else F32
        params = tuple(stride for column in zip(*self.strides, strict=True) for stride in column)
        rest = (self.repeats, *(params if loose_strides else [params]))
        high, low = divmod(self.mask, 2**64)
        if "counter" in self.form:
            ac.SetMaskCount()
        if "register" in self.form:
            mode = ac.MaskMode.COUNTER if "counter" in self.form else ac.MaskMode.NORMAL
            ac.SetVectorMask(dtype, mode, *((high, low) if "bits" in self.form else (self.mask,)))
            instruction(*operands, ac.MASK_PLACEHOLDER, *rest, isSetMask=False)
        else:
            instruction(*operands, [low, high] if self.form in ("bits", "counter") else self.mask, *rest)
        ac.SetMaskNorm()


def rounded(value, dtype):
    if dtype.kind in "iu":
        return rounding.to_integer(value, dtype, wrap=True)
    return rounding.to_float(value, dtype)


def by_lanes(call, meaning, dst, *sources):
    expected, values = rounding.numbers(dst), [rounding.numbers(source) for source in sources]
    for lane in call.lanes():
        given = [values[i][call.index(i + 1, source.itemsize, *lane)] for i, source in enumerate(sources)]
        expected[call.index(0, dst.itemsize, *lane)] = meaning(*given)
    return rounding.array_of(expected, dst.dtype)


def cases(form, *dtypes):
    """Seeded calls, each with arrays for its operands."""
    dtypes = [np.dtype(dtype) for dtype in dtypes]
    for seed in SEEDS:
        call = Call.draw(random.Random(f"{form} {dtypes} {seed}"), form, [dtype.itemsize for dtype in dtypes])
        yield call, [noise(BYTES // dtype.itemsize, dtype, [seed, i]) for i, dtype in enumerate(dtypes)]


def check(soc, call, instruction, meaning, arrays, *scalars, **how):
    run, after = launch(soc, lambda *tensors: call.issue(instruction, *tensors, *scalars, **how), *arrays)
    assert not run.findings, call
    for actual, expected in zip(after, [by_lanes(call, meaning, *arrays), *arrays[1:]], strict=True):
        assert actual.tobytes() == expected.tobytes(), call


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize(
    ("soc", "dtype"),
    [
        (A2, F16),
        (A2, F32),
        (A2, np.int16),
        (A2, np.int32),
        (A5, F32),
        (A5, ml_dtypes.bfloat16),
        (A5, np.uint32),
    ],
)
def test_two_sources(soc, dtype, form):
    for call, arrays in cases(form, dtype, dtype, dtype):
        check(soc, call, ac.Sub, lambda a, b: rounded(a - b, np.dtype(dtype)), arrays)


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("dtype", [F16, np.dtype(np.int32)])
def test_one_source_and_none(soc, dtype, form):
    for call, arrays in cases(form, dtype, dtype):
        check(soc, call, ac.Muls, lambda a: rounded(3 * a, dtype), arrays, 3)
    for call, arrays in cases(form, dtype):
        check(soc, call, ac.Duplicate, lambda: 7, arrays, 7, loose_strides=True)


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize(("dst", "src"), [(F32, F16), (F16, F32), (np.int8, F16), (F16, np.uint8)])
def test_operands_of_two_widths(dst, src, form):
    round_to = rounding.to_integer if dst is np.int8 else rounding.to_float
    for call, arrays in cases(form, dst, src):
        check(A2, call, ac.Cast, lambda a: round_to(a, dst), arrays, ac.RoundMode.CAST_NONE)


@pytest.mark.parametrize(("soc", "form"), [*((A2, f) for f in FORMS[:3]), *((A5, f) for f in FORMS[:4])])
def test_select_takes_one_bit_a_lane_whatever_the_strides(soc, form):
    for call, (dst, src0, src1) in cases(form, F16, F16, F16):
        bits, expected = noise(64, np.uint8), dst.copy()
        for repeat, lane in call.lanes():
            chosen = 1 if np.unpackbits(bits, bitorder="little")[128 * repeat + lane] else 2
            expected[call.index(0, 2, repeat, lane)] = (src0, src1)[chosen - 1][
                call.index(chosen, 2, repeat, lane)
            ]

        def body(*tensors, call=call):
            call.issue(ac.Select, *tensors, ac.SELMODE.VSEL_TENSOR_TENSOR_MODE)

        same_bits(result(soc, body, dst, bits, src0, src1), expected)


@pytest.mark.parametrize("form", FORMS[1:])
def test_whole_reduce_takes_the_active_lanes(soc, form):
    for call, (_, src) in cases(form, F16, F16):
        rows = {}
        for repeat, lane in call.lanes():
            rows.setdefault(repeat, [-0.0] * 128)[lane] = float(src[call.index(1, 2, repeat, lane)])

        def reduce(dst, src, mask, repeats, params, **options):
            ac.WholeReduceSum(dst, src, mask, repeats, 1, params[1], params[3], **options)

        after = result(soc, lambda *tensors, call=call: call.issue(reduce, *tensors), np.zeros(16, F16), src)
        same_bits(after, [rounding.tree_sum(row, F16) for row in rows.values()] + [0] * (16 - len(rows)))


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("dry", [False, True])
def test_exactly_the_active_lanes_become_defined(form, dry):
    call, (_, src) = next(cases(form, F32, F32))
    written = {call.index(0, 4, *lane) for lane in call.lanes()}
    left = holes(A2, lambda *tensors: call.issue(ac.Abs, *tensors), Undefined(src.size, F32), src, dry=dry)
    assert set(left) == set(range(src.size)) - written


@pytest.mark.parametrize("form", FORMS)
def test_the_last_active_lane_decides_the_bounds(form):
    for call, (dst, src) in cases(form, F32, F32):
        blocks = max(call.index(1, 4, *lane) for lane in call.lanes()) // 8 + 1

        for skip, expected in ((0, ""), (8, "out-of-bounds")):

            def body(dst, src, _, skip=skip, call=call):
                call.issue(ac.Abs, dst, src[skip])

            assert verdict(A2, body, dst, src[: 8 * blocks], src) == expected, call


def test_a_repeat_stride_of_0_accumulates_through_src1(soc):
    def body(total, rows):
        ac.Add(total, rows, total, 64, 3, (1, 1, 1, 0, 8, 0))

    same_bits(result(soc, body, np.ones(64, F32), ramp(192)), 1 + ramp(192).reshape(3, 64).sum(axis=0))


def test_the_count_form_discards_the_mask_only_where_the_chip_does(soc):
    def body(dst, other):
        for _ in range(2):  # the second call is one that was decoded before
            ac.SetVectorMask(F32, 5)
            ac.Duplicate(other, 0, 8)
        ac.Duplicate(dst, 1, ac.MASK_PLACEHOLDER, 1, 1, 8, isSetMask=False)

    assert result(soc, body, np.zeros(64, F32), np.zeros(8, F32)).sum() == {A2: 64, A5: 5}[soc]


@pytest.mark.parametrize(
    ("expected", "bug", "correct"),
    [
        ("misaligned", lambda d, s: ac.Abs(d[4], s, 8), lambda d, s: ac.Abs(d[8], s, 8)),
        (
            "out-of-range",
            lambda d, s: ac.Abs(d, s, 8, 257, (1, 1, 0, 0)),
            lambda d, s: ac.Abs(d, s, 8, 255, (1, 1, 0, 0)),
        ),
        (
            "out-of-range",
            lambda d, s: ac.Abs(d, s, 8, 1, (1, 1, 256, 8)),
            lambda d, s: ac.Abs(d, s, 8, 1, (1, 1, 255, 8)),
        ),
        ("out-of-range", lambda d, s: ac.Abs(d, s, -1), lambda d, s: ac.Abs(d, s, 1)),
        ("portability", lambda d, s: ac.Abs(d, s, 0), lambda d, s: ac.Abs(d, s, 1)),
        ("portability", lambda d, s: ac.Abs(d, s, 65, 1, None), lambda d, s: ac.Abs(d, s, 64, 1, None)),
        (
            "portability",
            lambda d, s: ac.Abs(d, s, [1, 1], 1, None),
            lambda d, s: ac.Abs(d, s, [1, 0], 1, None),
        ),
        ("overlap", lambda d, s: ac.Abs(d[8], d, 64), lambda d, s: ac.Abs(d[64], d, 64)),
        ("overlap", lambda d, s: ac.Abs(d[64], d, 128), lambda d, s: ac.Abs(d, d[64], 128)),
        (
            "overlap",
            lambda d, s: ac.Abs(d, s, 9, 1, (0, 1, 8, 8)),
            lambda d, s: ac.Abs(d, s, 8, 1, (0, 1, 8, 8)),
        ),
        (
            "overlap",
            lambda d, s: ac.Add(d, d, s, 64, 2, (1, 1, 1, 0, 0, 8)),
            lambda d, s: ac.Add(d, s, d, 64, 2, (1, 1, 1, 0, 8, 0)),
        ),
        ("leftover", lambda d, s: ac.SetMaskCount(), lambda d, s: (ac.SetMaskCount(), ac.SetMaskNorm())),
    ],
)
def test_checks(soc, expected, bug, correct):
    assert verdict(soc, bug, ramp(256), ramp(256)) == expected
    assert verdict(soc, correct, ramp(256), ramp(256)) == ""
