"""Single elements: reading and writing them on the scalar pipe, and the data cache in front of GM."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from npusim.ascendc.decode.arguments import as_int, element
from npusim.ascendc.missing import not_modelled
from npusim.ascendc.types.enums import CacheLine, DcciDst
from npusim.machine.context import current_core
from npusim.machine.core import Core
from npusim.machine.instruction import Cost, Instruction
from npusim.machine.memory.gm import GmOperand
from npusim.machine.memory.local import UbOperand
from npusim.machine.memory.operand import Operand
from npusim.machine.memory.ranges import RangeMap
from npusim.machine.memory.unknown import Unknown
from npusim.machine.ordering import polling
from npusim.machine.ordering.epochs import CACHE_LINE
from npusim.machine.ordering.pipes import S
from npusim.numerics.dtypes import BF16, F32, INT4, U8

if TYPE_CHECKING:
    from npusim.ascendc.types.tensors import GlobalTensor, LocalTensor

_SCALAR = Cost("scalar")


def fill(value: Any, out: np.ndarray) -> None:
    out[...] = value


def bytes_of_scalar(value: Any, dtype: np.dtype) -> Any:
    """A scalar as the bytes of an element."""
    return Unknown.apply(lambda number: np.asarray([number]).view(U8), element(value, dtype))


def get_local(tensor: LocalTensor, index: int) -> Any:
    core = current_core()
    key = ("GetValue", tensor, index)
    instruction = core.decoded.get(key) or core.decode(key, _decode_local, *key)
    waiting = core.polls.idle == core.issued
    value = _tracked(core, core.execute(instruction), instruction.reads[0])
    return polling.read_in_ub(core, instruction.reads[0], value) if waiting else value


def set_local(tensor: LocalTensor, index: int, value: Any) -> None:
    core = current_core()
    key = ("SetValue", tensor, index)
    core.execute(core.decoded.get(key) or core.decode(key, _decode_local, *key), element(value, tensor.dtype))


def get_global(tensor: GlobalTensor) -> Any:
    core = current_core()
    instruction, operand = _global_access(core, "GetValue", tensor)
    stale = polling.before_read(core, operand)
    value = _tracked(core, core.execute(instruction), operand)
    return value if stale is None or type(value) is Unknown else stale.view(tensor.dtype)[0]


def set_global(tensor: GlobalTensor, value: Any) -> None:
    core = current_core()
    instruction, operand = _global_access(core, "SetValue", tensor)
    core.execute(instruction, bytes_of_scalar(value, tensor.dtype))
    if operand.inside:
        stores = core.cached_stores.setdefault(operand.holder, RangeMap())
        stores.assign(operand.span[0], operand.span[1], (core.issued, "SetValue", core.site()))


def note_past_count(core: Core, name: str, tensor: GlobalTensor, operand: GmOperand) -> None:
    """The access is within the allocation, but past the count given to SetGlobalBuffer."""
    if operand.inside and tensor.limit is not None and operand.span[-1] > tensor.limit:
        core.report(
            "portability",
            f"{name} runs {operand.span[-1] - tensor.limit} B past the count given to SetGlobalBuffer for "
            f"{operand.holder.label}\nthe device does not check that count, but the vendor's debug build may",
        )


def _decode_local(core: Core, name: str, tensor: LocalTensor, index: int) -> Instruction:
    if tensor.dtype == INT4:
        not_modelled(f"{name} on int4")
    address = tensor.address + as_int(index, "index") * tensor.dtype.itemsize
    operand = UbOperand(core, f"{name}({index})", tensor.buffer, address, tensor.dtype, 1, align=1)
    if name == "GetValue":
        return Instruction(name, S, [operand], (), lambda source: source[0], _SCALAR)
    return Instruction(name, S, (), [operand], fill, _SCALAR, moves=True)


def _global_access(core: Core, name: str, tensor: GlobalTensor) -> tuple[Instruction, GmOperand]:
    key = (name, tensor.allocation, tensor.dtype)
    instruction, operand = core.decoded.get(key) or core.decode(key, _decode_global, name, tensor)
    operand.seek(tensor.address)
    note_past_count(core, name, tensor, operand)
    return instruction, operand


def _decode_global(core: Core, name: str, tensor: GlobalTensor) -> tuple[Instruction, GmOperand]:
    dtype = tensor.dtype
    if dtype == INT4:
        not_modelled(f"{name} on int4")
    operand = GmOperand(core, name, tensor.allocation, name == "SetValue", dtype.itemsize)
    if name == "GetValue":
        return Instruction(name, S, [operand], (), lambda source: source.view(dtype)[0], _SCALAR), operand
    return Instruction(name, S, (), [operand], fill, _SCALAR, moves=True), operand


def _tracked(core: Core, value: Any, operand: Operand) -> Any:
    if not operand.is_defined():
        return Unknown(value, operand.origin("GetValue", core.site()))
    return Unknown() if core.dry else value


def DataCacheCleanAndInvalid(*arguments: Any) -> None:
    """`([dtype,] entireType, [dcciDst,] tensor)`: write scalar stores back to GM, for DMA and other cores to see.

    CacheLine.SINGLE_CACHE_LINE covers the 64 B line at the tensor's address, ENTIRE_DATA_CACHE everything.
    """
    core = current_core()
    core.tick()
    core.polls.idle += 1
    tensor = next((given for given in arguments if hasattr(given, "address")), None)
    scope = next((given for given in arguments if isinstance(given, CacheLine)), None)
    if tensor is None or scope is None:
        raise TypeError("write DataCacheCleanAndInvalid(dtype, CacheLine..., [DcciDst...,] tensor)")
    if any(given is DcciDst.CACHELINE_UB for given in arguments):
        return
    if scope == CacheLine.ENTIRE_DATA_CACHE:
        core.cached_stores.clear()
    elif stores := core.cached_stores.get(getattr(tensor, "allocation", None)):  # type: ignore[arg-type]
        line = tensor.address // CACHE_LINE * CACHE_LINE
        stores.assign(line, line + CACHE_LINE, None)


def ToFloat(bVal: Any) -> Any:
    """A scalar as float32."""
    return element(bVal, F32)


def ToBfloat16(fVal: Any) -> Any:
    """A scalar as bfloat16, rounded to nearest even."""
    return element(fVal, BF16)


def choose(condition: Any, if_true: Any, if_false: Any) -> Any:
    """C's `condition ? a : b` on scalars. Unlike `if`, it is no branch, so a dry run goes on past it."""
    if isinstance(condition, Unknown):
        return Unknown.apply(lambda c, a, b: a if c else b, condition, if_true, if_false)
    return if_true if condition else if_false
