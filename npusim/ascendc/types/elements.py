"""GetValue and SetValue: one element, read or written on the scalar pipe."""

from __future__ import annotations

from operator import itemgetter
from typing import Any, Final

import numpy as np

from npusim.ascendc.decode.arguments import as_int, element
from npusim.ascendc.missing import not_modelled
from npusim.machine.context import CORE, current_core
from npusim.machine.core import Core
from npusim.machine.instruction import Cost, Instruction, ScalarRead, ScalarWrite
from npusim.machine.memory.buffers import Buffer
from npusim.machine.memory.gm import GmOperand
from npusim.machine.memory.local import UbOperand
from npusim.machine.memory.operand import Operand
from npusim.machine.memory.unknown import Unknown
from npusim.machine.ordering.pipes import S
from npusim.numerics.dtypes import U8

GET: Final = "GetValue"
SET: Final = "SetValue"


def fill(value: Any, out: np.ndarray) -> None:
    out[...] = value


def bytes_of_scalar(value: Any, dtype: np.dtype) -> Any:
    """A scalar as the bytes of an element."""
    value = element(value, dtype)
    return Unknown.apply(_bytes, value) if type(value) is Unknown else _bytes(value)


def _bytes(number: Any) -> np.ndarray:
    return np.array((number,)).view(U8)


def access_ub(name: str, tensor: tuple[Any, ...], index: Any, value: Any) -> Any:
    """GetValue or SetValue of element `index` of the LocalTensor whose key is `tensor`."""
    core: Core = CORE.get() or current_core()
    buffer, dtype = tensor[0], tensor[1]
    address = tensor[2] + (index if type(index) is int else as_int(index, "index")) * dtype.itemsize
    scalars = () if name is GET else (element(value, dtype),)
    key = (name, buffer, dtype)
    instruction: Instruction | None = core.cache.calls.get(key)
    if (
        instruction is not None
        and buffer.address <= address <= min(buffer.end, core.ub.size) - dtype.itemsize
    ):
        instruction.local[0][0].seek(address)
    else:  # a finding names the index
        instruction = core.cache.add(key, _decode_ub, core, name, index, buffer, dtype, address)
    return core.execute(instruction, scalars)


def access_gm(name: str, tensor: Any, offset: Any, value: Any) -> Any:
    """GetValue or SetValue of element `offset` of a GlobalTensor."""
    core: Core = CORE.get() or current_core()
    key = (name, tensor.key)
    instruction: Instruction = core.cache.calls.get(key) or core.cache.add(
        key, _decode_gm, core, name, *tensor.key
    )
    size = instruction.gm.length
    address = tensor.address + (offset if type(offset) is int else as_int(offset, "offset")) * size
    scalars = () if name is GET else (bytes_of_scalar(value, tensor.dtype),)
    if tensor.limit is not None and address + size > tensor.limit:
        tensor[offset].note_past_count(core, name, size)
    return core.execute(instruction, scalars, address)


def _decode_ub(
    core: Core, name: str, index: Any, buffer: Buffer, dtype: np.dtype, address: int
) -> Instruction:
    return _instruction(name, UbOperand(core, f"{name}({index})", buffer, address, dtype, 1, align=1), dtype)


def _decode_gm(core: Core, name: str, allocation: Any, dtype: np.dtype) -> Instruction:
    instruction = _instruction(name, GmOperand(core, name, allocation, name is SET, dtype.itemsize), dtype)
    instruction.may_poll = name is GET
    return instruction


def _instruction(name: str, operand: Operand, dtype: np.dtype) -> Instruction:
    if dtype == "int4":
        not_modelled(f"{name} on int4")
    if name is GET:
        return ScalarRead(name, S, [operand], (), itemgetter(0), Cost("scalar", dtype))
    return ScalarWrite(name, S, (), [operand], fill, Cost("scalar", dtype), moves=True)
