"""LocalMemAllocator: hands out UB to a kernel that has no TPipe."""

from enum import IntEnum
from typing import Any

from npusim.ascendc.decode.arguments import fitted
from npusim.ascendc.keywords import lacking
from npusim.ascendc.missing import Modelled, not_modelled
from npusim.ascendc.spelling import cpp
from npusim.ascendc.types.enums import TPosition
from npusim.ascendc.types.tensors import LocalTensor
from npusim.machine.context import current_core


class Hardware(IntEnum):
    """The memories of a core. Only UB is modelled."""

    GM = 0
    UB = 1
    L1 = 2
    L0A = 3
    L0B = 4
    L0C = 5
    BIAS = 6
    FIXBUF = 7
    MAX = 8


@cpp("Hardware hard = Hardware::UB")
class LocalMemAllocator(Modelled):
    """Places tensors one after another from address 0. It rounds no length up, and orders no pipes."""

    def __init__(self, hard: Hardware = Hardware.UB) -> None:
        current_core()
        if hard != Hardware.UB:
            not_modelled(f"a LocalMemAllocator for {Hardware(hard).name}")
        self._top = 0

    @lacking("Alloc with a Layout", "layout")
    def Alloc(self, *arguments: Any, tileSize: Any = None) -> LocalTensor:
        """`([position,] dtype, tileSize)`: the next `tileSize` elements."""
        arguments += () if tileSize is None else (tileSize,)
        if len(arguments) not in (2, 3):
            raise TypeError("write Alloc(dtype, count) or Alloc(position, dtype, count)")
        position, dtype, count = (TPosition.VECCALC, *arguments)[-3:]
        tensor = LocalTensor(dtype, position, self._top, fitted(count, 32, "Alloc's tileSize"))
        self._top += tensor.GetLength()
        return tensor

    @cpp(returns="uint32_t")
    def GetCurAddr(self) -> int:
        """The first byte that is still free."""
        return self._top
