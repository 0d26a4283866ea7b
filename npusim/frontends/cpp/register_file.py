"""The Python side of a C++ kernel's vector registers. Each variable is one register, known by its address."""

from typing import Any

from npusim.ascendc.regbase.recorder import Cell
from npusim.ascendc.regbase.registers import MaskReg, UnalignReg, register_lanes, view_of
from npusim.machine.core import Core


class RegisterFile:
    """A slot holds twice a variable's address, plus 1 on its first use since it was constructed."""

    def __init__(self, core: Core) -> None:
        self._core = core
        self._cells: dict[int, Cell] = {}

    def _cell(self, slot: int) -> Cell:
        cell = self._cells.get(slot >> 1) or self._cells.setdefault(slot >> 1, Cell())
        if slot & 1 and cell.recorder:
            cell.recorder.forget(cell)
        return cell

    def register(self, kind: str, *slots: int) -> Any:
        """`kind` is "mask", "unalign" or a dtype."""
        cells = tuple(map(self._cell, slots))
        if kind not in ("mask", "unalign"):
            return view_of(cells, register_lanes(kind, len(cells)))
        register = MaskReg() if kind == "mask" else UnalignReg()
        register.cells = cells
        return register

    def assign(self, target: Any, source: Any) -> None:
        """C++'s `=`, which is no instruction. Outside a vector function a register holds nothing."""
        if recorder := self._core.registers.vector_function:
            for to, cell in zip(target.cells, source.cells, strict=True):
                recorder.copy(to, cell)
