"""The worked examples on the manual's pages for the library calls, each run through a launch.

The printed arrays are in tests/data/library_examples.json. Here is what each page does with them, and what is
assumed where it leaves a type or an argument unsaid.
"""

import json
from collections.abc import Callable, Iterator, Sequence
from decimal import Decimal
from functools import cache, partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from npusim.machine.context import current_core
from npusim.numerics.casts import round_to
from npusim.numerics.dtypes import F16, F32, F64
from tools.docs.launching import ac, on_chip, scratch

_DATA = Path(__file__).parents[2] / "tests/data/library_examples.json"
_I32, _I8, _BOOL = np.dtype(np.int32), np.dtype(np.int8), np.dtype(np.bool_)


class Worked(NamedTuple):
    name: str
    body: Callable[..., Any]
    #: The numbers of the page's arrays that are its inputs, and that are its results.
    inputs: Sequence[int]
    results: Sequence[int]
    #: The type of each of those, results first. The last one stands for all the rest.
    dtypes: Sequence[np.dtype] = (F32,)
    remark: str = ""
    ascend950_only: bool = False
    #: Makes the inputs, where the page prints only some of them; and picks the results that it prints.
    make: Callable[[], list[np.ndarray]] | None = None
    pick: Callable[[np.ndarray], np.ndarray] | None = None


class Outcome(NamedTuple):
    values: int
    #: Those that round to the printed digits, or that the printed digits round to.
    agreeing: int
    #: The largest difference among the others, relative to the printed value or to 1e-3 if that is smaller.
    difference: float


@cache
def _printed(name: str) -> list[list[str]]:
    return [array.split() for array in json.loads(_DATA.read_bytes())["examples"][name]["arrays"]]


def _counted(name: str, *after: Any) -> Callable[..., None]:
    """A call on all of its last source."""
    return lambda *tensors: getattr(ac, name)(*tensors, *after, tensors[-1].GetSize())


def _softmax(name: str, *tensors: Any) -> None:
    room = ac.GetSoftMaxMaxTmpSize((8, 8), 4)
    getattr(ac, name)(*tensors, scratch(room), ac.SoftMaxTilingFunc((8, 8), 4, room), (8, 8, 8, 8))


def _flash(length: int, dst: Any, total: Any, peak: Any, src: Any) -> None:
    tiling = ac.SoftMaxFlashV2TilingFunc((320, 64), 2, 2, 65536)
    ac.SoftmaxFlashV2(dst, total, peak, src, peak, total, peak, tiling, (320, 64, 320, length))
    for row in (0, 160):
        ac.Div(dst[64 * row], dst[64 * row], total[16 * row], length, 160, (1, 1, 0, 4, 4, 1))


def _ramp(length: int) -> list[np.ndarray]:
    rows = np.linspace(-10, 10, 320 * length).reshape(320, length)
    return [np.pad(rows, ((0, 0), (0, 64 - length))).astype(F16)]


def _corners(length: int, result: np.ndarray) -> np.ndarray:
    ends = [0, 1, 2, -3, -2, -1]
    return result.reshape(320, -1)[ends, :length][:, ends]


def _welford(*tensors: Any) -> None:
    ac.WelfordUpdate(*tensors, (1, 64, 35, 0.125), config=ac.WelfordUpdateConfig(isInplace=True))


def _rms(*tensors: Any) -> None:
    ac.RmsNorm(*tensors, 0.0, ac.GetRmsNormTilingInfo((1, 1, 16), (1, 1, 16), 1024, 4))


def _layer_norm(*tensors: Any) -> None:
    ac.LayerNorm(*tensors, 1e-4, ac.GetLayerNormNDTilingInfo((1, 8, 8, 8), 1024, 4, False))


def _top(shape: tuple[int, int, int], k: int, largest: bool, mode: Any, *tensors: Any) -> None:
    values, indices, src, labels, *finished = tensors
    soc, rows = current_core().soc, shape[0]
    tiling = ac.TopKTilingFunc(soc, 32, rows, k, 4, True, mode, largest)
    flags = {"isInitIndex": True, "isHasfinish": bool(finished), "topkMode": mode}
    ac.TopK(values, indices, src, labels, (*finished, None)[0], k, tiling, shape, largest, **flags)


def _cumulative(last_axis: bool, *tensors: Any) -> None:
    ac.CumSum(*tensors, (4, 8), config=ac.CumSumConfig(last_axis, False, True))


def _by_pattern(name: str, shape: tuple[int, int], dst: Any, src: Any) -> None:
    getattr(ac, name)(ac.Pattern.Reduce.AR, dst, src, shape, True)


def _quantise(dst: Any, src: Any, scale: Any, offset: Any) -> None:
    ac.AscendQuant(dst, src, scale, offset, 32, 32, 1024)


def _ends(result: np.ndarray) -> np.ndarray:
    return result[[0, 1, 2, -3, -2, -1]]


_HALF, _PAST_THE_COUNT = (F16,), "The last two printed values cannot be int8: they are those of the input"
_NORMAL, _SMALL = ac.TopKMode.TOPK_NORMAL, ac.TopKMode.TOPK_NSMALL
_STEPS = np.arange(-512, 512).astype(F16)
_FLASH = "The first stretch, as inMax and inExpSum are not printed; and a Div by the sum, which the page's dst has had"

# fmt: off
EXAMPLES = (
    Worked("SoftMax", partial(_softmax, "SoftMax"), [0], [3, 1, 2]),
    Worked("SimpleSoftMax", partial(_softmax, "SimpleSoftMax"), [1, 2, 0], [3]),
    Worked("LogSoftMax", partial(_softmax, "LogSoftMax"), [0], [3, 2, 1],
           remark="One power is subnormal, so the 950's Exp gives 0 and the result is -inf"),
    *(Worked("SoftmaxFlashV2", partial(_flash, length), [], results, _HALF, _FLASH, make=partial(_ramp, length),
             pick=partial(_corners, length)) for length, results in ((64, [3, 1, 2]), (63, [7, 5, 6]))),
    Worked("Gelu", _counted("Gelu"), [0], [1], _HALF),
    Worked("FasterGelu", _counted("FasterGelu"), [0], [1], _HALF),
    Worked("FasterGeluV2", _counted("FasterGeluV2"), [0], [1], _HALF),
    Worked("Silu", _counted("Silu"), [0], [1]),
    Worked("Swish", lambda *t: ac.Swish(*t, 32, 1.702), [0], [1],
           remark="With beta = 1.702, which the results imply; the page's call has -1.702"),
    Worked("SwiGLU", _counted("SwiGLU", 1.0), [0, 1], [2]),
    Worked("GeGLU", _counted("GeGLU"), [0, 1], [2], _HALF),
    Worked("ReGlu", lambda *t: ac.ReGlu(*t, 30), [0, 1], [2], remark="On 30 elements, which the results imply"),
    Worked("RmsNorm", _rms, [0, 1], [2], remark="With epsilon = 0"),
    Worked("LayerNorm", _layer_norm, [0, 1, 2], [3, 4, 5], remark="With epsilon = 1e-4"),
    Worked("Normalize", lambda *t: ac.Normalize(*t, 1e-3, (8, 8, 8)), [1, 2, 0, 3, 4], [5, 6],
           remark="With epsilon = 1e-3"),
    Worked("WelfordUpdate", _welford, [1, 2, 0], [3, 4],
           remark="With nRec = 1/8 and isInplace, which the results imply; the page's call has 0.3"),
    Worked("WelfordFinalize", lambda *t: ac.WelfordFinalize(*t, (4, 32, 4, 32, 0, 0, 1 / 32, 1 / 4096)),
           [0, 1, 2], [3, 4], (F32, F32, F32, F32, _I32), "With rRec = 1/4096, which the results imply"),
    Worked("Sum", lambda *t: ac.Sum(*t, (2, 16, 3)), [0], [1], _HALF),
    Worked("Mean", lambda *t: ac.Mean(*t, (2, 16, 3)), [0], [1], _HALF),
    Worked("CumSum", partial(_cumulative, True), [0], [1, 2],
           remark="The page prints the last column as lastRow; the source copies the last row"),
    Worked("CumSum", partial(_cumulative, False), [3], [4, 5]),
    Worked("TopK", partial(_top, (2, 32, 32), 5, False, _NORMAL), [1, 2, 0], [3, 4], (F32, _I32, F32, _I32, _BOOL)),
    Worked("TopK", partial(_top, (4, 32, 17), 8, True, _SMALL), [5, 6], [7, 8], (F32, _I32, F32, _I32)),
    *(Worked(f"Reduce{kind}", partial(_by_pattern, f"Reduce{kind}", (2, 8)), [0], [1])
      for kind in ("Sum", "Mean", "Prod", "Max", "Min", "Any", "All")),
    Worked("ReduceMax", partial(_by_pattern, "ReduceMax", (2, 16)), [], [3], _HALF, "With the rows padded to 16",
           make=lambda: [np.pad(np.array(_printed("ReduceMax")[2], F16).reshape(2, 5), ((0, 0), (0, 11)))]),
    Worked("AscendQuant", _counted("AscendQuant", 0.02, 0.9), [], [1], (_I8,), _PAST_THE_COUNT,
           make=lambda: [_STEPS], pick=_ends),
    Worked("AscendQuant", _quantise, [], [5], (_I8,), _PAST_THE_COUNT, pick=_ends,
           make=lambda: [_STEPS, np.full(32, 0.02, F16), np.linspace(1.01, 1.32, 32).astype(F16)]),
    Worked("AscendDequant", lambda *t: ac.AscendDequant(*t, (4, 8, 6)), [0, 1], [2], (F32, _I32, F32),
           "Past calCount the page has the converted source, which only the 910b writes"),
    Worked("AscendAntiQuant", lambda *t: ac.AscendAntiQuant(False, *t, 2, (1, 64, 1, 64)), [0, 1, 2], [3],
           (F16, _I8, F16)),
    Worked("Sinh", _counted("Sinh"), [0], [1], _HALF),
    Worked("Cosh", _counted("Cosh"), [0], [1]),
    Worked("Atanh", _counted("Atanh"), [0], [1]),
    Worked("Erfc", _counted("Erfc"), [0], [1]),
    Worked("Frac", _counted("Frac"), [0], [1]),
    Worked("Fmod", _counted("Fmod"), [0, 1], [2]),
    Worked("Xor", _counted("Xor"), [0, 1], [2], (np.dtype(np.int16),), "The page has 13 ^ 6 = 10"),
    Worked("ClampMax", _counted("ClampMax", 2), [0], [1], _HALF),
    Worked("ClampMin", _counted("ClampMin", 2), [0], [1], _HALF),
    Worked("Exp", lambda *t: ac.Exp(15, *t, 5), [0], [1]),
    Worked("Axpy", lambda *t: ac.Axpy(*t, 3.0, scratch(1024), 7), [0], [2], _HALF),
    *(example._replace(ascend950_only=True) for example in (
        Worked("SinCos", _counted("SinCos"), [], [1, 2],
               remark="The page prints its inputs in degrees; these are in radians",
               make=lambda: [np.radians(np.array(_printed("SinCos")[0], F64)).astype(F32)]),
        Worked("Rint", _counted("Rint"), [0], [1]),
        Worked("Clamp", _counted("Clamp", 30, 60), [0], [3], (_I32,)),
        Worked("Where", _counted("Where"), [0, 1, 2], [3], (F32, F32, F32, _BOOL)),
        Worked("IsNan", _counted("IsNan"), [0], [1], (_BOOL, F16)),
        Worked("IsInf", _counted("IsInf"), [0], [1], (_BOOL, F16)),
        Worked("IsFinite", _counted("IsFinite"), [0], [1], (_BOOL, F32)),
    )),
)
# fmt: on


def _pairs(example: Worked, soc: str) -> Iterator[tuple[np.generic, str]]:
    arrays, count = _printed(example.name), len(example.results)
    dtypes = [*example.dtypes, *[example.dtypes[-1]] * 8]
    given = [round_to(np.array(arrays[n], F64), dtypes[count + i]) for i, n in enumerate(example.inputs)]
    inputs = example.make() if example.make else given
    sizes = [max(len(arrays[n]), 8) for n in example.results]
    if example.pick:  # the first result is as large as the input, and any other has a block for each row
        sizes = [inputs[0].size, *[320 * 16] * (count - 1)]
    outputs = [np.zeros(size, dtype) for size, dtype in zip(sizes, dtypes, strict=False)]
    on_chip(example.body, soc, outputs, *inputs)
    for output, n in zip(outputs, example.results, strict=True):
        yield from zip((example.pick(output) if example.pick else output).ravel(), arrays[n], strict=False)


def outcome(example: Worked, soc: str) -> Outcome:
    pairs = list(_pairs(example, soc))
    misses = [(float(ours), float(printed)) for ours, printed in pairs if not _agrees(ours, printed)]
    worst = max((abs(ours - printed) / max(abs(printed), 1e-3) for ours, printed in misses), default=0.0)
    return Outcome(len(pairs), len(pairs) - len(misses), worst)


def _agrees(ours: np.generic, printed: str) -> bool:
    wanted = Decimal(printed)
    if not (wanted.is_finite() and np.isfinite(ours)):
        return str(float(ours)) == str(float(printed))
    half_a_digit = Decimal(5).scaleb(int(wanted.as_tuple().exponent) - 1)
    return abs(Decimal(float(ours)) - wanted) <= half_a_digit or ours == round_to(float(printed), ours.dtype)
