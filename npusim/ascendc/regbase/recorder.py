"""Records the instructions of a vector function. They run when it ends, or when the kernel looks at a result."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, Protocol

import numpy as np

from npusim.ascendc.decode.arguments import element
from npusim.ascendc.regbase.engine.interpreter import Interpreter
from npusim.ascendc.regbase.engine.lanes import WIDTH, Lanes
from npusim.ascendc.regbase.engine.state import State
from npusim.ascendc.regbase.engine.taint import origin_of
from npusim.ascendc.regbase.engine.trace import Constant, Operation, Place, Trace
from npusim.machine.context import current_core
from npusim.machine.core import Core
from npusim.machine.memory.operand import Origin
from npusim.machine.memory.unknown import Unknown
from npusim.numerics.dtypes import UNSIGNED

#: Far more than a function can use on what UB holds. It stops an endless loop.
MOST_STEPS = 1 << 20

_ZEROS = Constant(bytes(WIDTH))


class Cell:
    """One hardware register: the row that it holds in the function that used it last, and its number there."""

    __slots__ = ("number", "recorder", "row")

    def __init__(self) -> None:
        self.recorder: Recorder | None = None
        self.row = self.number = -1


class Register(Protocol):
    cells: tuple[Cell, ...]


class Recorder:
    def __init__(self, core: Core) -> None:
        self.core = core
        self.trace = Trace()
        #: False once it has looked at anything but its arguments, so that the next call may differ.
        self.repeatable = True
        #: For each mask made from a count, the bytes of a register up to the end of its last lane.
        self.mask_ends: dict[int, int] = {}
        #: The state of each unaligned register.
        self.unaligned: dict[Cell, Any] = {}
        #: The bytes that the latest Squeeze counted, until StoreUnAlign takes them.
        self.just_squeezed = 0
        self._cells = 0
        self._interpreter: Interpreter | None = None

    def claim(self, cell: Cell) -> Cell:
        """A register lives for one vector function, and starts undefined."""
        if cell.recorder is not self:
            cell.recorder, cell.row, cell.number = self, -1, self._cells
            self._cells += 1
        return cell

    def forget(self, cell: Cell) -> None:
        """Its variable is declared anew, as in a loop's body. It is still the same register."""
        cell.row = -1
        if carried := self.unaligned.pop(cell, None):
            self.unaligned[Cell()] = carried  # what still waits in it is reported at the end

    def copy(self, target: Cell, source: Cell) -> None:
        self.claim(target).row = self.claim(source).row
        if source in self.unaligned:
            self.unaligned[target] = self.unaligned[source]

    def rows(self, name: str, *registers: Register) -> tuple[int, ...]:
        """What the registers hold, for instruction `name` to read."""
        rows = []
        for register in registers:
            for cell in register.cells:
                if cell.recorder is not self or cell.row < 0:
                    kind = "mask" if type(register).__name__ == "MaskReg" else "register"
                    self.claim(cell).row = self.undefined(
                        f"a {kind} that {name} read but nothing had written"
                    )
                rows.append(cell.row)
        return tuple(rows)

    def assign(self, register: Register, rows: Sequence[int]) -> None:
        for cell, row in zip(register.cells, rows, strict=True):
            self.claim(cell).row = row

    def emit(
        self,
        operation: Operation,
        operands: tuple[int, ...],
        targets: Sequence[Register] = (),
        place: Place | None = None,
    ) -> int:
        """Record a step, whose results go to `targets`. Returns the row of the first."""
        row = first = self.trace.add(operation, self.core.site(), operands, place)
        for register in targets:
            for cell in register.cells:
                (cell if cell.recorder is self else self.claim(cell)).row = row
                row += 1
        if len(self.trace.steps) > MOST_STEPS:
            message = f"a vector function has run {MOST_STEPS} instructions, the most that npusim takes"
            self.core.fail("budget", f"{message}\nlook for a loop that does not end")
        return first

    def constant(self, data: bytes) -> int:
        return self.trace.constant(Constant(data))

    def zeros(self, count: int = 1) -> tuple[int, ...]:
        return (self.trace.constant(_ZEROS),) * count

    def undefined(self, what: str) -> int:
        """A row that must not be relied on. `what` completes "it comes from ..."."""
        origin = Origin(what, self.core.site())
        return self.trace.constant(Constant(bytes([self.core.poison]) * WIDTH, origin, known=False))

    def filled(self, lanes: Lanes, values: Any) -> tuple[int, ...]:
        """The rows that hold these elements: an array with one for each lane, or a scalar for all."""
        origin, known = (values.origin, False) if isinstance(values, Unknown) else (None, True)
        values = Unknown.peek(values)
        data = bytes(lanes.dtype.itemsize) if values is None else values.tobytes()
        data *= WIDTH * lanes.rows // len(data)
        if lanes.rows == 1:
            return (self.trace.constant(Constant(data, origin, known)),)
        halves = np.frombuffer(data, UNSIGNED[lanes.pitch])
        return tuple(self.trace.constant(Constant(halves[i::2].tobytes(), origin, known)) for i in (0, 1))

    def scalar(self, lanes: Lanes, value: Any) -> tuple[int, ...]:
        """The rows that hold a scalar argument in every lane."""
        return self.filled(lanes, element_of(value, lanes.dtype))

    def so_far(self) -> State:
        """The registers and UB after the steps recorded so far."""
        self.repeatable = False
        self._interpreter = self._interpreter or Interpreter(self.trace, self.core.ub, self.core.poison)
        return self._interpreter.run()

    def peek(self, row: int, lanes: Lanes, summary: Callable[[np.ndarray], Any]) -> Any:
        """A scalar made from the lanes of a row. It is unknown if one of them is undefined, or the run is dry."""
        state, at = self.so_far(), [slice(row, row + 1)]
        known = self.trace.fixed[row] or not state.dry
        value = summary(lanes.read(state.values, at).flatten()) if known else None
        if taint := int(lanes.read(state.taint, at).max()):
            return Unknown(value, origin_of(taint, self.trace, self.core.ub))
        return value if known else Unknown()


def element_of(value: Any, dtype: np.dtype) -> Any:
    """A scalar as an element. For a type that has only raw bits, an integer gives those."""
    if dtype.names and isinstance(value, np.void):
        return value
    if dtype.names and dtype.itemsize == 4 and isinstance(value, complex | np.complexfloating):
        return np.array([value.real, value.imag], np.float16)
    if dtype.kind == "c" and isinstance(value, complex | np.complexfloating):
        return dtype.type(value)
    return element(value, UNSIGNED[dtype.itemsize] if dtype.names else dtype)


def require_registers(core: Core, name: str) -> None:
    if not core.soc.register_based:
        core.fail("unsupported", f"{core.soc.name} has no vector registers, so no {name}\nascend950 has them")


def recording(name: str) -> Recorder:
    """The recorder of the running vector function, for register instruction `name`."""
    core = current_core()
    recorder: Recorder | None = core.registers.vector_function
    if recorder is None:
        require_registers(core, f"Reg.{name}")
        core.fail(
            "unsupported",
            f"Reg.{name} works only inside a vector function\ncall it under asc_vf_call or in a VEC_SCOPE block",
        )
    return recorder
