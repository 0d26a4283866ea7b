"""AscendQuant, AscendDequant and AscendAntiQuant, against exact arithmetic."""

import numpy as np
import pytest
from library.harness import kinds

from npusim import ascendc as ac
from tools.docs.launching import on_chip, scratch

F16, F32, A5 = np.float16, np.float32, "ascend950"
RANDOM = np.random.default_rng(0)
#: Small whole numbers and powers of two, with which no step rounds.
X = RANDOM.integers(-15, 16, (4, 64))
SCALES, OFFSETS = 2.0 ** RANDOM.integers(0, 3, 256), RANDOM.integers(-3, 4, 256)


def result(body, soc, dtype, *inputs, shape=X.shape):
    out = np.zeros(shape, dtype)
    assert not on_chip(body, soc, [out], *inputs).findings
    return out


def test_quant_rounds_ties_to_even_and_saturates(soc):
    x = F16([0.5, 1.5, 2.5, -0.5, -1.5, 127.5, 300, -300, np.inf, -np.inf])
    y = result(lambda *t: ac.AscendQuant(*t, 1.0, 0.0, 10), soc, np.int8, x, shape=10)
    assert y.tolist() == [0, 2, 2, 0, -2, 127, 127, -128, 127, -128]


def test_quant_takes_float32_through_float16(soc):
    """100.51 is nearer to 101, but its float16 is 100.5, which is a tie."""
    assert result(lambda *t: ac.AscendQuant(*t, 1.0, 0.0, 1), soc, np.int8, F32([100.51]), shape=1) == 100


@pytest.mark.parametrize("dtype", [F16, F32])
def test_quant_by_channel(dtype, soc):
    inputs = (each.astype(dtype) for each in (X, SCALES[:64], OFFSETS[:64]))
    assert (result(ac.AscendQuant, soc, np.int8, *inputs) == X * SCALES[:64] + OFFSETS[:64]).all()


@pytest.mark.parametrize(("dtype", "spoilt"), [(F32, True), (F16, False)])
def test_the_910b_converts_float32_scales_where_they_lie(dtype, spoilt, soc):
    def twice(dst, *sources):
        for _ in range(2):
            ac.AscendQuant(dst, *sources, 0.0)

    run = on_chip(
        twice,
        soc,
        [np.zeros(X.shape, np.int8)],
        X.astype(dtype),
        SCALES[:64].astype(dtype),
        on_fault="report",
    )
    assert kinds(run) == ["uninitialized"] * (spoilt and soc != A5)


def test_dequant_by_a_number_a_column_and_a_packed_scale(soc):
    x, scales = np.int32(X), F32(SCALES[:64])
    assert (result(lambda *t: ac.AscendDequant(*t, 0.5, (4, 64, 64)), soc, F32, x) == X / 2).all()
    assert (result(ac.AscendDequant, soc, F32, x, scales) == X * scales).all()
    assert (
        result(ac.AscendDequant, soc, F16, x, scales.view(np.uint32).astype(np.uint64)) == X * scales
    ).all()


def test_antiquant_by_channel_by_row_and_by_a_number(soc):
    x, offsets, scales = np.int8(X), F16(OFFSETS), F16(SCALES)
    y = result(
        lambda *t: ac.AscendAntiQuant(False, *t, 4, (1, 64, 1, 64)), soc, F16, x, offsets[:64], scales[:64]
    )
    assert (y == (X + offsets[:64]) * scales[:64]).all()
    y = result(
        lambda *t: ac.AscendAntiQuant(True, *t, 64, (8, 4 if soc == A5 else 1, 8, 1)),
        soc,
        F16,
        x,
        offsets[:8],
        scales[:8],
    )
    assert (y == (X + offsets[:4, None]) * scales[:4, None]).all()
    assert (result(lambda *t: ac.AscendAntiQuant(False, *t, 1.0, 2.0, 4), soc, F16, x) == (X + 1) * 2).all()


def test_the_950_counts_transposed_rows_by_the_width_of_the_offset():
    def body(*tensors):
        ac.AscendAntiQuant(True, *tensors, 64, (4, 1, 4, 1))

    run = on_chip(body, A5, [y := np.zeros(X.shape, F16)], np.int8(X), F16(OFFSETS[:4]), F16(SCALES[:4]))
    assert kinds(run) == ["portability"] and y[0].any() and not y[1:].any()


def test_antiquant_of_int4_takes_the_low_half_of_a_byte_first():
    def body(dst, src):
        ac.AscendAntiQuant(False, dst, src.ReinterpretCast("int4"), 0.0, 1.0, scratch(1024), 1)

    y = result(body, "ascend910b", F16, np.full(32, 0x8F, np.uint8), shape=64)
    assert y.tolist() == [-1, -8] * 32


#: The policy, kDim, groupSize, and the shape of the factors with the copies that spread them over X.
POLICIES = [
    ("PER_TOKEN", 1, 0, (4, 1), (1, 64)),
    ("PER_GROUP", 1, 32, (4, 2), (1, 32)),
    ("PER_GROUP", 0, 32, (1, 64), (4, 1)),
]


@pytest.mark.parametrize(("policy", "axis", "group", "shape", "copies"), POLICIES)
def test_a_factor_for_each_token_or_group(policy, axis, group, shape, copies):
    scale, offset = (
        np.kron(each[: np.prod(shape)].reshape(shape), np.ones(copies)) for each in (SCALES, OFFSETS)
    )
    para, factors = (4, 64, 256, group), (F16(SCALES), F16(OFFSETS))

    def quant(*tensors):
        ac.AscendQuant(ac.AscendQuantConfig(True, axis), ac.AscendQuantPolicy[policy], *tensors, para)

    def dequant(*tensors):
        ac.AscendDequant(ac.AscendDeQuantConfig(False, axis), ac.AscendDeQuantPolicy[policy], *tensors, para)

    def antiquant(*tensors):
        ac.AscendAntiQuant(
            ac.AscendAntiQuantConfig(True, False, axis), ac.AscendAntiQuantPolicy[policy], *tensors, para
        )

    assert (result(quant, A5, np.int8, F16(X), *factors) == X * scale + offset).all()
    assert (result(dequant, A5, F32, np.int32(X), F32(SCALES), F32(OFFSETS)) == X * scale).all()
    assert (result(antiquant, A5, F16, np.int8(X), *factors) == (X + offset) * scale).all()
    run = on_chip(quant, "ascend910b", [np.int8(X)], F16(X), *factors, on_fault="report")
    assert kinds(run) == ["unsupported"]


@pytest.mark.parametrize(
    ("policy", "shape"), [("PER_TENSOR", ()), ("PER_CHANNEL", (64,)), ("PER_TOKEN", (4, 1))]
)
def test_the_newer_spellings(policy, shape):
    scale, offset = (each[: np.prod(shape, dtype=int)].reshape(shape) for each in (SCALES, OFFSETS))
    policy = ac.QuantizePolicy[policy]

    def computed(name, config, dtype, x, wide):
        factors = wide(scale), wide(offset)
        tensors, numbers = (factors, ()) if shape else ((), factors)
        return result(lambda *t: getattr(ac, name)(config, *t, *numbers, X.shape), A5, dtype, x, *tensors)

    assert (computed("Quantize", (policy, True), np.int8, F16(X), F32) == X * scale + offset).all()
    assert (computed("Dequantize", (policy, False), F32, np.int32(X), F32) == X * scale).all()
    assert (computed("AntiQuantize", (policy, True), F16, np.int8(X), F16) == (X + offset) * scale).all()


def test_the_newer_spellings_round_once():
    """1 + 2^-11 is a tie in float16. Rounded before the product, it would give 3."""
    config, x = (ac.QuantizePolicy.PER_TENSOR, True), np.ones(32, np.int8)
    y = result(lambda *t: ac.AntiQuantize(config, *t, F16(3), F16(2**-11), (1, 32)), A5, F16, x, shape=32)
    assert y[0] == 3 + 2**-9


def test_the_910b_spreads_transposed_scales_in_eights():
    def body(*tensors):
        ac.AscendAntiQuant(True, *tensors, 64, (4, 1, 4, 1))

    run = on_chip(
        body, "ascend910b", [F16(X)], np.int8(X), F16(OFFSETS[:4]), F16(SCALES[:4]), on_fault="report"
    )
    assert kinds(run) == ["out-of-range"]
