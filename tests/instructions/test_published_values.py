"""The values that the vendor's manual prints, each through a launch."""

import json
from decimal import Decimal
from pathlib import Path

import numpy as np
import pytest
from instructions.ub_harness import launch, result, same_bits

import npusim
from npusim import ascendc as ac
from npusim.numerics.dtypes import as_dtype, bits_of, is_float

DATA = Path(__file__).parent.parent / "data"
NUMERICS = json.loads((DATA / "numerics.json").read_text(encoding="utf-8"))
MOVEMENT = json.loads((DATA / "movement.json").read_text(encoding="utf-8"))["cases"]
KEPT = 249  # in no expected run of a type that holds it


def array_of(words, dtype):
    if words[0].startswith("0x"):
        return np.array([int(word, 16) for word in words], f"u{dtype.itemsize}").view(dtype)
    return np.array([float(word) if is_float(dtype) else int(word) for word in words]).astype(dtype)


def instruction(entry, count):
    """The call that an entry describes, on (dst, *sources)."""
    op, mode = entry["op"], entry.get("mode", "").split("+")[0]
    call = getattr(ac, op)
    lanes = 256 // as_dtype(entry["src_dtype"]).itemsize
    if op == "Cast":
        return lambda dst, src: call(dst, src, ac.RoundMode[mode], count)
    if op == "Compare":
        return lambda dst, a, b: call(dst, a, b, ac.CMPMODE[mode], count + -count % lanes)
    if op == "ReduceSum":
        return lambda dst, src: call(dst, src, src, count)
    if op in ("BlockReduceSum", "PairReduceSum"):
        return lambda dst, src: call(dst, src, -(-count // lanes), min(count, lanes), 1, 1, 8)
    return lambda dst, *sources: call(dst, *sources, count)


def outputs(entry):
    src, dst = as_dtype(entry["src_dtype"]), as_dtype(entry["dst_dtype"])
    count = len(entry["inputs"][0])
    size = count + -count % 256
    sources = [np.resize(array_of(words, src), size) for words in entry["inputs"][:2]]
    before = (
        np.resize(array_of(entry["inputs"][2], dst), size) if entry["inputs"][2:] else np.zeros(size, dst)
    )
    saturate = "SATURATE" in entry.get("mode", "")
    after = result(entry["soc"], instruction(entry, count), before, *sources, saturate=saturate)
    return (np.unpackbits(after, bitorder="little") if entry["op"] == "Compare" else after)[
        : len(entry["expected"])
    ]


def agrees_with_print(value, printed):
    wanted = Decimal(printed)
    if wanted.is_nan():
        return np.isnan(value)
    if wanted.is_infinite() or wanted.is_zero():
        return value == float(wanted) and np.signbit(value) == wanted.is_signed()
    return abs(Decimal(value) - wanted) <= Decimal(5).scaleb(wanted.as_tuple().exponent - 1)


@pytest.mark.parametrize(
    "entry",
    NUMERICS,
    ids=lambda e: "-".join(e.get(key, "") for key in ("op", "soc", "src_dtype", "dst_dtype", "mode")),
)
def test_numerics(entry):
    if "float64" in (entry["src_dtype"], entry["dst_dtype"]):
        with pytest.raises(npusim.KernelFault, match="not-modelled"):
            outputs(entry)
        return
    actual = outputs(entry)
    if entry["compare"] == "printed":
        values = actual.astype(np.float64 if is_float(actual.dtype) else object).tolist()
        assert [
            (a, b) for a, b in zip(values, entry["expected"], strict=True) if not agrees_with_print(a, b)
        ] == []
    else:
        expected = array_of(entry["expected"], actual.dtype)
        with np.errstate(invalid="ignore"):
            differ = (bits_of(actual) != bits_of(expected)) & ((actual == actual) | (expected == expected))
        assert not differ.any(), (actual[differ], expected[differ])


def expand(runs, dtype):
    pieces = {
        "ramp": lambda first, step, n: first + step * np.arange(n),
        "fill": lambda value, n: np.full(n, value),
        "keep": lambda n: np.full(n, KEPT),
    }
    return np.concatenate([pieces[kind](*numbers) for kind, *numbers in runs]).astype(dtype)


def copy(case, dst, src):
    args = case["args"]
    bursts = [args.get(key) for key in ("blockCount", "blockLen", "srcStride", "dstStride")]
    if case["op"] == "DataCopy":
        return ac.DataCopy(dst, src, args["count"] if "count" in args else ac.DataCopyParams(*bursts))
    if args["direction"] == "ub_to_gm":
        return ac.DataCopyPad(dst, src, ac.DataCopyExtParams(*bursts, 0))
    if "setPadValue" in args:
        ac.SetPadValue(dst.dtype.type(args["setPadValue"]))
    pad = ac.DataCopyPadExtParams(
        *(args[key] for key in ("isPad", "leftPadding", "rightPadding", "paddingValue"))
    )
    mode = {"mode": ac.PaddingMode[args["mode"]]} if "mode" in args else {}
    return ac.DataCopyPad(dst, src, ac.DataCopyExtParams(*bursts, 0), pad, **mode)


def copy_kernel(case, dst, src, sizes):
    """Runs the case's copy between GM and one UB buffer, which is filled and emptied whole."""
    loads = case["args"]["direction"] == "gm_to_ub"
    whole, size = (dst, sizes[0]) if loads else (src, sizes[1])
    buffer = ac.TBuf(ac.TPosition.VECCALC)
    ac.TPipe().InitBuffer(buffer, size * dst.dtype.itemsize)
    local = buffer.Get(dst.dtype)
    ac.DataCopy(local, whole, size)
    ac.PipeBarrier(ac.PIPE_ALL)
    copy(case, *((local, src) if loads else (dst, local)))
    ac.PipeBarrier(ac.PIPE_ALL)
    if loads:
        ac.DataCopy(dst, local, size)


def compute(case, *tensors):
    args = case["args"]
    scalar = [args["scalar"]] if "scalar" in args else []
    if "count" in args:
        return getattr(ac, case["op"])(*tensors, *scalar, args["count"])
    if args.get("counterMode"):
        ac.SetMaskCount()
    mask = args["mask"] if "mask" in args else [int(word, 16) for word in args["maskBits"]]
    getattr(ac, case["op"])(*tensors, *scalar, mask, args["repeatTime"], tuple(args["repeatParams"]))
    return ac.SetMaskNorm()


@pytest.mark.parametrize(
    ("case", "chip"),
    [pytest.param(case, chip, id=f"{case['name']}-{chip}") for case in MOVEMENT for chip in case["chips"]],
)
def test_movement(case, chip):
    expected = expand(case["expected"], case["dtype"])
    dst = expand([["keep", expected.size]], case["dtype"])
    sources = [expand(runs, case["dtype"]) for runs in case["inputs"]]
    if "direction" in case["args"]:
        sizes = (dst.size, sources[0].size)
        run = npusim.launch(lambda *gm: copy_kernel(case, *gm, sizes), dst, *sources, soc=chip)
    else:
        run, (dst, *_) = launch(chip, lambda *tensors: compute(case, *tensors), dst, *sources)
    same_bits(dst, expected)
    warned = ["truncated-copy"] if case["name"] == "copy_count_rounds_down" else []
    assert [finding.kind for finding in run.findings] == warned
