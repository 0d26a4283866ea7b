"""Ascend 950's bitwise and logical calls, and Fma. A logical call takes any number but 0 for true, and gives bool."""

import operator
from collections.abc import Callable
from dataclasses import dataclass
from functools import reduce
from typing import Any

from npusim.ascendc.library.builder import Builder, Plan, issue_counted
from npusim.ascendc.library.overloads import Record, with_scratch
from npusim.ascendc.types.tensors import LocalTensor
from npusim.numerics.dtypes import U8, UNSIGNED
from npusim.numerics.library.alu import MASK

_OPERATORS = {"And": operator.and_, "Or": operator.or_, "Xor": operator.xor}


@dataclass(unsafe_hash=True)
class FmaConfig(Record):
    """The config of each call here. Its one field is reserved."""

    isReuseSource: bool = False


BitwiseAndConfig = BitwiseOrConfig = BitwiseXorConfig = BitwiseNotConfig = FmaConfig
LogicalAndConfig = LogicalOrConfig = LogicalXorConfig = LogicalNotConfig = FmaConfig


def _binary(name: str, meaning: str) -> Callable[..., None]:
    def call(
        dst: LocalTensor, src0: LocalTensor, src1: LocalTensor, count: int, *, config: FmaConfig | None = None
    ) -> None:
        issue_counted(name, _decode, None, count, dst, src0, src1)

    call.__name__ = call.__qualname__ = name
    call.__doc__ = f"dst = {meaning}. Ascend 950 only."
    return call


BitwiseAnd = _binary("BitwiseAnd", "src0 & src1")
BitwiseOr = _binary("BitwiseOr", "src0 | src1")
BitwiseXor = _binary("BitwiseXor", "src0 ^ src1")
LogicalAnd = _binary("LogicalAnd", "whether neither source is 0")
LogicalOr = _binary("LogicalOr", "whether either source is not 0")
LogicalXor = _binary("LogicalXor", "whether just one source is 0")


def BitwiseNot(dst: LocalTensor, src: LocalTensor, count: int, *, config: FmaConfig | None = None) -> None:
    """dst = ~src. Ascend 950 only."""
    issue_counted("BitwiseNot", _decode, None, count, dst, src)


def LogicalNot(dst: LocalTensor, src: LocalTensor, count: int, *, config: FmaConfig | None = None) -> None:
    """dst = whether src is 0. Ascend 950 only."""
    issue_counted("LogicalNot", _decode, None, count, dst, src)


# fmt: off
def Fma(
    dst: LocalTensor, src0: LocalTensor, src1: LocalTensor, src2: LocalTensor, sharedTmpBuffer: Any = None,
    count: int | None = None, *, config: FmaConfig | None = None,
) -> None:
    """dst = src0 * src1 + src2, rounded once. Ascend 950 only."""
    issue_counted("Fma", _decode, *with_scratch(sharedTmpBuffer, count), dst, src0, src1, src2)
# fmt: on


def _decode(call: Builder, scratch: LocalTensor, count: int, dst: LocalTensor, *given: LocalTensor) -> Plan:
    sources, logical = {f"src{i}": tensor for i, tensor in enumerate(given)}, call.name.startswith("Logical")
    dtype = call.source_type(**sources, **({} if logical else {"dst": dst}))
    tensors = {role: t.ReinterpretCast(U8) if dtype == MASK else t for role, t in sources.items()}
    values = [call.read(role, tensor, count) for role, tensor in tensors.items()]
    combine = _OPERATORS.get(call.name[7:])
    if logical:
        call.takes((), [MASK], dst=dst)
        holds = reduce(combine, [x.differs(0) for x in values]) if combine else values[0].equals(0)
        result = call.alu.select(holds, 1, 0, MASK)
    elif call.name == "Fma":
        result = call.alu.multiply_add(*values)
    elif combine:
        result = reduce(combine, values)
    else:
        result = (values[0].view(UNSIGNED[dtype.itemsize]) ^ 256**dtype.itemsize - 1).view(dtype)
    call.write("dst", dst, result)
    return call.plan()
