"""Ascend 950's forms of the quantisation calls with a factor for each token (row) or for each group."""

from dataclasses import dataclass, fields
from enum import Enum
from typing import Any

import numpy as np

from npusim.ascendc.decode.arguments import element
from npusim.ascendc.library.builder import Builder, Plan, issue
from npusim.ascendc.library.overloads import Record, needed
from npusim.ascendc.missing import not_modelled
from npusim.ascendc.spelling import cpp
from npusim.ascendc.types.enums import RoundMode
from npusim.ascendc.types.integers import int32_t
from npusim.ascendc.types.tensors import LocalTensor, local
from npusim.numerics.dtypes import F16, F32
from npusim.numerics.library import quantisation
from npusim.numerics.library.alu import I32, Value
from npusim.numerics.library.scratch import BLOCK_BYTES, ceil_div

_FLOATS = (F16, F32, "bfloat16")
_COLUMNS = int32_t(1)


class AscendQuantPolicy(Enum):
    PER_TENSOR, PER_CHANNEL, PER_TOKEN, PER_GROUP, PER_CHANNEL_PER_GROUP, PER_TOKEN_PER_GROUP = range(6)


class AscendAntiQuantPolicy(Enum):
    PER_TENSOR, PER_CHANNEL, PER_TOKEN, PER_GROUP, PER_CHANNEL_PER_GROUP, PER_TOKEN_PER_GROUP = range(6)


class AscendDeQuantPolicy(Enum):
    PER_TOKEN, PER_GROUP, PER_CHANNEL_PER_GROUP, PER_TOKEN_PER_GROUP = range(4)


@cpp(constructors=("calcCount", "hasOffset"))
@dataclass(unsafe_hash=True, init=False)
class AscendQuantConfig(Record):
    """Counts that are known at compile time. With a policy, `(hasOffset[, kDim[, roundMode]])` will do."""

    calcCount: int = 0
    offsetCount: int = 0
    scaleCount: int = 0
    workLocalSize: int = 0
    hasOffset: bool = False
    kDim: int32_t = _COLUMNS
    roundMode: RoundMode = RoundMode.CAST_RINT

    def __init__(self, *values: Any, **named: Any) -> None:
        names = [field.name for field in fields(self)]
        if len(values) > len(names) or not set(named) <= set(names):
            raise TypeError(f"AscendQuantConfig has the fields {', '.join(names)}")
        vars(self).update(zip(names[4:] if len(values) < 4 else names, values, strict=False), **named)


@dataclass(unsafe_hash=True)
class AscendDeQuantConfig(Record):
    hasOffset: bool = False
    kDim: int32_t = _COLUMNS


@dataclass(unsafe_hash=True)
class AscendAntiQuantConfig(Record):
    hasOffset: bool = False
    isTranspose: bool = False
    kDim: int32_t = _COLUMNS


@dataclass(unsafe_hash=True)
class AscendQuantParam(Record):
    """`calCount` elements in rows of `n`. A group is `groupSize` columns if kDim is 1, else as many rows."""

    m: int = 0
    n: int = 0
    calCount: int = 0
    groupSize: int = 0


@dataclass(unsafe_hash=True)
class AscendDeQuantParam(AscendQuantParam):
    """As AscendQuantParam."""


@dataclass(unsafe_hash=True)
class AscendAntiQuantParam(AscendQuantParam):
    """As AscendQuantParam."""


ASCEND_QUANT_DEFAULT_CFG = AscendQuantConfig()
_CONFIGS: dict[str, Any] = {
    "AscendQuant": AscendQuantConfig,
    "AscendDequant": AscendDeQuantConfig,
    "AscendAntiQuant": AscendAntiQuantConfig,
}


def by_policy(name: str, config: Any, policy: Enum, tensors: list[Any], rest: list[Any]) -> None:
    if (len(tensors), len(rest)) not in ((4, 1), (3, 2)):
        raise TypeError(f"with a policy, write {name}(config, policy, dst, src, scale, offset, para)")
    config = _CONFIGS[name].of(needed(config, f"{name}'s config"))
    dst, src, scale, offset = (*tensors, None)[:4]
    offsets = config.hasOffset and name != "AscendDequant"
    scalars = tuple(element(number, local(scale, f"{name}'s scale").dtype) for number in rest[:-1] if offsets)
    para = AscendQuantParam.of(rest[-1])
    issue(name, _decode, None, config, policy.name, para, dst, src, scale, offset, offsets, scalars=scalars)


def _decode(
    call: Builder,
    scratch: LocalTensor,
    config: Any,
    policy: str,
    p: AscendQuantParam,
    dst: LocalTensor,
    src: LocalTensor,
    scale: LocalTensor,
    offset: LocalTensor | None,
    offsets: bool,
) -> Plan:
    call.require(call.registers, f"takes no policy on {call.core.soc.name}", "unsupported")
    call.require(
        policy in ("PER_TOKEN", "PER_GROUP"), f"takes PER_TOKEN and PER_GROUP, not {policy}", "unsupported"
    )
    narrow = dst if call.name == "AscendQuant" else src
    if call.name != "AscendDequant" and narrow.dtype.itemsize == 1 and narrow.dtype.kind not in "iub":
        not_modelled(f"{call.name} with {narrow.dtype}")
    call.require(
        p.n and p.calCount and p.calCount % p.n == 0, f"needs a calCount of whole rows of n, not {p}"
    )
    rows, wide = (
        p.calCount // p.n,
        call.takes((), _FLOATS, scale=scale, **({"offset": offset} if offset and offsets else {})),
    )
    aligned = p.n * min(src.dtype.itemsize, dst.dtype.itemsize) % BLOCK_BYTES == 0
    call.require(rows == 1 or aligned, f"needs rows of whole 32 B blocks, but n = {p.n}", "misaligned")
    x = call.read("src", src, rows, p.n)
    factor = factors_of(call, "scale", scale, config, policy, p, rows)
    shift = None
    if offsets:
        shift = factors_of(call, "offset", offset, config, policy, p, rows) if offset else call.scalar(wide)
    call.write("dst", dst, result_of(call, config, dst, src, x, factor, shift), never=["scale", "offset"])
    return call.plan()


def factors_of(
    call: Builder, role: str, tensor: LocalTensor, config: Any, policy: str, p: AscendQuantParam, rows: int
) -> Value:
    """The scale or offset of each element, as a matrix or as one that broadcasts to it."""
    transposed = getattr(config, "isTranspose", False)
    if policy == "PER_TOKEN":
        return call.read(role, tensor, p.n) if transposed else call.read(role, tensor, rows, align=1)[:, None]
    call.require(config.kDim in (0, 1), f"needs kDim 0 or 1, not {config.kDim}")
    call.require(
        p.groupSize and p.groupSize % 32 == 0,
        f"needs a groupSize that is a multiple of 32, not {p.groupSize}",
    )
    if (config.kDim == 1) != transposed:
        return call.read(role, tensor, rows, ceil_div(p.n, p.groupSize), align=1)[
            :, np.arange(p.n) // p.groupSize
        ]
    return call.read(role, tensor, ceil_div(rows, p.groupSize), p.n)[np.arange(rows) // p.groupSize]


def result_of(
    call: Builder,
    config: Any,
    dst: LocalTensor,
    src: LocalTensor,
    x: Value,
    scale: Value,
    offset: Value | None,
) -> Value:
    same_or_float = _FLOATS if scale.dtype == F32 else [scale.dtype]
    if call.name in ("AscendQuant", "Quantize"):
        call.takes((), ["int8"], dst=dst)
        call.takes((), same_or_float, src=src)
        mode = config.roundMode.name.removeprefix("CAST_")
        known = mode in ("ROUND", "CEIL", "FLOOR", "TRUNC")
        return quantisation.quantise_by_policy(x, scale, offset, mode if known else "RINT")
    if call.name in ("AscendDequant", "Dequantize"):
        call.takes((), [I32, F32], src=src)
        return quantisation.dequantise(x, scale).cast(call.takes((), _FLOATS, dst=dst), "RINT")
    call.takes((), ["int8"], src=src)
    return quantisation.antiquantise(x, offset, scale, scale.dtype).cast(
        call.takes((), same_or_float, dst=dst), "RINT"
    )
