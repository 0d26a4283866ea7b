"""A single instruction or library function, wrapped in the smallest operator that can launch it."""

import inspect
import math
import os
from collections.abc import Callable, Mapping
from functools import partial
from numbers import Real
from typing import Any

import numpy as np

from npusim import ascendc as ac
from npusim.chips.soc import Soc
from npusim.errors import InputError, nearest
from npusim.host.interface import OperatorBase, Row
from npusim.host.loading import load_operator
from npusim.host.operator import Operator
from npusim.host.parameters import Attr, Input
from npusim.host.spec import Spec
from npusim.host.tiling import Tiling, TilingContext, floor_align
from npusim.numerics.dtypes import F16, F32, as_dtype, is_float
from npusim.numerics.library.element_wise import ELEMENT_WISE

#: What each basic instruction means. `z` is the earlier contents of dst, and `scalar` is an attribute.
_MEANINGS: dict[str, Callable[..., Any]] = {
    "Abs": lambda x: np.abs(x),
    "Neg": lambda x: -x,
    "Relu": lambda x: np.maximum(x, 0),
    "Exp": lambda x: np.exp(x),
    "Ln": lambda x: np.log(x),
    "Sqrt": lambda x: np.sqrt(x),
    "Rsqrt": lambda x: 1 / np.sqrt(x),
    "Reciprocal": lambda x: 1 / x,
    "Add": lambda x, y: x + y,
    "Sub": lambda x, y: x - y,
    "Mul": lambda x, y: x * y,
    "Div": lambda x, y: x / y,
    "Max": lambda x, y: np.maximum(x, y),
    "Min": lambda x, y: np.minimum(x, y),
    "AddRelu": lambda x, y: np.maximum(x + y, 0),
    "SubRelu": lambda x, y: np.maximum(x - y, 0),
    "Adds": lambda x, scalar: x + scalar,
    "Subs": lambda x, scalar: x - scalar,
    "Muls": lambda x, scalar: x * scalar,
    "Divs": lambda x, scalar: x / scalar,
    "Maxs": lambda x, scalar: np.maximum(x, scalar),
    "Mins": lambda x, scalar: np.minimum(x, scalar),
    "LeakyRelu": lambda x, scalar: np.where(x < 0, x * scalar, x),
    "Axpy": lambda x, z, scalar: x * scalar + z,
    "MulAddDst": lambda x, y, z: x * y + z,
    "FusedMulAdd": lambda x, y, z: x * z + y,
    "MulAddRelu": lambda x, y, z: np.maximum(x * z + y, 0),
}
NAMES = (*_MEANINGS, "Cast", "ReduceSum", *(name for name in ELEMENT_WISE if name not in ("Xor", "Rint")))

_FLOATS = (F32, F16, "bfloat16")
_CAST_SOURCES = (*_FLOATS, "int8", "uint8", "int16", "int32", "int64")
_ROUND_MODES = ("none", "rint", "round", "floor", "ceil", "trunc", "odd")
_POSITIVE = ("Ln", "Sqrt", "Rsqrt", "Power", "ReduceSum")
#: The tiles take at most 16 of these bytes, and a library function the rest as scratch.
_UB_PER_ELEMENT = 24


def load_subject(name: Any) -> OperatorBase:
    """An operator, or an instruction. The vendor's spelling picks the instruction: `Tan`, not `tan`."""
    if isinstance(name, str) and name in NAMES:
        return _operator(name)
    if not isinstance(name, str) or ".py" in name.lower() or os.sep in name or os.path.isdir(name):
        return load_operator(name)
    try:
        return load_operator(name)
    except InputError as error:
        spellings = {known.lower(): known for known in NAMES}
        if name.lower() in spellings:
            return _operator(spellings[name.lower()])
        if name in ac.__all__:
            raise InputError(f"{name} cannot be studied alone; these can: {', '.join(NAMES)}") from None
        if meant := nearest(name, NAMES, 0.75):
            raise InputError(f"unknown operator {name!r}; did you mean {meant}?") from None
        raise InputError(f"{error} (an instruction such as Reciprocal will do too)") from None


class _Wrapper(Operator):
    """Its dtypes are those that a study takes. Which of them a chip has shows when the kernel runs."""

    def row_for(self, specs: Mapping[str, Any], soc: Soc) -> Row:
        try:
            return super().row_for(specs, soc)
        except InputError:
            takes = ", ".join(row["x"].name for row in self.rows(soc))
            raise InputError(
                f"a study of {self.name} alone takes {takes}, the same for every input"
            ) from None


def is_instruction(operator: OperatorBase) -> bool:
    return isinstance(operator, _Wrapper)


def _operator(name: str) -> Operator:
    low, high = ELEMENT_WISE[name].domain if name in ELEMENT_WISE else (-math.inf, math.inf)
    low = 0.0 if name in _POSITIVE else low
    limits = (max(low, -2.0), min(high, 2.0)) if low > -2 else None
    declare = partial(_Wrapper, name, outputs=["out"], dtypes=_FLOATS, tiling=_tiling)
    inputs, attrs = [Input("x", range=limits)], {}
    if name == "ReduceSum":
        return declare(
            inputs=inputs, infer=_one_per_row, kernel=_sum_rows, golden=_row_sums, cases=[(256, 1024)]
        )
    if name == "Cast":
        attrs = {"to": Attr("auto"), "round_mode": Attr("auto", variants=("auto", *_ROUND_MODES))}
        kernel = partial(_lane_by_lane, _cast, False)
        return declare(
            inputs=inputs, dtypes=_CAST_SOURCES, attrs=attrs, infer=_converted, kernel=kernel, golden=_nearest
        )
    if name in ELEMENT_WISE:
        function = ELEMENT_WISE[name]
        inputs += [Input("y")] * (function.inputs - 1)
        if function.algorithms:
            attrs["algorithm"] = Attr("default", variants=("default", *map(str.lower, function.algorithms)))
        kernel = partial(_lane_by_lane, partial(_library, name), False)
    else:
        _, *others = inspect.signature(_MEANINGS[name]).parameters
        inputs += [Input(other) for other in others if other != "scalar"]
        attrs = {"scalar": Attr(3.0)} if "scalar" in others else {}
        kernel = partial(_lane_by_lane, partial(_basic, name), "z" in others)
    return declare(inputs=inputs, attrs=attrs, kernel=kernel, golden=partial(_golden, name))


def _golden(name: str, *inputs: np.ndarray, scalar: float | None = None) -> Any:
    if name in ELEMENT_WISE:
        return ELEMENT_WISE[name].ideal(*inputs)
    return _MEANINGS[name](*inputs, *([] if scalar is None else [scalar]))


def _tiling(ctx: TilingContext) -> Tiling:
    x = ctx.inputs["x"]
    if not isinstance(scalar := ctx.attrs.get("scalar", 0), Real):
        raise InputError(f"attribute scalar is a number, not {scalar!r}")
    tile = max(32, floor_align(ctx.soc.ub_size // _UB_PER_ELEMENT, 32))
    return Tiling(block_dim=1, data=None, template={"shape": x.shape, "tile": tile, **ctx.attrs})


def _load(queue: ac.TQue, source: ac.GlobalTensor, count: int) -> ac.LocalTensor:
    tensor = queue.AllocTensor(source.dtype)
    ac.DataCopyPad(tensor, source, (1, count * source.dtype.itemsize, 0, 0, 0), (False, 0, 0, 0))
    queue.EnQue(tensor)
    return queue.DeQue()


def _store(queue: ac.TQue, tensor: ac.LocalTensor, target: ac.GlobalTensor, count: int) -> None:
    queue.EnQue(tensor)
    ac.DataCopyPad(target, queue.DeQue(), (1, count * target.dtype.itemsize, 0, 0, 0))
    queue.FreeTensor(tensor)


def _queue(pipe: ac.TPipe, position: ac.TPosition, size: int) -> ac.TQue:
    queue = ac.TQue(position, 1)
    pipe.InitBuffer(queue, 1, size)
    return queue


def _lane_by_lane(
    call: Callable[..., None], reads_dst: bool, *arguments: Any, shape: Any, tile: int, **attrs: Any
) -> None:
    *inputs, out, _workspace, _data = arguments
    pipe, total = ac.TPipe(), math.prod(shape)
    queues = [_queue(pipe, ac.TPosition.VECIN, tile * source.dtype.itemsize) for source in inputs]
    results = _queue(pipe, ac.TPosition.VECOUT, tile * out.dtype.itemsize)
    for start in range(0, total, tile):
        count = min(tile, total - start)
        sources = [_load(queue, source[start], count) for queue, source in zip(queues, inputs, strict=True)]
        dst = results.AllocTensor(out.dtype)
        if reads_dst:
            ac.DataCopy(dst, sources[-1], -(-count // 32) * 32)
        call(dst, sources[:-1] if reads_dst else sources, count, **attrs)
        _store(results, dst, out[start], count)
        for queue, source in zip(queues, sources, strict=True):
            queue.FreeTensor(source)


def _basic(name: str, dst: ac.LocalTensor, sources: list[Any], count: int, **scalar: float) -> None:
    getattr(ac, name)(dst, *sources, *scalar.values(), count)


def _library(
    name: str, dst: ac.LocalTensor, sources: list[Any], count: int, algorithm: str = "default"
) -> None:
    chosen = {}
    if algorithm != "default":
        chosen["config"] = getattr(ac, f"{name}Config")(getattr(ac, f"{name}Algo")[algorithm.upper()])
    getattr(ac, name)(dst, *sources, count, **chosen)


def _cast(dst: ac.LocalTensor, sources: list[Any], count: int, to: str, round_mode: str) -> None:
    (src,) = sources
    if round_mode == "auto":
        narrows = dst.dtype.itemsize <= src.dtype.itemsize and is_float(dst.dtype)
        round_mode = "rint" if narrows or (is_float(src.dtype) and not is_float(dst.dtype)) else "none"
    ac.SetDeqScale(1.0)  # int32 to float16 multiplies by it
    ac.Cast(dst, src, ac.RoundMode[f"CAST_{round_mode.upper()}"], count)


def _converted(ctx: TilingContext) -> Spec:
    x, to = ctx.inputs["x"], ctx.attrs["to"]
    target = as_dtype(to) if to != "auto" else F16 if x.dtype == F32 or x.dtype.itemsize == 1 else F32
    if x.dtype == target == F32:
        raise InputError("Cast from float32 to float32 rounds to a whole number: study Round, Floor or Ceil")
    if target.kind not in "iu" and not is_float(target):
        raise InputError(f"a Cast to {target} cannot be studied")
    return Spec(x.shape, target)


def _nearest(x: np.ndarray, to: str) -> np.ndarray:
    """The value itself; for an integer type, the nearest that it holds."""
    if to == "auto" or is_float(as_dtype(to)):
        return x
    limits = np.iinfo(as_dtype(to))
    if not is_float(x.dtype):
        own = np.iinfo(x.dtype)
        return np.clip(x, max(limits.min, own.min), min(limits.max, own.max))
    nearest = np.maximum(np.rint(np.nan_to_num(x)), limits.min)
    return np.where(nearest >= limits.max, limits.max, nearest.astype(limits.dtype))


def _one_per_row(ctx: TilingContext) -> Spec:
    x = ctx.inputs["x"]
    most = ctx.soc.ub_size // 3 // x.dtype.itemsize
    if not x.shape or not 1 <= x.shape[-1] <= most:
        raise InputError(f"ReduceSum adds up the last axis in one call, so that has 1 to {most} elements")
    return Spec(x.shape[:-1], x.dtype)


def _row_sums(x: np.ndarray) -> np.ndarray:
    return x.sum(axis=-1)


def _sum_rows(x: Any, out: Any, _workspace: Any, _data: Any, shape: Any, tile: int) -> None:
    pipe, scratch, length = ac.TPipe(), ac.TBuf(ac.TPosition.VECCALC), shape[-1]
    rows = _queue(pipe, ac.TPosition.VECIN, length * x.dtype.itemsize)
    sums = _queue(pipe, ac.TPosition.VECOUT, 32)
    pipe.InitBuffer(scratch, length * x.dtype.itemsize)
    for row in range(math.prod(shape[:-1])):
        source, total = _load(rows, x[row * length], length), sums.AllocTensor(x.dtype)
        ac.ReduceSum(total, source, scratch.Get(x.dtype), length)
        _store(sums, total, out[row], 1)
        rows.FreeTensor(source)
