"""Tensors: typed addresses in UB and in GM. Taking a slice or changing the type touches no memory."""

from __future__ import annotations

from typing import Any

import numpy as np

from npusim.ascendc.decode.arguments import as_int
from npusim.ascendc.missing import Modelled
from npusim.ascendc.movement import scalars
from npusim.ascendc.names import assigned_name
from npusim.ascendc.types.enums import CacheMode, TPosition
from npusim.machine.context import current_core
from npusim.machine.core import Core
from npusim.machine.memory.gm import Allocation
from npusim.machine.memory.local import Buffer
from npusim.numerics.dtypes import INT4, as_dtype

_new = object.__new__
_SLICES = 256
_UB_POSITIONS = (TPosition.VECIN, TPosition.VECOUT, TPosition.VECCALC)


def bytes_of(count: int, dtype: np.dtype) -> int:
    """The size of `count` elements. int4 packs two into a byte."""
    return count // 2 if dtype == INT4 else count * dtype.itemsize


def ub_position(core: Core, position: Any) -> TPosition:
    """`position`, which must be one of a vector core."""
    position = position if type(position) is TPosition else TPosition(position)
    if position not in _UB_POSITIONS:
        message = f"position {position.name} is not in UB. The cube unit is not modelled: the gap is ours"
        core.fail("not-modelled", message)
    return position


def _offset(index: Any) -> int:
    if isinstance(index, slice):
        if index.stop is not None or index.step is not None:
            raise TypeError("a tensor slice has only a start: write t[k] or t[k:], and give the call a count")
        index = 0 if index.start is None else index.start
    return as_int(index, "a tensor's index")


class _Tensor(Modelled):
    __slots__ = ()

    def __setitem__(self, index: Any, value: Any) -> None:
        raise TypeError("a kernel writes an element with SetValue(index, value)")

    def __iter__(self) -> Any:
        raise TypeError(
            "a kernel reads an element with GetValue(index); tensor.numpy() copies all, for debugging"
        )

    def __array__(self, *args: Any, **kwargs: Any) -> Any:
        raise TypeError(
            "a kernel computes with ac instructions, not NumPy; tensor.numpy() copies, for debugging"
        )


class LocalTensor(_Tensor):
    """Elements in UB. Queues and TBufs hand them out; `LocalTensor(dtype, position, address, count)`
    places one by hand, at an address in bytes. `LocalTensor(dtype)` only declares one: it has no elements."""

    __slots__ = ("_slices", "address", "buffer", "dtype", "nbytes")

    buffer: Buffer

    def __init__(
        self,
        dtype: Any,
        pos: TPosition = TPosition.VECCALC,
        addr: int = 0,
        tileSize: int = 0,
        *,
        name: str = "",
    ) -> None:
        core = current_core()
        self.dtype = as_dtype(dtype)
        self.address = as_int(addr, "addr")
        self.nbytes = bytes_of(as_int(tileSize, "tileSize"), self.dtype)
        self._slices: dict[Any, LocalTensor] = {}
        self.buffer = _place(core, ub_position(core, pos), self.address, self.nbytes, name)

    @staticmethod
    def over(buffer: Buffer, dtype: np.dtype, address: int, nbytes: int) -> LocalTensor:
        """A tensor within a buffer."""
        tensor = _new(LocalTensor)
        tensor.buffer, tensor.dtype, tensor.address, tensor.nbytes = buffer, dtype, address, nbytes
        tensor._slices = {}
        return tensor

    @staticmethod
    def all_of(buffer: Buffer, dtype: Any) -> LocalTensor:
        """The whole buffer. The same object comes back each time, so that calls on it are decoded once."""
        tensor = buffer.tensors.get(dtype)
        if tensor is None:
            tensor = buffer.tensors[dtype] = LocalTensor.over(
                buffer, as_dtype(dtype), buffer.address, buffer.size
            )
        return tensor

    def __getitem__(self, index: Any) -> LocalTensor:
        """The tensor from element `index` on."""
        offset = index if type(index) is int else _offset(index)
        return self._slices.get(offset) or self._derive(offset, self.dtype, bytes_of(offset, self.dtype))

    def ReinterpretCast(self, dtype: Any) -> LocalTensor:
        """The same bytes as another element type."""
        return self._slices.get(dtype) or self._derive(dtype, as_dtype(dtype), 0)

    def GetValue(self, index: int) -> Any:
        """One element, read on the scalar pipe."""
        return scalars.get_local(self, index)

    def SetValue(self, index: int, value: Any) -> None:
        """Write one element on the scalar pipe."""
        scalars.set_local(self, index, value)

    __call__ = GetValue

    def GetSize(self) -> int:
        """The length in elements."""
        return self.nbytes * 2 if self.dtype == INT4 else self.nbytes // self.dtype.itemsize

    def GetLength(self) -> int:
        """The length in bytes."""
        return self.nbytes

    def SetSize(self, size: int) -> None:
        """Set the length that GetSize reports. Accesses are still judged against the buffer."""
        self.SetBufferLen(bytes_of(as_int(size, "size"), self.dtype))

    def SetBufferLen(self, dataLen: int) -> None:
        """SetSize, in bytes."""
        self.nbytes = as_int(dataLen, "dataLen")
        self._detach()

    def SetAddrWithOffset(self, src: LocalTensor, offset: int) -> None:
        """Point this tensor at element `offset` of `src`."""
        start = local(src, "src")[offset]
        self._detach()
        self.buffer, self.address, self.nbytes = start.buffer, start.address, start.nbytes
        current_core().decoded.clear()

    def GetPhyAddr(self, offset: int = 0) -> int:
        """The address in UB."""
        return self[offset].address

    def GetPosition(self) -> TPosition:
        """The position of its queue or TBuf."""
        return self.buffer.position

    def SetUserTag(self, tag: int) -> None:
        """Attach a number to the buffer. It travels with it through a queue."""
        current_core().registers.other[f"tag {self.buffer.address}"] = tag

    def GetUserTag(self) -> int:
        """The number given to SetUserTag, or 0."""
        return current_core().registers.other.get(f"tag {self.buffer.address}", 0)

    def numpy(self) -> np.ndarray:
        """A copy of the current contents, for debugging. It counts as no access."""
        core = current_core()
        if core.ub.data is None:
            core.fail(
                "unchecked", "tensor.numpy() has no values in a dry run: the rest of this core did not run"
            )
        data = core.ub.data[self.address : self.address + self.nbytes]
        return data[: len(data) - len(data) % self.dtype.itemsize].view(self.dtype).copy()

    def __repr__(self) -> str:
        return f"<LocalTensor {self.dtype}[{self.GetSize()}] at UB {self.address}, in {self.buffer.label}>"

    def _derive(self, key: Any, dtype: np.dtype, skipped: int) -> LocalTensor:
        if len(self._slices) > _SLICES:
            self._slices.clear()
        derived = LocalTensor.over(self.buffer, dtype, self.address + skipped, max(0, self.nbytes - skipped))
        self._slices[key] = derived
        return derived

    def _detach(self) -> None:
        """In C++ a tensor is a value, so a change to this one must not reach those handed out later."""
        for whole_tensor in self.buffer.tensors.values():
            whole_tensor._slices.clear()
        self.buffer.tensors.clear()
        self._slices.clear()


def _place(core: Core, position: TPosition, address: int, size: int, name: str) -> Buffer:
    key = ("placed", position, address, size)
    if key not in core.registers.other:
        site = core.site()
        buffer = core.place(name or assigned_name(site, f"UB at {address}"), "placed", address, size, site)
        buffer.position = position
        core.registers.other[key] = buffer
        if address < 0 or size < 0 or address + size > core.soc.ub_capacity:
            core.report(
                "ub-overflow",
                f"{buffer.label} is placed at bytes {address} to {address + size - 1}, "
                f"but UB has {core.soc.ub_capacity} B on {core.soc.name}\n"
                "the address is in bytes, the size in elements",
            )
    return core.registers.other[key]


class _Nowhere:
    """The allocation of a GlobalTensor before SetGlobalBuffer."""

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        current_core().fail(
            "out-of-bounds", "this GlobalTensor points nowhere\ncall its SetGlobalBuffer first"
        )


_NOWHERE: Any = _Nowhere()


class GlobalTensor(_Tensor):
    """Elements in GM. A kernel's arguments arrive as these; `GlobalTensor(dtype)` is one still to be pointed."""

    __slots__ = ("address", "allocation", "dtype", "limit")

    allocation: Allocation
    dtype: np.dtype

    def __init__(self, dtype: Any = None) -> None:
        self.dtype = None if dtype is None else as_dtype(dtype)  # type: ignore[assignment]
        self.allocation, self.address = _NOWHERE, 0
        #: Where the count given to SetGlobalBuffer ends, in bytes; None without one.
        self.limit: int | None = None

    @staticmethod
    def all_of(allocation: Allocation) -> GlobalTensor:
        tensor = GlobalTensor(allocation.dtype)
        tensor.allocation = allocation
        return tensor

    def SetGlobalBuffer(self, buffer: GlobalTensor, bufferSize: int | None = None) -> GlobalTensor:
        """Point at `buffer`. As on the device, `bufferSize` (in elements) limits nothing."""
        if not isinstance(buffer, GlobalTensor):
            raise TypeError(f"SetGlobalBuffer takes a kernel argument or a slice of one, not {buffer!r}")
        self.allocation, self.address = buffer.allocation, buffer.address
        self.dtype = buffer.dtype if self.dtype is None else self.dtype
        self.limit = (
            None
            if bufferSize is None
            else self.address + bytes_of(as_int(bufferSize, "bufferSize"), self.dtype)
        )
        return self

    def __getitem__(self, index: Any) -> GlobalTensor:
        """The tensor from element `index` on."""
        offset = index if type(index) is int else _offset(index)
        tensor = _new(GlobalTensor)
        tensor.allocation = self.allocation
        tensor.limit = self.limit
        tensor.dtype = dtype = self.dtype
        tensor.address = self.address + (offset // 2 if dtype is INT4 else offset * dtype.itemsize)
        return tensor

    __add__ = __getitem__

    def ReinterpretCast(self, dtype: Any) -> GlobalTensor:
        """The same bytes as another element type."""
        tensor = self[0]
        tensor.dtype = as_dtype(dtype)
        return tensor

    def GetValue(self, offset: int) -> Any:
        """One element, read on the scalar pipe."""
        return scalars.get_global(self[offset])

    def SetValue(self, offset: int, value: Any) -> None:
        """Write one element through the core's data cache, which goes back to GM in whole 64 B lines."""
        scalars.set_global(self[offset], value)

    __call__ = GetValue

    def GetSize(self) -> int:
        """The elements from here to the end of the count given to SetGlobalBuffer, or else of the allocation."""
        end = self.allocation.size if self.limit is None else self.limit
        return max(0, end - self.address) // self.dtype.itemsize

    def GetPhyAddr(self, offset: int = 0) -> GlobalTensor:
        """A pointer, for SetGlobalBuffer. Adding to it counts elements."""
        return self[offset]

    def SetL2CacheHint(self, mode: CacheMode) -> None:
        """Let the tensor bypass L2. It changes only the time."""
        self.allocation.bypasses_l2 = mode == CacheMode.CACHE_MODE_DISABLE

    def numpy(self) -> np.ndarray:
        """A copy of the current contents, for debugging. It counts as no access."""
        core, allocation = current_core(), self.allocation
        if core.dry:
            core.fail(
                "unchecked", "tensor.numpy() has no values in a dry run: the rest of this core did not run"
            )
        start = min(max(self.address, 0), allocation.size)
        end = (
            start
            + min(self.GetSize(), (allocation.size - start) // self.dtype.itemsize) * self.dtype.itemsize
        )
        allocation.poison_unwritten(int(core.options.poison), start, end)
        return allocation.read(start, end).view(self.dtype).copy()

    def __repr__(self) -> str:
        if self.allocation is _NOWHERE:
            return "<GlobalTensor that points nowhere>"
        return f"<GlobalTensor {self.dtype} at byte {self.address} of {self.allocation.label}>"


def local(tensor: Any, what: str) -> LocalTensor:
    """`tensor`, which must be in UB."""
    if isinstance(tensor, GlobalTensor):
        raise TypeError(f"{what} is in GM, but vector instructions work in UB: copy it in with DataCopyPad")
    if not isinstance(tensor, LocalTensor):
        raise TypeError(f"{what} must be a LocalTensor, not {tensor!r}")
    return tensor
