"""Calls that choose and round nothing: the clamps, Where, and the tests for NaN and infinity."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from npusim.ascendc.decode.arguments import element
from npusim.ascendc.library.barriers import Barriers, First
from npusim.ascendc.library.builder import Builder, Plan, issue_counted
from npusim.ascendc.library.overloads import Record, is_tensor, with_scratch
from npusim.ascendc.types.tensors import LocalTensor, local
from npusim.machine.memory.undefined import mark
from npusim.numerics.dtypes import F32, U8
from npusim.numerics.library.alu import MASK, Value


@dataclass(unsafe_hash=True)
class ClampConfig(Record):
    isReuseSource: bool = False


@dataclass(unsafe_hash=True)
class IsNanConfig(Record):
    isReuseSource: bool = False


@dataclass(unsafe_hash=True)
class IsInfConfig(Record):
    isReuseSource: bool = False


# fmt: off
def ClampMax(
    dstTensor: LocalTensor, srcTensor: LocalTensor, sharedTmpBuffer: Any = None, scalar: Any = None,
    calCount: int | None = None, *, isReuseSource: bool = False,
) -> None:
    """dst = min(src, scalar). It uses no scratch."""
    scratch, scalar, count = with_scratch(sharedTmpBuffer, scalar, calCount)
    _choose("ClampMax", _decode_clamp, scratch, count, dstTensor, srcTensor, scalar)


def ClampMin(
    dstTensor: LocalTensor, srcTensor: LocalTensor, sharedTmpBuffer: Any = None, scalar: Any = None,
    calCount: int | None = None, *, isReuseSource: bool = False,
) -> None:
    """dst = max(src, scalar). It uses no scratch."""
    scratch, scalar, count = with_scratch(sharedTmpBuffer, scalar, calCount)
    _choose("ClampMin", _decode_clamp, scratch, count, dstTensor, srcTensor, scalar)


def Clamp(
    dst: LocalTensor, src: LocalTensor, min: Any, max: Any, count: int, *, config: ClampConfig | None = None,
) -> None:
    """dst = src, raised to min and then lowered to max. Each is a tensor or a number. Ascend 950 only."""
    _choose("Clamp", _decode_clamp, None, count, dst, local(src, "Clamp's src"), min, max)


def Where(dst: LocalTensor, src0: Any, src1: Any, condition: LocalTensor, count: int) -> None:
    """dst = src0 where the bool condition holds, else src1. Each is a tensor or a number. Ascend 950 only."""
    _choose("Where", _decode_where, None, count, dst, local(condition, "Where's condition"), src0, src1)


def IsNan(
    dst: LocalTensor, src: LocalTensor, sharedTmpBuffer: Any = None, count: int | None = None, *,
    config: IsNanConfig | None = None,
) -> None:
    """dst = 1 where src is NaN, else 0, as bool or in src's type. Ascend 950 only."""
    issue_counted("IsNan", _decode_test, *with_scratch(sharedTmpBuffer, count), dst, src)


def IsInf(
    dst: LocalTensor, src: LocalTensor, sharedTmpBuffer: Any = None, count: int | None = None, *,
    config: IsInfConfig | None = None,
) -> None:
    """dst = 1 where src is infinite, and otherwise as IsNan."""
    issue_counted("IsInf", _decode_test, *with_scratch(sharedTmpBuffer, count), dst, src)


def IsFinite(dst: LocalTensor, src: LocalTensor, calCount: int) -> None:
    """dst = 1 where src is neither NaN nor infinite, and otherwise as IsNan."""
    issue_counted("IsFinite", _decode_test, None, calCount, dst, src)
# fmt: on


def _choose(name: str, decoder: Any, scratch: Any, count: Any, dst: LocalTensor, *sources: Any) -> None:
    """The decoder gets None in place of each source that is a number."""
    dtype = local(dst, f"{name}'s dst").dtype
    scalars = tuple(element(source, dtype) for source in sources if not is_tensor(source))
    tensors = [source if is_tensor(source) else None for source in sources]
    issue_counted(name, decoder, scratch, count, dst, *tensors, scalars=scalars)


def _sources(call: Builder, count: int, dst: LocalTensor, **given: Any) -> list[Value]:
    tensors = {role: tensor for role, tensor in given.items() if tensor is not None}
    dtype = call.source_type(dst=dst, **tensors)
    return [
        call.read(role, tensor, count) if tensor else call.scalar(dtype) for role, tensor in given.items()
    ]


def _decode_clamp(
    call: Builder,
    scratch: LocalTensor,
    count: int,
    dst: LocalTensor,
    src: LocalTensor,
    *limits: LocalTensor | None,
) -> Plan:
    roles = {"Clamp": ("min", "max"), "ClampMin": ("min",), "ClampMax": ("max",)}[call.name]
    x, *values = _sources(call, count, dst, src=src, **dict(zip(roles, limits, strict=True)))
    for role, limit in zip(roles, values, strict=True):
        x = call.alu.maximum(x, limit) if role == "min" else call.alu.minimum(x, limit)
    call.write("dst", dst, x)
    call.barriers = Barriers(First.NOWHERE, at_the_end=False)
    return call.plan()


def _decode_where(
    call: Builder,
    scratch: LocalTensor,
    count: int,
    dst: LocalTensor,
    condition: LocalTensor,
    src0: LocalTensor | None,
    src1: LocalTensor | None,
) -> Plan:
    call.takes((), [MASK], condition=condition)
    holds = call.read("condition", condition.ReinterpretCast(U8), count).differs(0)
    first, second = _sources(call, count, dst, src0=src0, src1=src1)
    call.write(
        "dst",
        dst,
        call.alu.select(holds, first, second, dst.dtype),
        never=["condition"] * (dst.dtype.itemsize > 1),
    )
    swapped = src0 is None and src1 is not None  # tensors come before scalars

    def flow(taints: list[np.ndarray], values: list[Any] | None, results: list[np.ndarray]) -> None:
        """Only the chosen source counts. A dry run cannot tell which that is, and reports what both lack."""
        a, b = (bits != 0 for bits in (taints[:0:-1] if swapped else taints[1:]))
        mark(results[0], (taints[0] != 0) | (a & b if values is None else np.where(values[0], a, b)))

    return call.plan(flow)


def _decode_test(call: Builder, scratch: LocalTensor, count: int, dst: LocalTensor, src: LocalTensor) -> Plan:
    dtype = call.source_type(src=src)
    result = call.takes((), (dtype, MASK), dst=dst)
    x = call.read("src", src, count)
    if call.name == "IsFinite":
        holds = abs(x.cast(F32)) < math.inf
    else:
        holds = x.differs(x) if call.name == "IsNan" else abs(x).equals(math.inf)
    call.write("dst", dst, call.alu.select(holds, 1, 0, result))
    return call.plan()
