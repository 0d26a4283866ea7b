"""Every overload, keyword and enum member of the vendor's headers works, or is said to be our gap."""

from pathlib import Path

import ml_dtypes
import numpy as np
import pytest
from instructions.ub_harness import A2, A5, F16, F32, Undefined, launch, ramp, result, same_bits, verdict

import npusim
from npusim import ascendc as ac

U8, U32 = np.uint8, np.uint32
EVEN = (1, False, 0, (1, 1, 8, 0))


def merge(dst, src, **named):
    ac.MrgSort(dst, sortedNum=[0] * 4, validBit=3, repeatTime=1, **named)


#: Each call by keyword, and the same call by position.
KEYWORDS = {
    "Subs": (lambda d, s, z: ac.Subs(d, src0=3, src1=s, count=64), lambda d, s, z: ac.Subs(d, 3, s, 64)),
    "Adds": (lambda d, s, z: ac.Adds(d, src0=s, src1=3, count=64), lambda d, s, z: ac.Adds(d, s, 3, 64)),
    "Muls": (lambda d, s, z: ac.Muls(d, s, src1=s[5], count=64), lambda d, s, z: ac.Muls(d, s, 5, 64)),
    "Compares": (
        lambda d, s, z: ac.Compares(d.ReinterpretCast(U8), src0=s, src1=9, cmpMode=ac.CMPMODE.LT, count=64),
        lambda d, s, z: ac.Compares(d.ReinterpretCast(U8), s, 9, ac.CMPMODE.LT, 64),
    ),
    "Duplicate": (lambda d, s, z: ac.Duplicate(d, src=s[7], count=9), lambda d, s, z: ac.Duplicate(d, 7, 9)),
    "Gather": (
        lambda d, s, z: ac.Gather(d, s, z, srcBaseOffset=8, count=9),
        lambda d, s, z: ac.Duplicate(d, 2, 9),
    ),
    "GatherMask": (
        lambda d, s, z: ac.GatherMask(d, s, *EVEN, mode=ac.GatherMaskMode.VERSION_V2),
        lambda d, s, z: ac.GatherMask(d, s, *EVEN),
    ),
    "MrgSort": (
        lambda d, s, z: merge(d, s, sortList=(s, s[8], s, s), elementCountList=(1, 1, 0, 0)),
        lambda d, s, z: ac.MrgSort(d, (s, s[8], s, s), ((1, 1, 0, 0), False, 3, 1)),
    ),
    "halfBlock": (
        lambda d, s, z: ac.Abs(d, s, 64, 1, ac.UnaryRepeatParams(1, 1, 8, 8, False, blockNumber=4)),
        lambda d, s, z: ac.Abs(d, s, 64),
    ),
}


@pytest.mark.parametrize("name", KEYWORDS)
def test_the_names_that_the_headers_give_arguments(name):
    operands = (np.zeros(64, F32), ramp(64), np.zeros(64, U32))
    by_keyword, by_position = (result(A5, call, *operands) for call in KEYWORDS[name])
    assert by_position.any()
    same_bits(by_keyword, by_position)


def test_the_keywords_of_the_calls_around_copies(soc):
    def kernel(x, y):
        tile = ac.LocalTensor(F32, ac.TPosition.VECCALC, 0, 8)
        x.SetL2CacheHint(ac.CacheMode.CACHE_MODE_PERSISTENT, rwMode=ac.CacheRwMode.READ)
        ac.SetPadValue(np.float32(7), pos=ac.TPosition.VECIN)
        ac.DataCopyPad(tile, x, ac.DataCopyExtParams(1, 4), (False, 1, 0, 0))
        y.SetValue(0, tile.GetValue(0))
        ac.DataCacheCleanAndInvalid(F32, ac.CacheLine.SINGLE_CACHE_LINE, dst=y)

    y = np.zeros(1, F32)
    assert not npusim.launch(kernel, ramp(8), y, soc=soc).findings
    assert y[0] == 7


def test_the_keywords_of_a_queue_in_place_and_of_a_scalar_cast(soc):
    def kernel(y):
        pipe, que, tile = ac.TPipe(), ac.TQue(ac.TPosition.VECOUT, 0), ac.LocalTensor(F32)
        pipe.InitBuffer(que, 1, 32)
        que.AllocTensor(tensor=tile)
        ac.Duplicate(tile, ac.Cast(F32, np.int32, ac.RoundMode.CAST_FLOOR, valueIn=np.float32(2.5)), 8)
        que.EnQue(tile)
        que.DeQue(tensor=tile)
        ac.DataCopy(y, tile, 8)
        que.FreeTensor(tile)

    y = np.zeros(8, F32)
    assert not npusim.launch(kernel, y, soc=soc).findings
    same_bits(y, [2] * 8)


def test_a_field_that_no_instruction_reads_keeps_its_value():
    params = ac.BinaryRepeatParams()
    assert params.blockNumber == 8
    params.blockNumber, params.repeatStrideMode = 4, True
    assert (params.blockNumber, params.repeatStrideMode, params.dstRepStride) == (4, 1, 8)


@pytest.mark.parametrize(
    "call",
    [
        lambda x: ac.GatherMask(x, x, 1, (1, 1, 8, 0)),
        lambda x: ac.Transpose(x, x, x, ac.TransposeType.TRANSPOSE_ND2ND_021, None),
        lambda x: ac.SyncAll(config=ac.SyncAllConfig(ac.PIPE_MTE3, ac.PIPE_ALL)),
        lambda x: ac.TBuf(ac.TPosition.TSCM),
        lambda x: ac.TBuf().VacantInQue(),
        lambda x: x + x,
        lambda x: ac.DataCopy(x, x, intriParams=(1, 1, 0, 0), enhancedParams=()),
        lambda x: ac.TQue(ac.TPosition.VECIN, 1, mask=2),
        lambda x: 2 * ac.TOTAL_L1_SIZE,
        lambda x: ac.Duplicate(x, 0, ac.BLOCK_CUBE),
        lambda x: ac.Duplicate(x.ReinterpretCast(np.complex64), 0, 8),
        lambda x: ac.Abs(x, x.ReinterpretCast(np.complex64), 8),
    ],
)
def test_a_form_that_we_lack_is_our_gap(call):
    assert verdict(A5, call, ramp(64)) == "not-modelled"


def test_but_not_one_that_the_chip_lacks():
    assert verdict(A2, lambda x: ac.Add(x, x, x, 8), ramp(8, np.complex64)) == "unsupported"
    assert verdict(A5, lambda x: ac.Exp(x, x, 8), ramp(8, np.complex64)) == "unsupported"
    assert verdict(A5, lambda x: ac.SyncAll(config=ac.DEFAULT_SYNC_ALL_CONFIG), ramp(8)) == ""


#: With a subnormal operand or result, and the exact value.
SUBNORMAL = {
    "Div": ((2.0**-130, 2.0), 2.0**-131),
    "Sqrt": ((2.0**-140,), 2.0**-70),
    "Rsqrt": ((2.0**-140,), 2.0**70),
    "Reciprocal": ((2.0**127,), 2.0**-127),
    "Exp": ((-100.0,), np.exp(-100.0)),
    "Ln": ((2.0**-140,), -140 * np.log(2)),
}


@pytest.mark.parametrize("name", SUBNORMAL)
def test_a_config_decides_whether_subnormals_are_kept(name):
    inputs, exact = SUBNORMAL[name]
    operands = [np.full(8, value, F32) for value in (1, *inputs)]

    def body(algo):
        config = getattr(ac, f"{name}Config")(getattr(ac, f"{name}Algo")[algo])
        return lambda *tensors: getattr(ac, name)(*tensors, 8, config=config)

    assert result(A5, body("PRECISION_1ULP_FTZ_FALSE"), *operands)[0] == np.float32(exact)
    for algo in ("INTRINSIC", "PRECISION_1ULP_FTZ_TRUE"):
        assert abs(result(A5, body(algo), *operands)[0]) in (0, np.inf)
    assert verdict(A2, body("PRECISION_1ULP_FTZ_FALSE"), *operands) == "unsupported"


def test_a_copy_of_int4_counts_bytes(soc):
    def body(dst, src):
        ac.DataCopy(dst.ReinterpretCast(ml_dtypes.int4), src.ReinterpretCast(ml_dtypes.int4), 64)

    same_bits(result(soc, body, np.zeros(96, U8), ramp(96, U8)), [*range(64), *[0] * 32])


def test_a_tbuf_stands_in_for_a_queue_but_orders_nothing(soc):
    def kernel(x, y, wait):
        pipe, buffer = ac.TPipe(), ac.TBuf()
        pipe.InitBuffer(buffer, 32)
        tile = buffer.AllocTensor(F32)
        ac.DataCopy(tile, x, 8)
        buffer.EnQue(tile)
        if wait:
            ac.PipeBarrier(ac.PIPE_ALL)
        tile = buffer.DeQue(F32)
        buffer.FreeTensor(tile)
        ac.DataCopy(y, tile, 8)

    y = np.zeros(8, F32)
    assert not npusim.launch(kernel, ramp(8), y, True, soc=soc).findings
    same_bits(y, ramp(8))
    with pytest.raises(npusim.KernelFault, match="race"):
        npusim.launch(kernel, ramp(8), y, False, soc=soc)


def test_static_cast_wraps_silently():
    assert ac.static_cast(ac.uint32_t, -1) == 2**32 - 1
    assert type(ac.static_cast(ac.int8_t, np.int32(200))) is ac.int8_t
    assert ac.static_cast(ac.int8_t, ac.uint32_t(200)) == -56
    assert ac.static_cast(ac.int32_t, -2.75) == -2
    assert ac.static_cast(np.uint16, 65_537) == np.uint16(1)
    assert ac.static_cast(F16, 2049) == np.float16(2048)
    assert ac.static_cast(ac.RoundMode, 1) is ac.RoundMode.CAST_RINT
    assert ac.static_cast(ac.event_t, 3) == 3
    with pytest.raises(npusim.KernelFault, match=r"ac\.static_cast\(ac\.uint32_t"):
        ac.uint32_t(-1)


def test_static_cast_keeps_a_value_undefined():
    def body(dst, src):
        dst.SetValue(0, ac.static_cast(ac.int32_t, src.GetValue(0)))

    run, _ = launch(A2, body, ramp(8, np.int32), Undefined(8, np.int32), on_fault="report")
    assert [finding.kind for finding in run.findings] == ["uninitialized"]


@pytest.fixture(scope="module")
def forms():
    pytest.importorskip("ziglang")
    return npusim.load_kernel(f"{Path(__file__).parent}/kernels/vendor_forms.cpp:forms")


@pytest.mark.parametrize(
    ("form", "kinds", "start"),
    [
        (0, [], [2.0**-141, 0.5, 1]),
        (1, [], [2.0**-70, 1]),
        (2, [], [*range(1, 64, 2), *[0] * 31, 32]),
        (3, [], [*[7] * 7, 2.0**-140, 0]),
        (4, ["suspicious"], [*[1] * 31, 0]),
        (5, [], [64, 64]),
        (6, ["uninitialized"], []),
        (7, ["deadlock"], []),
        (8, ["suspicious"], [0] * 64),
        (9, ["portability", "out-of-bounds"], []),
    ],
)
def test_the_same_from_cpp(forms, form, kinds, start):
    x, y = ramp(64), np.zeros(64, F32)
    x[0] = 2.0**-140
    run = npusim.launch(forms, x, y, form, soc=A5, on_fault="report")
    assert [finding.kind for finding in run.findings] == kinds
    same_bits(y[: len(start)], start)
