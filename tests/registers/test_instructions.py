"""What each register instruction does, against NumPy and plain integers."""

import ml_dtypes
import numpy as np
import pytest
from registers.harness import (
    F16,
    F32,
    I16,
    I32,
    I64,
    U8,
    U16,
    U32,
    UPDATE,
    Reg,
    apply,
    first,
    lanes,
    load,
    run,
    store,
)

from npusim import ascendc as ac

RNG = np.random.default_rng(0)
A, B = RNG.uniform(0.5, 2, (2, 64)).astype(F32) * RNG.choice([-1, 1], (2, 64)).astype(F32)
N, M = RNG.integers(-(2**31), 2**31, (2, 64)).astype(I32)
BYTES = RNG.integers(0, 256, 1024).astype(U8)
WIDE = A.astype(float)
ZERO, ONE, RINT = Reg.RegLayout.ZERO, Reg.RegLayout.ONE, ac.RoundMode.CAST_RINT


@pytest.mark.parametrize(
    ("name", "sources", "expected"),
    [
        ("Add", (A, B), A + B),
        ("Sub", (N, M), N - M),
        ("Mul", (N, M), N * M),
        ("Div", (A, B), A / B),
        ("Max", (A, B), np.maximum(A, B)),
        ("Min", (N, M), np.minimum(N, M)),
        ("AbsSub", (A, B), abs(A - B)),
        ("Prelu", (A, B), np.where(A < 0, A * B, A)),
        ("ExpSub", (A, B), np.exp((A - B).astype(float))),
        ("Adds", (A, 0.3), A + F32.type(0.3)),
        ("Muls", (N, 3), N * 3),
        ("Maxs", (A, 1), np.maximum(A, 1)),
        ("Mins", (A, 1), np.minimum(A, 1)),
        ("LeakyRelu", (A, 0.25), np.where(A < 0, A / 4, A)),
        ("Abs", (A,), abs(A)),
        ("Neg", (N,), -N),
        ("Relu", (A,), np.maximum(A, 0)),
        ("Exp", (A,), np.exp(WIDE)),
        ("Ln", (abs(A),), np.log(abs(WIDE))),
        ("Log", (abs(A),), np.log(abs(WIDE))),
        ("Sqrt", (abs(A),), np.sqrt(abs(A))),
        ("Truncate", (A * 9,), np.rint(A * 9)),
        ("And", (N, M), N & M),
        ("Or", (N, M), N | M),
        ("Xor", (N, M), N ^ M),
        ("Not", (N,), ~N),
        ("ShiftRight", (N, M & 31), N >> (M & 31)),
        ("Duplicate", (A,), np.full(64, A[0])),
    ],
)
def test_active_lanes_are_computed_and_the_others_cleared(name, sources, expected):
    dtype = sources[0].dtype
    got = apply(getattr(Reg, name), dtype, *sources, count=50)
    assert got.tobytes() == lanes(expected[:50].astype(dtype), dtype).tobytes()


@pytest.mark.parametrize(
    ("call", "expected"),
    [
        (lambda d, a, m: Reg.MulAddDst(d, a, a, m), lambda a, d: a * a + d),
        (lambda d, a, m: Reg.MulDstAdd(d, a, a, m), lambda a, d: d * a + a),
        (lambda d, a, m: Reg.Axpy(d, a, 3, m), lambda a, d: a * 3 + d),
    ],
)
def test_a_multiply_add_rounds_once(call, expected):
    def function(out, a):
        call(dst := load(out), load(a), Reg.CreateMask(F32))
        store(out, dst)

    assert np.array_equal(run(function, [A], [B]), expected(WIDE, B.astype(float)).astype(F32))


@pytest.mark.parametrize(
    ("call", "new"),
    [
        (lambda d, a, m: Reg.Move(d, a, m), A),
        (lambda d, a, m: Reg.Add(d, a, a, m, mode=Reg.MaskMergeMode.MERGING), 2 * A),
        (lambda d, a, m: Reg.Duplicate(d, 7, m, mode=Reg.MaskMergeMode.MERGING), np.full(64, 7)),
        (lambda d, a, m: Reg.Select(d, a, d, m), A),
    ],
)
def test_merging_keeps_inactive_lanes(call, new):
    def function(out, a):
        call(dst := load(out), load(a), first(F32, 5))
        store(out, dst)

    assert run(function, [A], [B]).tolist() == [*new[:5], *B[5:]]


def test_carries_chain_into_64_bit_sums_and_differences():
    x, y = RNG.integers(0, 2**64, (2, 64), dtype=np.uint64)

    def function(out, a, b, low_call, high_call):
        halves = [[Reg.RegTensor(U32), Reg.RegTensor(U32)] for _ in range(2)]
        for pair, source in zip(halves, (a, b), strict=True):
            Reg.LoadAlign(Reg.LoadDist.DIST_DINTLV_B32, *pair, source)
        (low, high), (other_low, other_high), carry, mask = *halves, Reg.MaskReg(), Reg.CreateMask(U32)
        low_call(carry, low, low, other_low, mask)
        high_call(carry, high, high, other_high, carry, mask)
        Reg.StoreAlign(Reg.StoreDist.DIST_INTLV_B32, out, low, high, mask)

    assert np.array_equal(run(function, [x, y], [(x.dtype, 64)], Reg.AddCarryOut, Reg.AddC), x + y)
    assert np.array_equal(run(function, [x, y], [(x.dtype, 64)], Reg.Sub, Reg.SubC), x - y)


def test_a_pair_of_registers_holds_64_wide_lanes():
    x, two = RNG.integers(-(2**40), 2**40, 64), Reg.RegTraitNumTwo

    def function(out, highs, total, source):
        pair, (mask, _) = Reg.RegTensor(I64, regTrait=two), Reg.UpdateMask(I64, 50, regTrait=two)
        Reg.LoadAlign(pair, source)
        store(highs, pair.reg[1])
        Reg.Muls(pair, pair, -3, mask)
        Reg.StoreAlign(out, pair, mask)
        Reg.Reduce(pair, pair, mask)
        Reg.Store(total, pair, 1)

    out, highs, total = run(function, [x], [(I64, 50), (I32, 64), (I64, 1)])
    assert np.array_equal(out, -3 * x[:50]) and np.array_equal(highs, x >> 32) and total == out.sum()


@pytest.mark.parametrize(
    ("dist", "dtype", "expected"),
    [
        ("BLK", U8, lambda x: np.tile(x[:32], 8)),
        ("BRC_B8", U8, lambda x: x[:1].repeat(256)),
        ("BRC_B16", U16, lambda x: x[:1].repeat(128)),
        ("BRC_B32", U32, lambda x: x[:1].repeat(64)),
        ("US_B8", U8, lambda x: x[:128].repeat(2)),
        ("US_B16", U16, lambda x: x[:64].repeat(2)),
        ("DS_B8", U8, lambda x: x[:512:2]),
        ("DS_B16", U16, lambda x: x[:256:2]),
        ("E2B_B16", U16, lambda x: x[:8].repeat(16)),
        ("E2B_B32", U32, lambda x: x[:8].repeat(8)),
    ],
)
def test_load_modes(dist, dtype, expected):
    x, dist = BYTES.view(dtype), Reg.LoadDist[f"DIST_{dist}"]
    got = run(lambda out, p: store(out, load(p, dist=dist)), [x], [(dtype, 256 // dtype.itemsize)])
    assert np.array_equal(got, expected(x))


@pytest.mark.parametrize(
    ("dist", "wide", "narrow", "count"),
    [
        ("PACK_B32", U32, U16, 5),
        ("PACK_B64", np.dtype("u8"), U32, 5),
        ("PACK4_B32", U32, U8, 5),
        ("NORM_B16", U16, U16, 5),
        ("FIRST_ELEMENT_B16", U16, U16, 1),
    ],
)
def test_store_modes_write_the_active_lanes_alone(dist, wide, narrow, count):
    x = BYTES.view(wide)

    def function(out, p):
        mask = first(wide, 0 if "FIRST" in dist else count)
        Reg.DataCopy(out, load(p), mask, dist=Reg.StoreDist[f"DIST_{dist}"])

    assert run(function, [x], [np.zeros(32, narrow)]).tolist() == [
        *x[:count].astype(narrow),
        *[0] * (32 - count),
    ]


def test_post_update_address_registers_and_blocks():
    def function(out, x):
        register, mask, blocks = Reg.RegTensor(U8), Reg.CreateMask(U8), Reg.DataCopyMode.DATA_BLOCK_COPY
        x = Reg.LoadAlign(UPDATE, register, x, 32)
        Reg.LoadAlign(register, x, Reg.CreateAddrReg(U8, 1, 32, 2, 64))
        out = Reg.StoreAlign(UPDATE, out, register, 256, mask)
        assert Reg.LoadAlign(blocks, UPDATE, register, x, 3, 2, first(U8, 33)) == x + 64
        Reg.StoreAlign(blocks, out, register, 2, first(U8, 65))

    got = run(function, [BYTES], [np.full(512, 9, U8)])
    assert np.array_equal(got[:256], BYTES[192:448])
    nines = [9] * 32
    assert got[256:448].tolist() == [*BYTES[32:64], *nines, *BYTES[128:160], *nines, *[0] * 32, *nines]


def mask_bits(make, *inputs):
    stored = run(lambda out, *p: Reg.StoreAlign(out, make(*p)), inputs, [(U8, 32)])
    return np.flatnonzero(np.unpackbits(stored, bitorder="little")).tolist()


@pytest.mark.parametrize(
    ("pattern", "expected"),
    [
        ("ALL", range(64)),
        ("ALLF", []),
        ("VL3", range(3)),
        ("VL128", range(64)),
        ("H", range(32)),
        ("M3", range(0, 64, 3)),
    ],
)
def test_a_mask_has_one_bit_for_each_byte(pattern, expected):
    assert mask_bits(lambda: Reg.CreateMask(F32, mode=Reg.MaskPattern[pattern])) == [4 * i for i in expected]


def test_update_mask_counts_down_to_zero():
    def function():
        count = Reg.UpdateMask(F16, ac.uint32_t(200))[1]
        assert type(count) is ac.uint32_t and count == 72 and Reg.UpdateMask(F16, count)[1] == 0

    run(function, [], [])
    assert np.count_nonzero(apply(Reg.Abs, F32, A, count=20, mask_type=F16)) == 10


@pytest.mark.parametrize(
    ("call", "expected"),
    [
        (lambda d, a, b, m: Reg.MaskAnd(d, a, b, m), [0, 2]),
        (lambda d, a, b, m: Reg.Or(d, a, b, m), [0, 1, 2, 4]),
        (lambda d, a, b, m: Reg.Xor(d, a, b, m), [1, 4]),
        (lambda d, a, b, m: Reg.Not(d, a, m), [3, 4, 5]),
        (lambda d, a, b, m: Reg.Move(d, b, a), [0, 2]),
        (lambda d, a, b, m: Reg.MaskSel(d, b, m, a), [0, 2, 3, 4, 5]),
        (lambda d, a, b, m: Reg.Pack(d, b, part=Reg.HighLowPart.HIGHEST), [128, 129, 130, 131]),
        (lambda d, a, b, m: Reg.UnPack(d, a), [0, 2, 4]),
        (lambda d, a, b, m: Reg.Interleave(U16, d, m, a, b), [0, 1, 2, 4, 6, 10, 14]),
        (lambda d, a, b, m: Reg.DeInterleave(U16, d, m, a, b), [0, 1, 128, 130]),
    ],
)
def test_logic_on_masks(call, expected):
    def make():
        call(dst := Reg.MaskReg(), first(U8, 3), first(U16, 4), first(U8, 6))
        return dst

    assert mask_bits(make) == expected


@pytest.mark.parametrize(
    ("dist", "picks"), [("NORM", np.arange(256)), ("US", np.arange(256) // 2), ("DS", np.arange(256) * 2)]
)
def test_mask_loads(dist, picks):
    def make(p):
        Reg.LoadAlign(mask := Reg.MaskReg(), p, dist=Reg.MaskDist[f"DIST_{dist}"])
        return mask

    assert mask_bits(make, BYTES) == np.flatnonzero(np.unpackbits(BYTES, bitorder="little")[picks]).tolist()


def test_masks_to_and_from_one_bit_a_lane():
    def function(out, packed, x):
        mask, ureg = Reg.MaskReg(), Reg.UnalignRegForStore()
        Reg.MaskGenWithRegTensor(mask, load(x), offset=3)
        Reg.StoreUnAlignPost(Reg.StoreUnAlign(out, mask, ureg), ureg, 0)
        Reg.StoreAlign(packed, first(U16, 9), dist=Reg.MaskDist.DIST_PACK)

    out, packed = run(function, [BYTES.view(U32)], [(U32, 2), (U8, 16)])
    assert out.tobytes() == BYTES[24:32].tobytes() and packed.tolist() == [255, 1] + [0] * 14
    assert mask_bits(lambda: Reg.MoveMask(F16)) == list(range(256))


def test_cast_uses_one_slot_of_each_lane_and_reads_the_mask_at_the_source():
    narrow = apply(Reg.Cast, F16, A, count=3, trait=Reg.CastTrait(ONE, roundMode=RINT))
    assert narrow.tolist() == [v for x in A[:3].astype(F16) for v in (0, x)] + [0] * 122
    halves = np.arange(128, dtype=F16)
    assert apply(Reg.Cast, F32, halves, count=6, trait=(ONE,)).tolist() == [1, 3, 5] + [0] * 61
    got = apply(Reg.Cast, I32, BYTES[:256].view(np.int8), trait=(Reg.RegLayout.THREE,))
    assert np.array_equal(got, BYTES[3:256:4].view(np.int8))
    assert apply(Reg.MulsCast, F16, lanes([2049], F32), 1.0)[0] == 2050


def test_sat_mode_counts_only_once_ctrl_60_is_cleared():
    def cast(*bits):
        def before():
            for bit, value in bits:
                ac.SetCtrlSpr(bit, bit, value)

        trait = (ZERO, Reg.SatMode.SAT, Reg.MaskMergeMode.ZEROING, RINT)
        got = apply(Reg.Cast, ml_dtypes.float8_e4m3fn, lanes([1000, np.nan], F32), before=before, trait=trait)
        return [str(float(value)) for value in got[:8:4]]

    assert cast() == ["nan", "nan"]
    assert cast((60, 0)) == cast((48, 0)) == ["448.0", "0.0"]
    assert cast((60, 0), (50, 1)) == ["448.0", "nan"]


def test_hifloat8_goes_through_registers():
    def there_and_back(dst, src, mask):
        small = Reg.RegTensor(ac.hifloat8_t)
        Reg.Cast(small, src, mask, trait=Reg.CastTrait(ZERO, roundMode=ac.RoundMode.CAST_ROUND))
        Reg.Cast(dst, small, mask, trait=(ZERO,))

    assert apply(there_and_back, F32, lanes([14.4, -300, 1e5], F32))[:3].tolist() == [14, -256, np.inf]


def test_reductions():
    pairs = A[::2] + A[1::2]
    blocks = (pairs[::4] + pairs[1::4]) + (pairs[2::4] + pairs[3::4])
    total = ((blocks[0] + blocks[1]) + (blocks[2] + blocks[3])) + (
        (blocks[4] + blocks[5]) + (blocks[6] + blocks[7])
    )
    for name, expected in (
        ("PairReduceSum", pairs),
        ("ReduceSumWithDataBlock", blocks),
        ("ReduceSum", [total]),
    ):
        assert np.array_equal(apply(getattr(Reg, name), F32, A), lanes(expected, F32))
    least = apply(Reg.ReduceMin, F32, A, count=40)
    assert (least[0], least.view(U32)[1]) == (A[:40].min(), A[:40].argmin())
    assert apply(Reg.ReduceMax, I32, -abs(N), count=9)[0] == (-abs(N))[:9].max()
    assert np.array_equal(apply(Reg.ReduceMaxWithDataBlock, F32, A)[:8], A.reshape(8, 8).max(axis=1))
    assert apply(Reg.Reduce, I32, np.full(128, 30000, I16))[0] == 128 * 30000
    assert apply(lambda dst, mask: Reg.Unsqueeze(dst, mask), I32, count=3)[:5].tolist() == [0, 1, 2, 3, 3]


@pytest.mark.parametrize("kind", Reg.HistogramsType)
def test_histograms_add_to_their_destination(kind):
    def function(out, x):
        Reg.Histograms(Reg.HistogramsBinType.BIN1, kind, counts := load(out), load(x), first(U8, 200))
        store(out, counts)

    counts = np.bincount(BYTES[:200], minlength=256)
    expected = 1 + (counts.cumsum() if kind.name == "ACCUMULATE" else counts)[128:]
    assert np.array_equal(run(function, [BYTES], [np.ones(128, U16)]), expected)


def test_interleave_pack_and_their_reverses():
    def function(woven, back, a, b):
        low, high = Reg.RegTensor(F32), Reg.RegTensor(F32)
        Reg.Interleave(low, high, load(a), load(b))
        store(woven, high)
        Reg.DeInterleave(low, high, low, high)
        store(back, high)

    woven, back = run(function, [A, B], [(F32, 64)] * 2)
    assert np.array_equal(woven, np.stack([A, B], 1).ravel()[64:]) and np.array_equal(back, B)
    highest = Reg.HighLowPart.HIGHEST
    assert apply(lambda d, s, _: Reg.Pack(d, s, part=highest), U16, N).tolist() == [0] * 64 + list(
        N.astype(U16)
    )
    assert np.array_equal(apply(lambda d, s, _: Reg.UnPack(d, s, part=highest), I64, N), N[32:])


@pytest.mark.parametrize("dtype", [U8, F16, F32, I64])
def test_gather_and_scatter(dtype):
    x, lane = BYTES.view(dtype), {1: U16, 2: F16}.get(dtype.itemsize, dtype)
    index = lanes(RNG.permutation(30), U16 if dtype.itemsize <= 2 else U32)

    def function(out, source, indices):
        value, mask, order = (
            Reg.RegTensor(lane),
            first(lane, 30),
            Reg.RegTensor(f"int{8 * indices.dtype.itemsize}"),
        )
        Reg.DataCopyGather(value, source, load(indices), mask)
        Reg.Arange(order, 0)
        Reg.Scatter(out, value.ReinterpretCast(dtype), order.ReinterpretCast(indices.dtype), mask)

    assert run(function, [x, index], [(dtype, 30)]).tobytes() == x[index[:30]].tobytes()


def test_squeeze_packs_chosen_lanes_and_counts_their_bytes():
    x, chosen = np.concatenate([A, B]), np.count_nonzero(A > 0) + np.count_nonzero(B > 0)

    def function(out, source):
        positive, ureg = Reg.MaskReg(), Reg.UnalignRegForStore()
        Reg.ClearSpr()
        for i in range(2):
            Reg.Compares(positive, value := load(source + 64 * i), 0, Reg.CreateMask(F32), mode=ac.CMPMODE.GT)
            Reg.Squeeze(value, value, positive, store=Reg.GatherMaskMode.STORE_REG)
            Reg.StoreUnAlign(out, value, ureg)
        Reg.StoreUnAlignPost(out, ureg)
        assert ac.GetSpr() == 4 * chosen

    assert np.array_equal(run(function, [x], [(F32, chosen)]), x[x > 0])


def test_a_register_can_be_printed_halfway():
    seen = []
    run(lambda x: seen.extend([load(x).numpy(), first(F32, 1).numpy()[:2]]), [A], [])
    assert np.array_equal(seen[0], A) and seen[1].tolist() == [True, False]
    assert ac.MicroAPI is Reg and ac.GetVecLen() == 256
