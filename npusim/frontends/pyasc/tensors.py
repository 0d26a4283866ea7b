"""pyasc's addresses and tensors. Each holds an AscendC tensor, as its `dtype` is of another kind."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any, ClassVar

from npusim import ascendc as ac
from npusim.ascendc.missing import Unmodelled, lookup
from npusim.frontends.pyasc.dtypes import INT32, UINT32, UINT64, DataType, data_type
from npusim.frontends.pyasc.enums import CacheMode
from npusim.frontends.pyasc.state import core_state
from npusim.frontends.pyasc.values import Number, RunTime, converted, lower, result, scalar


class Partial(RunTime):
    """A pyasc class, some of whose methods we lack."""

    __slots__ = ()
    _lacking: ClassVar[tuple[str, ...]] = ()

    def __getattr__(self, name: str) -> Any:
        owner = f"asc.{type(self).__name__}"
        if name in self._lacking:
            return Unmodelled(f"{owner}.{name}")
        return lookup(owner, name, (known for known in dir(type(self)) if known.islower()), owner)


class _View(Partial):
    __slots__ = ("_raw",)
    _raw: Any

    @classmethod
    def of(cls, raw: Any) -> Any:
        view = object.__new__(cls)
        view._raw = raw
        return view

    @property
    def dtype(self) -> DataType:
        if self._raw.dtype is None:
            raise TypeError("a GlobalTensor has no dtype before set_global_buffer")
        return data_type(self._raw.dtype)

    def lowered(self) -> Any:
        return self._raw

    def type_name(self) -> str:
        return f"{'UB' if isinstance(self._raw, ac.LocalTensor) else 'GM'} {self.dtype.name}"

    def __repr__(self) -> str:
        return repr(self._raw)


class GlobalAddress(_View):
    """An array, as a kernel receives it. Adding to it counts elements."""

    __slots__ = ()

    def __add__(self, offset: Any) -> GlobalAddress:
        return GlobalAddress.of(self._raw[converted(offset, INT32)])


class ShapeInfo(Partial):
    """A shape to attach to a tensor. Each shape is an `asc.array`."""

    def __init__(self, shape: Any = None, original_shape: Any = None, data_format: Any = None) -> None:
        shapes = (
            [] if shape is None else [lower(each) for each in (shape, original_shape) if each is not None]
        )
        parts: list[Any] = [part for extents in shapes for part in (len(extents), extents)]
        parts += [data_format or ac.DataFormat.ND] if parts else []
        self._raw = ac.ShapeInfo(*parts)

    def lowered(self) -> Any:
        return self._raw

    def shape(self, dim: Any) -> Number:
        return result(self._raw.shape[lower(dim)], INT32)

    def original_shape(self, dim: Any) -> Number:
        return result(self._raw.originalShape[lower(dim)], INT32)


class _Tensor(_View):
    __slots__ = ()
    _lacking: ClassVar[tuple[str, ...]] = ("to_file", "shape")

    def __getitem__(self, index: Any) -> Any:
        """The tensor from element `index` on: `t[k]` and `t[k:]` are the same."""
        if isinstance(index, slice) and index.stop is None and index.step is None:
            index = 0 if index.start is None else index.start
        return self.of(self._raw[lower(index)])

    def __setitem__(self, index: Any, value: Any) -> None:
        raise TypeError("a kernel writes an element with set_value(index, value)")

    def __iter__(self) -> Any:
        raise TypeError("a kernel reads an element with get_value(index)")

    def __call__(self, index: Any) -> Any:
        return Unmodelled("a tensor's operator()")()

    def set_shape_info(self, shape_info: ShapeInfo) -> None:
        self._raw.SetShapeInfo(lower(shape_info))

    def get_shape_info(self) -> ShapeInfo:
        info = object.__new__(ShapeInfo)
        info._raw = self._raw.GetShapeInfo()
        return info

    def _get(self, index: Any) -> Number:
        return result(self._raw.GetValue(lower(index)), self.dtype)


class GlobalTensor(_Tensor):
    """Elements in GM. It takes its dtype from the address given to `set_global_buffer`."""

    __slots__ = ()

    def __init__(self) -> None:
        self._raw = ac.GlobalTensor()

    def passed(self) -> GlobalTensor:
        return self.of(self._raw)

    def set_global_buffer(self, buffer: GlobalAddress, buffer_size: Any = None) -> None:
        size = lower(buffer_size) if isinstance(buffer_size, Number) else buffer_size or None
        self._raw = ac.GlobalTensor().SetGlobalBuffer(lower(buffer), size)

    def get_value(self, offset: Any) -> Number:
        return self._get(offset)

    def set_value(self, offset: Any, value: Any) -> None:
        self._raw.SetValue(lower(offset), scalar(value, self.dtype))

    def get_size(self) -> Number:
        return result(self._raw.GetSize(), UINT64)

    def get_phy_addr(self, offset: Any = 0) -> GlobalAddress:
        return GlobalAddress.of(self._raw.GetPhyAddr(lower(offset)))

    def set_l2_cache_hint(
        self, mode: CacheMode = CacheMode.CACHE_MODE_NORMAL, rw_mode: ac.CacheRwMode = ac.CacheRwMode.RW
    ) -> None:
        bypass = mode == CacheMode.CACHE_MODE_DISABLE
        self._raw.SetL2CacheHint(
            ac.CacheMode.CACHE_MODE_DISABLE if bypass else ac.CacheMode.CACHE_MODE_NORMAL
        )


class LocalTensor(_Tensor):
    """Elements in UB. The constructor places one by hand: `addr` in bytes, `tile_size` in elements."""

    __slots__ = ()

    def __init__(
        self, dtype: DataType, pos: ac.TPosition = ac.TPosition.VECIN, addr: Any = 0, tile_size: Any = 0
    ) -> None:
        self._raw = ac.LocalTensor(lower(dtype), lower(pos), lower(addr), lower(tile_size))

    def get_value(self, index: Any) -> Number:
        return self._get(index)

    def set_value(self, index: Any, value: Any) -> None:
        self._raw.SetValue(lower(index), scalar(value, self.dtype))

    def reinterpret_cast(self, dtype: DataType) -> LocalTensor:
        return LocalTensor.of(self._raw.ReinterpretCast(lower(dtype)))

    def get_size(self) -> Number:
        return result(self._raw.GetSize(), INT32)

    def set_size(self, size: Any = 0) -> None:
        self._raw.SetSize(lower(size))

    def get_length(self) -> Number:
        return result(self._raw.GetLength(), UINT32)

    def set_buffer_len(self, data_len: Any) -> None:
        self._raw.SetBufferLen(lower(data_len))

    def set_addr_with_offset(self, src: LocalTensor, offset: Any) -> None:
        self._raw.SetAddrWithOffset(lower(src), lower(offset))

    def get_position(self) -> Number:
        return result(self._raw.GetPosition(), INT32)

    def get_phy_addr(self, offset: Any = 0) -> Number:
        address = self._raw.GetPhyAddr(lower(offset))
        core_state().addressed[address] = self._raw.dtype
        return result(address, UINT64)

    def set_user_tag(self, tag: Any = 0) -> None:
        self._raw.SetUserTag(lower(tag))

    def get_user_tag(self) -> Number:
        return result(self._raw.GetUserTag(), INT32)

    def print(self, data_len: Any) -> None:
        ac.DumpTensor(self._raw, 0, lower(data_len))


class LocalMemAllocator(Partial):
    """Places tensors one after another in UB, without a TPipe. It leaves no gap to align them."""

    def __init__(self, hard: Any = None) -> None:
        self._raw = ac.LocalMemAllocator(ac.Hardware.UB if hard is None else hard)

    def get_cur_addr(self) -> Number:
        return result(self._raw.GetCurAddr(), UINT32)

    def alloc(self, pos: ac.TPosition, data_type: DataType, tile_size: Any) -> LocalTensor:
        return LocalTensor.of(self._raw.Alloc(pos, lower(data_type), lower(tile_size)))


def dimensions(shape: Any) -> list[Any]:
    """A shape that is one number or several."""
    return lower(list(shape) if isinstance(shape, Iterable) else [shape])
