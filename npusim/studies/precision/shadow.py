"""Float64 values beside the real bytes of UB and GM.

Each memory has a plane with one float64 a byte. An element's precise value lies at its first byte, and all
else is NaN. The real bytes always hold that value rounded, and it counts only while they do: so bytes that
were reinterpreted, or changed behind the plane's back, simply stand for themselves.
"""

from typing import Any

import numpy as np

from npusim.host.spec import require_memory
from npusim.machine.core import Core
from npusim.machine.instruction import Instruction
from npusim.machine.memory.gm import Allocation
from npusim.machine.memory.local import LocalMemory, UbOperand
from npusim.machine.memory.operand import Operand
from npusim.machine.memory.unknown import Unknown
from npusim.numerics.casts import round_to
from npusim.numerics.dtypes import F64, bits_of, is_float


class Shadow:
    def __init__(self) -> None:
        self._ubs: dict[LocalMemory, np.ndarray] = {}
        self._allocations: dict[Allocation, np.ndarray] = {}
        #: Contiguous host arrays with their planes. A chain's later steps read views of them.
        self._arrays: list[tuple[np.ndarray, np.ndarray]] = []

    def start_core(self, core: Core) -> None:
        self._ubs[core.ub] = _blank(core.ub.size)

    def end_launch(self) -> None:
        self._ubs.clear()
        self._allocations.clear()

    def of_ub(self, ub: LocalMemory) -> np.ndarray:
        return self._ubs[ub]

    def load(self, operand: Operand, dtype: np.dtype) -> tuple[np.ndarray, np.ndarray]:
        """The operand's elements of a float `dtype`, as float64: as they really are, and precisely."""
        real = real_values(operand, dtype)
        return real.astype(F64), settled(real, self._read(operand, _starts(operand, dtype)))

    def store(self, operand: Operand, dtype: np.dtype, values: np.ndarray) -> None:
        """Write precise values, and their rounded forms to the real memory."""
        operand.store(round_to(values, dtype).view(operand.dtype))
        self.forget(operand)
        self._write(operand, _starts(operand, dtype), values)

    def forget(self, operand: Operand) -> None:
        self._write(operand, operand.addresses()[..., None] + np.arange(operand.dtype.itemsize), np.nan)

    def move(self, instruction: Instruction, scalars: tuple[Any, ...]) -> None:
        """Send the planes wherever an instruction that only rearranges sends the bytes."""
        blanks = [np.full(np.shape(Unknown.peek(scalar)), np.nan) for scalar in scalars]
        for byte in range(instruction.writes[0].dtype.itemsize):
            sources = [self._read(operand, operand.addresses() + byte) for operand in instruction.reads]
            results = [np.full(operand.shape, np.nan) for operand in instruction.writes]
            instruction.compute(*sources, *blanks, *results)
            for operand, result in zip(instruction.writes, results, strict=True):
                self._write(operand, operand.addresses() + byte, result)

    def precise(self, array: np.ndarray) -> np.ndarray:
        """A host array, or any view of one, as float64."""
        beside = self._beside(array)
        return (
            array.astype(F64)
            if beside is None or not is_float(array.dtype)
            else settled(array, beside[..., 0])
        )

    def copy(self, array: np.ndarray) -> np.ndarray:
        """A contiguous copy of a view, which keeps its precise values."""
        copied = np.array(array, order="C")
        if (beside := self._beside(array)) is not None:
            self._arrays.append((copied, beside.flatten()))
        return copied

    def _beside(self, view: np.ndarray) -> np.ndarray | None:
        """The plane under a view of a known array, with one more axis for the bytes of an element."""
        for array, plane in self._arrays:
            offset = view.ctypes.data - array.ctypes.data
            if 0 <= offset < array.nbytes and view.size:
                strides = [stride * F64.itemsize for stride in (*view.strides, 1)]
                return np.ndarray((*view.shape, view.itemsize), F64, plane, offset * F64.itemsize, strides)
        return None

    def _plane(self, operand: Operand) -> np.ndarray:
        if isinstance(operand, UbOperand):
            return self._ubs[operand.memory]
        allocation = operand.holder
        assert isinstance(allocation, Allocation)
        if allocation not in self._allocations:
            array = allocation.strided.array if allocation.strided else allocation.bytes
            assert array is not None
            if allocation.role == "input":
                beside = self._beside(array)
                plane = np.empty(0) if beside is None else beside.flatten()
            else:
                plane = _blank(allocation.size)
                self._arrays.append((array, plane))
            self._allocations[allocation] = plane
        return self._allocations[allocation]

    def _read(self, operand: Operand, addresses: np.ndarray) -> np.ndarray:
        plane, values = self._plane(operand), np.full(addresses.shape, np.nan)
        inside = (addresses >= 0) & (addresses < plane.size)
        values[inside] = plane[addresses[inside]]
        return values

    def _write(self, operand: Operand, addresses: np.ndarray, values: Any) -> None:
        plane = self._plane(operand)
        inside = (addresses >= 0) & (addresses < plane.size)
        plane[addresses[inside]] = np.broadcast_to(values, addresses.shape)[inside]


def real_values(operand: Operand, dtype: np.dtype) -> np.ndarray:
    """A copy of the operand's elements. Those of a copy to GM are bytes, and are seen as `dtype`."""
    return np.array(operand.load(), order="C").view(dtype)


def _starts(operand: Operand, dtype: np.dtype) -> np.ndarray:
    return operand.addresses()[..., :: dtype.itemsize // operand.dtype.itemsize]


def _blank(size: int) -> np.ndarray:
    require_memory(size * F64.itemsize, "the float64 shadow of a tensor")
    return np.full(size, np.nan)


def settled(real: np.ndarray, noted: np.ndarray) -> np.ndarray:
    """The precise values: those noted, where they round to the real ones."""
    valid = (bits_of(round_to(noted, real.dtype)) == bits_of(real)) & ~np.isnan(noted)
    return np.where(valid, noted, real.astype(F64))
