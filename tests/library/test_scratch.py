"""Scratch: how much each function needs, what it overwrites, what the host advises, and the passes it costs."""

from collections import Counter

import numpy as np
import pytest
from library.harness import assert_same_bits, buffer, compute, findings, kinds, leave_free, recorded, simulate

import npusim
from npusim import ascendc as ac

X = np.linspace(0.1, 0.9, 1000, dtype=np.float32)

#: From the vendor's kernel-side source for the 910b: the bytes below which a chunk is empty (float32, float16).
HARD_MINIMUM = {
    "Sin": (384, 512),
    "Cos": (384, 512),
    "Tan": (512, 640),
    "Asin": (512, 384),
    "Acos": (512, 384),
    "Atan": (640, 768),
    "Tanh": (128, 256),
    "Asinh": (384, 384),
    "Acosh": (128, 256),
    "Sigmoid": (32, 32),
    "Erf": (384, 512),
    "Log2": (0, 128),
    "Floor": (0, 128),
    "Ceil": (128, 128),
    "Round": (0, 128),
    "Trunc": (128, 128),
    "Sign": (384, 192),
}
EVERY = pytest.mark.parametrize(
    ("name", "dtype"), [(name, dtype) for name in HARD_MINIMUM for dtype in (np.float32, np.float16)]
)


def given(name, size, **keywords):
    def body(pipe, dst, *sources):
        scratch = buffer(pipe, np.uint8, size + 32)[32]
        getattr(ac, name)(dst, *sources, scratch, 1000, **keywords)

    return body


def left(name, soc, size):
    def body(pipe, dst, src):
        leave_free(pipe, soc, size)
        getattr(ac, name)(dst, src, 1000)

    return body


def query(name, soc, shape, itemsize):
    platform = [npusim.load_soc(soc)] if name == "Round" else []
    return getattr(ac, f"Get{name}MaxMinTmpSize")(*platform, shape, itemsize, False)


@EVERY
def test_the_least_scratch_that_runs_and_one_block_less(name, dtype):
    x, least, chip = X.astype(dtype), HARD_MINIMUM[name][dtype == np.float16], "ascend910b"
    for body in (given(name, least), left(name, chip, least)):
        out, run = simulate(body, chip, x, x)
        assert set(kinds(run)) <= {"portability"}
        assert_same_bits(out, compute(name, chip, x))
    if least:
        for body in (given(name, least - 32), left(name, chip, least - 32)):
            assert findings(body, chip, x, x) == ["ub-overflow"]


def test_the_overflow_gives_the_numbers_and_the_query():
    (finding,) = simulate(left("Sin", "ascend910b", 352), "ascend910b", X, X)[1].findings
    for part in ("needs 384 B", "left 352 B", "at least 768 B", "GetSinMaxMinTmpSize"):
        assert part in finding.message


@EVERY
def test_ascend950_needs_none(name, dtype):
    x = X.astype(dtype)
    assert findings(given(name, 0), "ascend950", x, x) == []
    asks_anyway = name in ("Sin", "Cos", "Sigmoid", "Erf")
    assert findings(left(name, "ascend950", 0), "ascend950", x, x) == ["portability"] * asks_anyway


@EVERY
def test_what_the_host_advises_is_enough(name, dtype, soc):
    x = X.astype(dtype)
    for size in query(name, soc, x.shape, x.itemsize):
        assert findings(given(name, size), soc, x, x) == []


@pytest.mark.parametrize(
    ("dtype", "scalar", "least"),
    [(np.float32, False, 768), (np.float32, True, 896), (np.float16, True, 1152), (np.int32, False, 768)],
)
def test_the_scratch_of_power(dtype, scalar, least):
    x, chip = np.full(1000, 2, dtype), "ascend910b"
    y = 2 if scalar else x
    assert set(findings(given("Power", least), chip, x, x, y)) <= {"portability"}
    assert findings(given("Power", least - 32), chip, x, x, y) == ["ub-overflow"]
    for size in ac.GetPowerMaxMinTmpSize(
        x.shape, np.shape(y) or (1,), dtype == np.int32, x.itemsize, soc=chip
    ):
        assert findings(given("Power", size), chip, x, x, y) == []


@pytest.mark.parametrize(
    ("name", "config"),
    [
        ("Sin", ac.SinConfig(ac.SinAlgo.RADIAN_REDUCTION)),
        ("Cos", ac.CosConfig(ac.CosAlgo.RADIAN_REDUCTION)),
    ],
)
def test_radian_reduction_needs_scratch_on_ascend950(name, config):
    most, least = getattr(ac, f"Get{name}MaxMinTmpSize")(config, X.shape, 4, False)
    assert most == least == 2 * 4 * 1024 + 32
    assert findings(given(name, least, config=config), "ascend950", X, X) == []
    assert findings(given(name, 0, config=config), "ascend950", X, X) == ["ub-overflow"]


def test_the_sizes_of_the_vendors_host_library():
    assert ac.GetSinMaxMinTmpSize([4, 256], 4, False) == (12288, 768)
    assert ac.GetSinMaxMinTmpSize([4, 256], 4, True) == (8192, 512)
    assert ac.GetCosMaxMinTmpSize(np.array([8]), 2) == (2048, 2048)
    assert ac.GetTanhMaxMinTmpSize(1024, 2) == (8192, 1024)
    assert ac.GetAcoshMaxMinTmpSize([8], 4) == (1024, 256)
    assert ac.GetLog2MaxMinTmpSize([1024], 2) == (4096, 256)
    assert ac.GetFloorMaxMinTmpSize([1024], 4) == ac.GetLogMaxMinTmpSize([8], 2) == (0, 0)
    assert ac.GetLog10MaxMinTmpSize([8], 2) == ac.GetArithProgressionMaxMinTmpSize() == (0, 0)
    assert ac.GetRoundMaxMinTmpSize("ascend910b", [1024], 2) == (2048, 256)
    assert ac.GetPowerMaxMinTmpSize([1024], [1], False, 4, soc="ascend910b") == (20736, 1536)
    assert ac.GetPowerMaxMinTmpSize([1024], [1], False, 4, soc="ascend950") == (12288, 12288)


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: ac.GetSinMaxMinTmpSize([8], 32), "typeSize"),
        (lambda: ac.GetTanMaxMinTmpSize([-1], 4), "negative"),
        (lambda: ac.GetPowerMaxMinTmpSize([8], [8], False, 4), "soc="),
        (lambda: ac.GetBroadCastMaxMinTmpSize("ascend910b", [8], [8, 8], 4), "two shapes"),
    ],
)
def test_a_bad_query_names_its_cause(call, cause):
    with pytest.raises(npusim.InputError, match=cause):
        call()


@pytest.mark.parametrize(("chip", "expected"), [("ascend910b", 1280), ("ascend950", 12000)])
def test_in_a_tiling_function_the_query_knows_the_chip(chip, expected):
    def tiling(ctx):
        shape = ctx.inputs["x"].shape
        return npusim.Tiling(1, None, workspace_size=ac.GetPowerMaxMinTmpSize(shape, shape, False, 4)[1])

    op = npusim.Operator("p", inputs=["x"], outputs=["y"], dtypes=[np.float32], tiling=tiling, kernel=print)
    assert op.tile(X, soc=chip).workspace_size == expected


@pytest.mark.parametrize(("chip", "expected"), [("ascend910b", ["uninitialized"]), ("ascend950", [])])
@pytest.mark.parametrize("on_the_stack", [False, True])
def test_data_kept_in_the_scratch_is_lost(on_the_stack, chip, expected):
    def body(pipe, dst, src):
        kept = ac.PopStackBuffer(np.float32) if on_the_stack else buffer(pipe, np.float32, 1000)
        ac.Duplicate(kept, 1, 1000)
        ac.Sin(dst, src, *([] if on_the_stack else [kept.ReinterpretCast(np.uint8)]), 1000)
        return kept

    assert findings(body, chip, X, X) == expected


def test_data_beyond_the_scratch_tensors_length_survives():
    def body(pipe, dst, src):
        both = buffer(pipe, np.float32, 1256)
        ac.Duplicate(both, 1, 1256)
        scratch = both.ReinterpretCast(np.uint8)
        scratch.SetSize(1024)
        ac.Tanh(dst, src, scratch, 1000)
        return both[256]

    assert findings(body, "ascend910b", X, X) == []


def test_scratch_over_an_operand_is_an_overlap():
    def body(pipe, dst, src):
        ac.Erf(dst, src, src.ReinterpretCast(np.uint8), 1000)

    assert kinds(simulate(body, "ascend910b", X, X)[1]) == ["overlap"]


def steps(name, soc, size, x=X):
    instruction, _ = recorded(name, given(name, size), soc, x, x)
    assert instruction.cost.unit == "library"
    return Counter({(step.unit, step.repeats): times for step, times in instruction.cost.steps})


def test_the_cost_follows_the_chunks():
    """The vendor's Sin is 9 Muls, 5 Adds, 6 Mul, 4 Sub, 2 Cast and an Add. 1536 B hold chunks of 128."""
    once = {"Muls": 9, "Adds": 5, "Mul": 6, "Sub": 4, "Cast": 2, "Add": 1}
    assert steps("Sin", "ascend910b", 12288) == {(unit, 16): n for unit, n in once.items()}
    assert steps("Sin", "ascend910b", 1536) == {(unit, 2): 8 * n for unit, n in once.items()}
    three_of_320_and_one_of_40 = {(unit, 5): 3 * n for unit, n in once.items()}
    three_of_320_and_one_of_40 |= {(unit, 1): n for unit, n in once.items()}
    assert steps("Sin", "ascend910b", 3840) == three_of_320_and_one_of_40
    assert steps("Sin", "ascend950", 1536) == steps("Sin", "ascend910b", 12288)


def test_only_ascend910b_widens_half_to_round_it():
    x = X.astype(np.float16)
    assert steps("Floor", "ascend910b", 4096, x) == {("Cast", 16): 3}
    assert steps("Floor", "ascend950", 4096, x) == {("Cast", 8): 1}


def test_factor_sizes_are_those_of_the_vendors_host_library():
    assert [ac.GetSinTmpBufferFactorSize(size) for size in (4, 2)] == [(3, 0), (8, 0)]
    assert ac.GetCosTmpBufferFactorSize(typeSize=2) == (8, 0)
    assert [ac.GetLog2TmpBufferFactorSize(size) for size in (4, 2)] == [(0, 0), (2, 0)]
    assert ac.GetAtanTmpBufferFactorSize(2) == (12, 0)
    full_range = ac.SinConfig(ac.SinAlgo.RADIAN_REDUCTION)
    assert [ac.GetSinTmpBufferFactorSize(full_range, size) for size in (4, 2)] == [(2, 32), (4, 0)]
    assert ac.GetSinTmpBufferFactorSize(ac.SinConfig(), 4) == (0, 0)
    assert [ac.GetRoundTmpBufferFactorSize(soc, 2) for soc in ("ascend910b", "ascend950")] == [(1, 0), (0, 0)]
    power = ac.GetPowerTmpBufferFactorSize
    assert power(True, False, False, 4, soc="ascend910b") == (5, 256)
    assert power(True, True, True, 4, soc="ascend910b") == (6, 0)
    assert power(True, True, False, 2, soc="ascend910b") == (14, 256)
    assert power(True, True, False, 2, soc="ascend950") == (6, 0)
    with pytest.raises(npusim.InputError, match="typeSize"):
        ac.GetTanTmpBufferFactorSize(32)
