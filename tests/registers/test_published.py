"""Every value that the vendor's manual prints for a register instruction, through a launch."""

import json
from pathlib import Path

import ml_dtypes
import numpy as np
import pytest
from registers.harness import U8, U16, U32, Reg, apply, first, lanes, load, run, store

from npusim import ascendc as ac
from npusim.numerics.dtypes import as_dtype

CASES = json.loads((Path(__file__).parents[1] / "data/registers.json").read_text(encoding="utf-8"))["cases"]

#: Where npusim differs from the manual: what it gives instead. docs/registers.md has the reasons.
DIFFERENCES = {
    "exp_subnormal_float16": ["0x0401", "0x0001"],
    "exp_subnormal_float32": ["0x007FFFE6", "0x00000001"],
    "sqrt_subnormal_1ulp": ["0x1FF7402B"],
    "div_flushes_subnormals": ["0xFF800000", "nan"],
    "shiftlefts_int16": ["0x5554", "0x5550"],
    "arange_half_min": [
        {"fill": run} for run in ((-65504, 16), (-65472, 33), (-65440, 31), (-65408, 33), (-65376, 15))
    ],
}
BLANK = object()


def expand(items, dtype):
    """The elements, and which of them are given."""
    flat = []
    for item in items:
        if not isinstance(item, dict):
            flat.append(BLANK if item is None else item)
        elif "ramp" in item:
            start, step, count = item["ramp"]
            flat += [
                v for i in range(count) for v in (start + i * step, *[0] * item.get("zeros_after_each", 0))
            ]
        else:
            flat += [item["fill"][0]] * item["fill"][1] if "fill" in item else [BLANK] * item["unprinted"]
    values = np.zeros(len(flat), dtype)
    limits = np.iinfo(dtype) if values.dtype.kind in "iu" else ml_dtypes.finfo(dtype)
    for i, item in enumerate(flat):
        if isinstance(item, str) and item.startswith("0x"):
            values.view(f"u{values.itemsize}")[i] = int(item, 16)
        elif item is not BLANK:
            number = {"MIN": limits.min, "MAX": limits.max}.get(item, item)
            values[i] = float(number) if isinstance(number, str) else number
    return values, np.array([item is not BLANK for item in flat])


def check(got, expected):
    values, given = expand(expected, got.dtype)
    got, bits = got[: len(values)], f"u{got.itemsize}"
    any_nan = np.array([item == "nan" for item in expected]) & (got != got) if "nan" in expected else False
    assert ((got.view(bits) == values.view(bits)) | any_nan | ~given).all(), (got, values)


def given(case, name, dtype=None):
    return expand(case["inputs"][name], as_dtype(dtype or case["dtype"]))[0]


def lanewise(case):
    name, dtype = case["instruction"], case["dtype"]
    types = dtype if isinstance(dtype, dict) else dict.fromkeys((*case["inputs"], "dst"), dtype)
    sources = [lanes(given(case, key, types[key]), types[key]) for key in case["inputs"] if key != "scalar"]
    keywords, instruction = {}, getattr(Reg, name)
    if algorithm := case["modes"].get("algo"):
        algorithm = getattr(ac, f"{name}Algo")[algorithm.replace("*", "PRECISION_0ULP")]
        keywords["mode"] = getattr(Reg, f"{name}SpecificMode")(algo=algorithm)
    if "scalar" not in case["inputs"]:
        return apply(instruction, types["dst"], *sources, **keywords)
    return np.array(
        [apply(instruction, dtype, *sources, n)[i] for i, n in enumerate(case["inputs"]["scalar"])]
    )


def loading(case):
    dist = Reg.LoadDist[case["modes"]["dist"]]
    data = given(case, "ub")
    return run(lambda out, x: store(out, load(x, dist=dist)), [data], [(data.dtype, 256 // data.itemsize)])


def storing(case):
    dist, sources = Reg.StoreDist[case["modes"]["dist"]], [given(case, key) for key in case["inputs"]]

    def function(out, *pointers):
        Reg.StoreAlign(dist, out, *map(load, pointers), Reg.CreateMask(out.dtype))

    return run(function, sources, [(sources[0].dtype, 512 if len(sources) == 2 else 64)])


def unaligned_loads(case):
    def function(out, x):
        ureg, register, x = Reg.UnalignRegForLoad(), Reg.RegTensor(U32), x + 12
        Reg.LoadUnAlignPre(ureg, x)
        for i in range(2):
            x = Reg.LoadUnAlign(register, ureg, x, 64)
            store(out + 64 * i, register)

    got = run(function, [np.concatenate([np.zeros(12, U32), given(case, "ub")])], [(U32, 128)])
    return {"first": got[:64], "second": got[64:]}


def unaligned_stores(case):
    seen = {}

    def function(out, *sources):
        ureg, to = Reg.UnalignRegForStore(), out + 12
        for call, source in enumerate((*sources, None), 1):
            to = Reg.StoreUnAlign(to, load(source), ureg, 64) if source else Reg.StoreUnAlignPost(to, ureg, 0)
            Reg.LocalMemBar(Reg.MemType.VEC_STORE, Reg.MemType.SCALAR_LOAD)
            seen[f"ub_after_call_{call}"] = np.trim_zeros(np.array([out[i] for i in range(12, 144)]), "b")

    run(function, [given(case, "first"), given(case, "second")], [np.zeros(144, U32)])
    assert [len(values) for values in seen.values()] == [60, 124, 128]
    return seen


def gather(case):
    if case["modes"]["source"] == "register":
        index = lanes(given(case, "index", U16), U16)
        got = apply(lambda dst, src, i, _: Reg.Gather(dst, src, i), "f2", np.arange(128, dtype="f2"), index)
        return {"source_lanes": got}

    def function(out, x, index):
        dst = Reg.RegTensor(np.int16)
        Reg.Gather(dst, x, load(index), first(np.int16, 2))
        store(out, dst)

    return run(function, [given(case, "gathered", "int8"), lanes([0, 1], U16)], [(np.int16, 128)])


def gather_blocks(case):
    def function(out, x, index):
        dst = Reg.RegTensor(U32)
        Reg.GatherB(dst, x, load(index), Reg.CreateMask(U32))
        store(out, dst)

    blocks = np.arange(40, dtype=U32).repeat(8)
    return {"source_blocks": run(function, [blocks, lanes(given(case, "index", U32), U32)], [(U32, 64)])[::8]}


def compare(case):
    def function(out, a, b):
        mask = Reg.MaskReg()
        Reg.Compare(mask, load(a), load(b), Reg.CreateMask(a.dtype), mode=ac.CMPMODE[case["modes"]["mode"]])
        Reg.StoreAlign(out, mask)

    bits = run(function, [lanes(given(case, key), case["dtype"]) for key in ("src0", "src1")], [(U8, 32)])
    return np.unpackbits(bits, bitorder="little")[::2]


def arange(case):
    order, start = Reg.IndexOrder[case["modes"]["order"]], given(case, "scalar")[0]
    return apply(lambda dst, _: Reg.Arange(dst, start, order=order), start.dtype)


def mull(case):
    def function(low, high, a, b):
        halves = Reg.RegTensor(a.dtype), Reg.RegTensor(a.dtype)
        Reg.Mull(*halves, load(a), load(b), Reg.CreateMask(a.dtype))
        store(low, halves[0])
        store(high, halves[1])

    sources = [lanes(given(case, key), case["dtype"]) for key in ("src0", "src1")]
    return dict(zip(("low", "high"), run(function, sources, [(case["dtype"], 64)] * 2), strict=True))


def reduction(case, saturate=False):
    instruction = getattr(Reg, case["instruction"])
    kind = (Reg.PairReduce if instruction is Reg.PairReduceElem else ac.ReduceType)[case["modes"]["type"]]

    def before():
        ac.SetCtrlSpr(48, 48, int(not saturate))

    registers = [np.full(256 // x.itemsize, x) for x in given(case, "every_lane")]
    return np.array([apply(instruction, x.dtype, x, before=before, type=kind)[0] for x in registers])


def cast(case, saturate=False):
    """With the instruction's own SatMode. A 4-bit result is read back through a second Cast."""
    source, target = (
        given(case, "src", case["dtype"]["src"]),
        as_dtype(case["dtype"]["dst"].replace("int4", "int4x2")),
    )
    mode = Reg.SatMode.SAT if case["modes"].get("saturate", saturate) else Reg.SatMode.NO_SAT
    trait = Reg.CastTrait(Reg.RegLayout.ZERO, mode, Reg.MaskMergeMode.ZEROING, ac.RoundMode.CAST_RINT)

    def convert(dst, src, mask):
        packed = Reg.RegTensor(target) if target.names else dst
        Reg.Cast(packed, src, mask, trait=trait)
        if target.names:
            Reg.Cast(dst, packed, Reg.CreateMask(U8), trait=trait)

    result = source.dtype if target.names else target
    spread = lanes(source.repeat(max(1, result.itemsize // source.itemsize)), source.dtype)
    got = apply(convert, result, spread, before=lambda: ac.SetCtrlSpr(60, 60, 0))
    return got[:: max(1, source.itemsize // result.itemsize)]


RUNNERS = {
    "LoadAlign": loading,
    "StoreAlign": storing,
    "LoadUnAlign": unaligned_loads,
    "StoreUnAlign": unaligned_stores,
    "Gather": gather,
    "GatherB": gather_blocks,
    "Compare": compare,
    "Arange": arange,
    "Mull": mull,
    "Cast": cast,
    **dict.fromkeys(("Reduce", "ReduceDataBlock", "PairReduceElem"), reduction),
}


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["name"])
def test_published_value(case):
    runner = RUNNERS.get(case["instruction"], lanewise)
    got, expected = runner(case), DIFFERENCES.get(case["name"], case["expected"])
    for key, values in expected.items() if isinstance(expected, dict) else [(None, expected)]:
        check(got[key] if key else got, values)
    if "expected_saturating" in case:
        check(runner(case, saturate=True), case["expected_saturating"])
