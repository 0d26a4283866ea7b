"""Pointers into UB, which are what a vector function is given."""

from __future__ import annotations

from functools import cache
from typing import Any

import numpy as np

from npusim.ascendc.decode.arguments import as_int
from npusim.ascendc.regbase.engine.accesses import Access, Load, Store
from npusim.ascendc.regbase.engine.lanes import WIDTH, lanes_of
from npusim.ascendc.regbase.engine.trace import Place
from npusim.ascendc.regbase.recorder import Recorder, Register
from npusim.ascendc.types.tensors import LocalTensor
from npusim.machine.context import current_core
from npusim.machine.core import Core
from npusim.machine.instruction import Cost
from npusim.machine.memory.buffers import Buffer
from npusim.machine.memory.unknown import Unknown
from npusim.numerics.dtypes import as_dtype, dtype_name


class ubuf:
    """`(__ubuf__ T*)address`. It is immutable, and stays bound to the buffer that it first pointed into.

    `p + n` counts elements, and `p[i]` is a scalar access. The address may also be a pointer or a LocalTensor.
    """

    __slots__ = ("address", "buffer", "dtype")

    address: int
    buffer: Buffer
    dtype: np.dtype

    def __init__(self, dtype: Any, address: Any) -> None:
        self.dtype = _dtype(dtype)
        if isinstance(address, ubuf | LocalTensor):
            self.buffer, self.address = address.buffer, address.address
        else:
            self.address = int(as_int(address, "a UB address"))
            self.buffer = _buffer_at(current_core(), self.address)

    @staticmethod
    def into(buffer: Buffer, dtype: np.dtype, address: int) -> ubuf:
        pointer = object.__new__(ubuf)
        pointer.buffer, pointer.dtype, pointer.address = buffer, dtype, address
        return pointer

    def moved(self, distance: int) -> ubuf:
        """The pointer that many bytes on."""
        return ubuf.into(self.buffer, self.dtype, self.address + distance)

    def __add__(self, elements: Any) -> ubuf:
        count = elements if type(elements) is int else int(as_int(elements, "a pointer's offset"))
        return ubuf.into(self.buffer, self.dtype, self.address + count * self.dtype.itemsize)

    __radd__ = __add__

    def __sub__(self, other: Any) -> Any:
        if isinstance(other, ubuf):
            return (self.address - other.address) // self.dtype.itemsize
        return self + -int(as_int(other, "a pointer's offset"))

    def __int__(self) -> int:
        return self.address

    def __eq__(self, other: object) -> bool:
        return isinstance(other, ubuf) and self.address == other.address

    def __hash__(self) -> int:
        return self.address

    def __repr__(self) -> str:
        return f"<{dtype_name(self.dtype)} pointer to byte {self.address - self.buffer.address} of {self.buffer.label}>"

    __iter__ = None

    def __getitem__(self, index: Any) -> Any:
        pointer, recorder = self + index, current_core().registers.vector_function
        return _load_scalar(recorder, pointer) if recorder else pointer._tensor().GetValue(0)

    def __setitem__(self, index: Any, value: Any) -> None:
        pointer, recorder = self + index, current_core().registers.vector_function
        if recorder:
            access = _scalar_access(Store, self.dtype)
            recorder.emit(
                access, recorder.scalar(access.sources[0], value), (), place(recorder, access, pointer)
            )
        else:
            pointer._tensor().SetValue(0, value)

    def _tensor(self) -> LocalTensor:
        return LocalTensor.over(self.buffer, self.dtype, self.address, self.dtype.itemsize)


_dtype = cache(as_dtype)


def _buffer_at(core: Core, address: int) -> Buffer:
    """Tensors placed by hand may overlap; of those, the one that reaches furthest. An end counts as a last resort."""
    if recorder := core.registers.vector_function:
        recorder.repeatable = False
    buffer = core.ub.buffer_at(address)
    if buffer and buffer.kind == "placed":
        return max((b for b in core.ub.buffers if b.address <= address), key=lambda other: other.end)
    before = [other for other in core.ub.buffers if other.address <= address]
    if not buffer and not before:
        core.fail(
            "out-of-bounds",
            f"UB address {address} lies in no buffer\ntake it from a LocalTensor's GetPhyAddr",
        )
    return buffer or max(before, key=lambda other: other.end)


def pointer_in(name: str, pointer: Any) -> ubuf:
    if type(pointer) is not ubuf:
        raise TypeError(f"Reg.{name} expects a pointer, ac.ubuf(dtype, tensor.GetPhyAddr()), not {pointer!r}")
    return pointer


def place(
    recorder: Recorder,
    access: Access,
    pointer: ubuf,
    *registers: Register,
    bounds: tuple[int, int] | None = None,
) -> Place:
    """Where an access with these registers goes. `bounds` narrow its extent, in bytes from the pointer."""
    buffer, address = pointer.buffer, pointer.address
    if not -(2**40) < address < 2**40:
        recorder.core.fail("out-of-bounds", f"{access.name} goes to address {address}, far outside UB")
    recorder.trace.buffers.setdefault(buffer, pointer.dtype)
    low, high = bounds or (0, buffer.end - address if access.indexing else access.extent)
    numbers = [recorder.claim(cell).number for register in registers for cell in register.cells]
    return Place(buffer, address, address + low, address + high, tuple(numbers))


@cache
def _scalar_access(kind: type[Access], dtype: np.dtype) -> Access:
    offsets = np.where(np.arange(WIDTH) < dtype.itemsize, np.arange(WIDTH), -1)
    name = "a scalar load" if kind is Load else "a scalar store"
    return kind(name, [lanes_of(dtype)._replace(count=1)], offsets, 1, Cost("scalar"), scalar=True)


def _load_scalar(recorder: Recorder, pointer: ubuf) -> Any:
    access, size = _scalar_access(Load, pointer.dtype), pointer.dtype.itemsize
    row = recorder.emit(access, (), (), place(recorder, access, pointer))
    ub, start = recorder.core.ub, pointer.address
    recorder.repeatable = False
    in_buffer = pointer.buffer.address <= start <= pointer.buffer.end - size
    if (
        in_buffer
        and ub.all_defined(start, start + size)
        and not recorder.trace.stores_to(start, start + size)
    ):
        return Unknown() if ub.data is None else ub.data[start : start + size].view(pointer.dtype)[0]
    return recorder.peek(row, access.targets[0], lambda bits: bits.view(pointer.dtype)[0])
