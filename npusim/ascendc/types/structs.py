"""The parameter structs. A value is checked against its field's width at the point where it is stored."""

from typing import Any, ClassVar, TypeVar

import numpy as np

from npusim.ascendc.decode.arguments import fitted

_REMEMBERED = 4096
_TYPES = (type, np.dtype)

S = TypeVar("S", bound="Struct")


class Field:
    """An integer field of a Struct, `bits` wide."""

    def __init__(self, bits: int, advice: str = "", signed: bool = False) -> None:
        self.bits, self.advice, self.signed = bits, advice, signed

    def __set_name__(self, owner: type["Struct"], name: str) -> None:
        if not hasattr(self, "name"):  # a second name is an alias
            self.name = f"{owner.__name__}.{name}"
            self.index = len(owner.__dict__.get("fields", ()))
            owner.fields = (*owner.__dict__.get("fields", ()), self)

    def __get__(self, struct: "Struct", owner: type) -> Any:
        return self if struct is None else struct.values[self.index]

    def __set__(self, struct: "Struct", value: Any) -> None:
        values = struct.values
        struct.values = (*values[: self.index], self.fit(value), *values[self.index + 1 :])

    def fit(self, value: Any) -> int:
        return fitted(value, self.bits, self.name, self.advice, self.signed)


class Struct:
    """Integer fields, held as one tuple `values` in the order of their declaration."""

    __slots__ = ("values",)

    fields: ClassVar[tuple[Field, ...]]
    _fitting: ClassVar[dict[tuple[Any, ...], tuple[int, ...]]]
    values: tuple[int, ...]

    def __init_subclass__(cls) -> None:
        cls._fitting = {}

    def _store(self, given: tuple[Any, ...]) -> None:
        self.values = self._fitting.get(given) or self._fit(given)

    def _fit(self, given: tuple[Any, ...]) -> tuple[int, ...]:
        values = tuple(field.fit(value) for field, value in zip(self.fields, given, strict=True))
        if all(isinstance(value, int) for value in given) and values == given:
            if len(self._fitting) > _REMEMBERED:
                self._fitting.clear()
            self._fitting[values] = values
        return values

    @classmethod
    def of(cls: type[S], given: Any) -> S:
        """The struct itself, or the struct written as a tuple. None gives the defaults."""
        if isinstance(given, cls):
            return given
        if given is None or isinstance(given, tuple | list):
            return cls(*given or ())
        raise TypeError(f"expected a {cls.__name__} or a tuple of its fields, not {given!r}")

    def __repr__(self) -> str:
        pairs = (
            f"{field.name.split('.')[1]}={value}"
            for field, value in zip(self.fields, self.values, strict=True)
        )
        return f"{type(self).__name__}({', '.join(pairs)})"


class DataCopyParams(Struct):
    """Bursts and the gaps between them. DataCopy counts in 32 B blocks; DataCopyPad in bytes, except UB gaps."""

    __slots__ = ()
    blockCount = Field(16)
    blockLen = Field(16, "use DataCopyExtParams, whose blockLen has 32 bits, or a smaller tile")
    srcStride = srcGap = Field(16, "DataCopyExtParams has wider gaps")
    dstStride = dstGap = Field(16, "DataCopyExtParams has wider gaps")

    def __init__(
        self,
        blockCount: int = 1,
        blockLen: int = 0,
        srcStride: int = 0,
        dstStride: int = 0,
        *,
        srcGap: int = 0,
        dstGap: int = 0,
    ) -> None:
        self._store((blockCount, blockLen, srcGap or srcStride, dstGap or dstStride))


class DataCopyExtParams(Struct):
    """Bursts for DataCopyPad. Lengths and GM gaps are in bytes, UB gaps in 32 B blocks."""

    __slots__ = ()
    blockCount = Field(16)
    blockLen = Field(32)
    srcStride = Field(64, signed=True)  # the copy checks the chip's own, narrower range
    dstStride = Field(64, signed=True)
    rsv = Field(32)

    def __init__(
        self, blockCount: int = 1, blockLen: int = 0, srcStride: int = 0, dstStride: int = 0, rsv: int = 0
    ) -> None:
        self._store((blockCount, blockLen, srcStride, dstStride, rsv))


class DataCopyPadExtParams(Struct):
    """`([dtype,] isPad, leftPadding, rightPadding, paddingValue)`: padding on each side of a burst, in elements."""

    __slots__ = ("paddingValue",)
    isPad = Field(1)
    leftPadding = Field(8)
    rightPadding = Field(8)

    def __init__(
        self,
        *fields: Any,
        isPad: bool = False,
        leftPadding: int = 0,
        rightPadding: int = 0,
        paddingValue: Any = 0,
    ) -> None:
        if fields and isinstance(fields[0], _TYPES):
            fields = fields[1:]
        if len(fields) != 4:
            if len(fields) > 4:
                raise TypeError(f"{type(self).__name__} has 4 fields, not {len(fields)}")
            fields += (isPad, leftPadding, rightPadding, paddingValue)[len(fields) :]
        isPad, leftPadding, rightPadding, paddingValue = fields
        self._store((bool(isPad), leftPadding, rightPadding))
        self.paddingValue = paddingValue


class DataCopyPadParams(DataCopyPadExtParams):
    """The same for DataCopyParams. `paddingValue` is passed on as raw bits."""

    __slots__ = ()


class BinaryRepeatParams(Struct):
    """Start-to-start strides in 32 B blocks: between the blocks of a repeat, and between repeats."""

    __slots__ = ()
    dstBlkStride = Field(8)
    src0BlkStride = Field(8)
    src1BlkStride = Field(8)
    dstRepStride = Field(8)
    src0RepStride = Field(8)
    src1RepStride = Field(8)

    def __init__(
        self,
        dstBlkStride: int = 1,
        src0BlkStride: int = 1,
        src1BlkStride: int = 1,
        dstRepStride: int = 8,
        src0RepStride: int = 8,
        src1RepStride: int = 8,
    ) -> None:
        self._store((dstBlkStride, src0BlkStride, src1BlkStride, dstRepStride, src0RepStride, src1RepStride))


class UnaryRepeatParams(Struct):
    """Start-to-start strides in 32 B blocks: between the blocks of a repeat, and between repeats."""

    __slots__ = ()
    dstBlkStride = Field(16)
    srcBlkStride = Field(16)
    dstRepStride = Field(8)
    srcRepStride = Field(8)

    def __init__(
        self, dstBlkStride: int = 1, srcBlkStride: int = 1, dstRepStride: int = 8, srcRepStride: int = 8
    ) -> None:
        self._store((dstBlkStride, srcBlkStride, dstRepStride, srcRepStride))


class DuplicateStrides(Struct):
    """The two stride arguments of Duplicate."""

    __slots__ = ()
    dstBlockStride = Field(16)
    dstRepeatStride = Field(8)

    def __init__(self, dstBlockStride: int = 1, dstRepeatStride: int = 8) -> None:
        self._store((dstBlockStride, dstRepeatStride))
