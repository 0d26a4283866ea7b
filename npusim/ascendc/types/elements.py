"""GetValue and SetValue: one element, read or written on the scalar pipe."""

from __future__ import annotations

from operator import itemgetter
from typing import Any

import numpy as np

from npusim.ascendc.decode.arguments import element
from npusim.ascendc.missing import not_modelled
from npusim.machine.core import Core
from npusim.machine.instruction import Cost, Instruction, ScalarRead
from npusim.machine.memory.allocations import Allocation
from npusim.machine.memory.buffers import Buffer
from npusim.machine.memory.gm import GmOperand
from npusim.machine.memory.local import UbOperand
from npusim.machine.memory.unknown import Unknown
from npusim.machine.ordering.pipes import S
from npusim.numerics.dtypes import U8


def fill(value: Any, out: np.ndarray) -> None:
    out[...] = value


def bytes_of_scalar(value: Any, dtype: np.dtype) -> Any:
    """A scalar as the bytes of an element."""
    return Unknown.apply(lambda number: np.asarray([number]).view(U8), element(value, dtype))


def in_ub(core: Core, name: str, buffer: Buffer, dtype: np.dtype, start: int, index: int) -> Instruction:
    """GetValue or SetValue of element `index` of the tensor at address `start`."""
    _require_whole_bytes(name, dtype)
    operand = UbOperand(core, f"{name}({index})", buffer, start + index * dtype.itemsize, dtype, 1, align=1)
    if name == "GetValue":
        return ScalarRead(name, S, [operand], (), itemgetter(0), Cost("scalar", dtype))
    return Instruction(name, S, (), [operand], fill, Cost("scalar", dtype), moves=True)


def in_gm(core: Core, name: str, allocation: Allocation, dtype: np.dtype) -> Instruction:
    """GetValue or SetValue of any element of a tensor in GM."""
    _require_whole_bytes(name, dtype)
    operand = GmOperand(core, name, allocation, name == "SetValue", dtype.itemsize)
    if name == "SetValue":
        return Instruction(name, S, (), [operand], fill, Cost("scalar", dtype), moves=True)
    read = ScalarRead(name, S, [operand], (), lambda source: source.view(dtype)[0], Cost("scalar", dtype))
    read.may_poll = True
    return read


def _require_whole_bytes(name: str, dtype: np.dtype) -> None:
    if dtype == "int4":
        not_modelled(f"{name} on int4")
