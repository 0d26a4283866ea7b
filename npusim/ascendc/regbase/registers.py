"""The four kinds of register, and the checks on their types."""

from __future__ import annotations

from functools import cache
from typing import Any, NoReturn

import numpy as np

from npusim.ascendc.decode.arguments import fitted
from npusim.ascendc.missing import not_modelled
from npusim.ascendc.regbase.engine.lanes import BITS, Lanes, lanes_of
from npusim.ascendc.regbase.enums import RegTrait, RegTraitNumOne, RegTraitNumTwo
from npusim.ascendc.regbase.recorder import Cell, Recorder, recording
from npusim.machine.context import reporter
from npusim.numerics.dtypes import UNSIGNED, as_dtype, dtype_name

_NOT_SET = -(2**63)


def unsupported(message: str) -> NoReturn:
    reporter().fail("unsupported", message)


@cache
def register_lanes(dtype: Any, rows: int = 1) -> Lanes:
    """The lanes of a RegTensor. `dtype` is in any spelling."""
    dtype = as_dtype(dtype)
    if dtype.itemsize > 8 or rows not in (1, 2):
        unsupported(f"a RegTensor cannot hold {dtype_name(dtype)} in {rows} register(s)")
    if rows == 2 and dtype.itemsize != 8 and dtype_name(dtype) != "complex32":
        unsupported(f"RegTraitNumTwo is for 64-bit types and complex32, not {dtype_name(dtype)}")
    return lanes_of(dtype, rows)


class _Holder:
    __slots__ = ("cells", "lanes")

    cells: tuple[Cell, ...]
    lanes: Lanes

    def numpy(self) -> np.ndarray:
        """A copy of the lanes, for debugging. A mask has one bool for each byte of a register."""
        recorder = recording("numpy")
        rows = [slice(row, row + 1) for row in recorder.rows("numpy", self)]
        if recorder.core.dry:
            recorder.core.fail(
                "unchecked", "a register has no values in a dry run: the rest of this core did not run"
            )
        bits = self.lanes.read(recorder.so_far().values, rows).flatten()
        return bits != 0 if self.lanes.dtype == bool else bits.view(self.lanes.dtype)


class RegTensor(_Holder):
    """A vector register of 256 B. With RegTraitNumTwo it is two, for the low and the high halves of its elements."""

    __slots__ = ()

    def __init__(self, dtype: Any, *, regTrait: RegTrait = RegTraitNumOne) -> None:
        self.lanes = register_lanes(dtype, regTrait.REG_NUM)
        self.cells = (Cell(),) if regTrait.REG_NUM == 1 else (Cell(), Cell())

    @property
    def dtype(self) -> np.dtype:
        return self.lanes.dtype

    @property
    def trait(self) -> RegTrait:
        return RegTraitNumOne if len(self.cells) == 1 else RegTraitNumTwo

    @property
    def reg(self) -> tuple[RegTensor, ...]:
        """Its hardware registers. Those of a pair hold unsigned halves."""
        lanes = self.lanes if len(self.cells) == 1 else lanes_of(UNSIGNED[self.lanes.pitch])
        return tuple(view_of((cell,), lanes) for cell in self.cells)

    def ReinterpretCast(self, dtype: Any) -> RegTensor:
        """The same register with another element type. Of a pair, a narrower type sees the first."""
        rows = len(self.cells) if register_lanes(dtype).pitch == self.dtype.itemsize else 1
        return view_of(self.cells[:rows], register_lanes(dtype, rows))

    def __repr__(self) -> str:
        return f"<RegTensor of {self.lanes.count} {dtype_name(self.dtype)}>"


def view_of(cells: tuple[Cell, ...], lanes: Lanes) -> RegTensor:
    view = object.__new__(RegTensor)
    view.cells, view.lanes = cells, lanes
    return view


class MaskReg(_Holder):
    """256 bits, one for each byte of a register. A lane is active if the bit of its first byte is set."""

    __slots__ = ()

    def __init__(self) -> None:
        self.cells, self.lanes = (Cell(),), BITS

    def __repr__(self) -> str:
        return "<MaskReg>"


class UnalignReg:
    """Carries part of a block from one unaligned load or store to the next."""

    __slots__ = ("cells",)

    def __init__(self) -> None:
        self.cells: tuple[Cell, ...] = (Cell(),)


UnalignRegForLoad = UnalignRegForStore = UnalignReg


class AddrReg:
    """An offset that a load or a store adds to its pointer. CreateAddrReg makes one."""

    __slots__ = ("offset",)

    def __init__(self, offset: int = _NOT_SET) -> None:
        #: In bytes.
        self.offset = offset

    def bytes(self, recorder: Recorder, name: str) -> int:
        if self.offset == _NOT_SET:
            recorder.core.fail("uninitialized", f"{name} uses an AddrReg that CreateAddrReg has not set")
        return self.offset


def CreateAddrReg(dtype: Any, *indices_and_strides: int) -> AddrReg:
    """`(dtype, index0, stride0[, index1, stride1...])`: the sum of up to four products, in elements."""
    recording("CreateAddrReg")
    if len(indices_and_strides) not in (2, 4, 6, 8):
        raise TypeError("CreateAddrReg takes a dtype and one to four pairs of an index and a stride")
    pairs = zip(indices_and_strides[::2], indices_and_strides[1::2], strict=True)
    total = sum(
        fitted(i, 16, "CreateAddrReg's index") * fitted(s, 32, "CreateAddrReg's stride") for i, s in pairs
    )
    # The register has 32 bits, so a stride that wrapped steps backwards.
    return AddrReg((total * register_lanes(dtype).pitch + 2**31) % 2**32 - 2**31)


def lanes_in(name: str, *registers: RegTensor) -> Lanes:
    """The lanes of registers that must have one type."""
    for register in registers:
        if type(register) is not RegTensor:
            raise TypeError(f"Reg.{name} expects a RegTensor, not {register!r}")
        if register.lanes is not registers[0].lanes:
            found = " and ".join(dict.fromkeys(describe(each.lanes) for each in (registers[0], register)))
            unsupported(
                f"Reg.{name} needs registers of one type, not {found}\nCast or ReinterpretCast one of them"
            )
    return registers[0].lanes


def mask_in(name: str, mask: Any) -> MaskReg:
    if type(mask) is not MaskReg:
        advice = "; UpdateMask returns the mask and the new count" if isinstance(mask, tuple) else ""
        raise TypeError(f"Reg.{name} expects a MaskReg, not {mask!r}{advice}")
    return mask


def describe(lanes: Lanes) -> str:
    return dtype_name(lanes.dtype) + (" (RegTraitNumTwo)" if lanes.rows == 2 else "")


def require_type(name: str, lanes: Lanes, legal: str, unmodelled: str = "") -> None:
    """Stop unless the element type is among the names in `legal`."""
    given = dtype_name(lanes.dtype)
    if given in unmodelled.split():
        not_modelled(f"Reg.{name} on {given}")
    if given not in legal.split():
        unsupported(f"Reg.{name} does not take {given}\nit takes {', '.join(legal.split())}")
