"""The control flow of one call of a jit function, which its rewritten code reports here.

The compiler unrolls `static_range` and resolves an `if` on constants. Every other loop or branch is a
region: variables made inside it end with it, and those that it assigns are run-time values afterwards.
"""

from __future__ import annotations

import builtins
import sys
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from npusim.ascendc.decode.arguments import as_int
from npusim.frontends.pyasc.diagnostics import miscompiled, refused, surprising
from npusim.frontends.pyasc.dtypes import BIT, INT32
from npusim.frontends.pyasc.state import core_state
from npusim.frontends.pyasc.structs import Struct
from npusim.frontends.pyasc.values import Number, RunTime, at_run_time, converted, number, type_name
from npusim.machine.context import current_core, report


def run_time_range(*bounds: Any) -> range:
    """`asc.range`. In a `for` statement it is the same as `range`: the index is a run-time int32."""
    return range(*bounds)


def static_range(*bounds: Any) -> range:
    """A loop that the compiler unrolls. Its bounds and its index are constants."""
    if any(isinstance(bound, Number) for bound in bounds):
        refused("static_range over a run-time value", "use range")
    return range(*bounds)


@dataclass(frozen=True, eq=False)
class Block:
    """What the text of an `if`, `for` or `while` statement says about variables."""

    assigned: frozenset[str]
    read: frozenset[str] = frozenset()
    #: Those that both arms of an `if` assign.
    always: frozenset[str] = frozenset()
    #: Those in the condition of a `while`.
    tested: frozenset[str] = frozenset()
    #: The variable of a `for`.
    index: str = ""


@dataclass(eq=False)
class _Region:
    block: Block
    #: The variables in scope at its start, and the values of those that it names.
    visible: set[str]
    before: dict[str, Any]
    clock: int
    is_branch: bool
    rounds: int = 0
    #: `CoreState.copies` at its start.
    copies: Any = None


class Scope:
    __slots__ = ("_assigned_at", "_blocks", "_clock", "_open", "_visible", "changes")

    refuse = staticmethod(refused)
    miscompile = staticmethod(miscompiled)

    def __init__(self, blocks: Sequence[Block], parameters: Iterable[str]) -> None:
        self._blocks = blocks
        self._visible = set(parameters)
        self._open: list[_Region] = []
        self._clock = 0
        self._assigned_at: dict[str, int] = {}
        #: The new values of variables, which the code takes when `leave` returns true.
        self.changes: dict[str, Any] = {}

    def assign(self, *names: str) -> None:
        self._clock += 1
        self._visible.update(names)
        for name in names:
            self._assigned_at[name] = self._clock

    def read(self, name: str, value: Any) -> Any:
        if name not in self._visible:
            refused(
                f"'{name}' outside the run-time branch or round that first assigned it",
                "assign it before, as in x = asc.number(0, asc.int32)",
            )
        return value

    def mutate(self, name: str, value: Any) -> Any:
        """The code is about to change the object that `name` holds."""
        is_older = self._open and (name in self._open[-1].visible or name not in self._visible)
        if is_older and not isinstance(value, RunTime):
            surprising(
                f"pyasc changes '{name}' exactly once, while compiling, however often this line runs; "
                "here it changes each time\nkeep run-time values in an asc.array or a Struct"
            )
        return value

    @staticmethod
    def inner(value: Any) -> Any:
        """The code is about to assign to `outer.value.field`."""
        if isinstance(value, Struct):
            surprising(
                "this assignment is lost: pyasc makes it in a copy of the inner struct\n"
                "put the inner struct in a variable, change that, and assign it back"
            )
        return value

    def branch(self, block: int, condition: Any) -> bool:
        if not isinstance(condition, Number):
            return bool(condition)
        self._enter(self._blocks[block], is_branch=True)
        return self.truth(condition)

    def loop(self, block: int, function: Any, *args: Any, **keywords: Any) -> Iterable[Any]:
        """What `for ... in function(*args)` iterates over."""
        if function is builtins.range or function is run_time_range:
            indices = _indices(args)
            return self._rounds(self._enter(self._blocks[block]), indices)
        if function is static_range:
            return static_range(*args)
        return self.other_loop(function(*args, **keywords))

    def other_loop(self, items: Iterable[Any]) -> Iterable[Any]:
        refused("a loop over anything but range, asc.range or asc.static_range")
        return items

    def start_while(self, block: int) -> None:
        self._enter(self._blocks[block])

    def go_on(self, block: int, condition: Any) -> bool:
        """The condition of a `while`."""
        region = next(region for region in self._open if region.block is self._blocks[block])
        for name in sorted(self._carried(region) & region.block.tested):
            if isinstance(region.before[name], RunTime):
                miscompiled(
                    f"the compiled loop never ends: pyasc keeps testing the value that '{name}' had before it\n"
                    "use for with range"
                )
        if going_on := self.truth(condition):
            self._start_round(region)
        return going_on

    def leave(self, block: int) -> bool:
        """The end of a statement. True if variables must take the values in `changes`."""
        region = next((region for region in self._open if region.block is self._blocks[block]), None)
        if region is None:
            return False
        del self._open[self._open.index(region) :]
        self._visible = region.visible
        carried = region.block.assigned & region.before.keys() if region.is_branch else self._carried(region)
        if not carried:
            return False
        variables = sys._getframe(1).f_locals
        self.changes = {name: _merged(region, name, variables[name]) for name in sorted(carried)}
        self.assign(*carried)
        return True

    def returning(self) -> None:
        if self._open:
            refused("return inside a run-time branch or loop", "put the rest of the function under an if")

    @staticmethod
    def truth(condition: Any) -> bool:
        return bool(number(condition, BIT).value if isinstance(condition, Number) else condition)

    @staticmethod
    def chosen(value: Any) -> Any:
        """The result of `a if condition else b`, which is a run-time value even when all three are constants."""
        if isinstance(value, Number | int | float):
            return at_run_time(value)
        refused("a conditional expression that gives anything but a number", "use an if statement")
        return value

    @staticmethod
    def logical(is_and: bool, left: Any, right: Any) -> Any:
        """`and` or `or`. As in compiled code, both sides have been evaluated, and the result is a bit."""
        if not isinstance(left, Number) and not isinstance(right, Number):
            refused("`and` or `or` between two constants", "use & or |, or nest two ifs")
            return (left and right) if is_and else (left or right)
        a, b = number(left, BIT), number(right, BIT)
        return a & b if is_and else a | b

    @staticmethod
    def negated(value: Any) -> Any:
        if isinstance(value, Number):
            return value == 0
        refused("`not` on a constant", "compare it with False")
        return not value

    @staticmethod
    def asserted(condition: Any) -> Any:
        if isinstance(condition, Number):
            refused("an assert on a run-time value", "call asc.trap() under an if")
        return condition

    @staticmethod
    def debugging(name: str) -> None:
        report("portability", f"pyasc does not compile {name}: take it out before you go to a device")

    def _enter(self, block: Block, is_branch: bool = False) -> _Region:
        before = {}
        if not block.assigned.isdisjoint(self._visible):
            variables = sys._getframe(2).f_locals
            named = (block.assigned | block.read) & self._visible
            before = {name: variables[name] for name in named if name in variables}
        region = _Region(block, set(self._visible), before, self._clock, is_branch)
        self._open.append(region)
        return region

    def _rounds(self, region: _Region, indices: range) -> Iterator[Number]:
        for index in indices:
            self._start_round(region)
            yield Number(index, INT32)

    def _start_round(self, region: _Region) -> None:
        del self._open[self._open.index(region) + 1 :]  # what `continue` left open
        self._visible = set(region.visible)
        state = core_state()
        if region.rounds == 0:
            region.copies = state.copies.copy()
        elif state.copies:
            state.copies = region.copies.copy()
        if region.rounds == 1:
            self._check_aliases(region)
        region.rounds += 1

    def _carried(self, region: _Region) -> set[str]:
        """The variables from before a loop that it has assigned. Its index counts even if no round ran."""
        assigned = {name for name in region.before if self._assigned_at.get(name, 0) > region.clock}
        return assigned | (region.before.keys() & {region.block.index})

    def _check_aliases(self, region: _Region) -> None:
        for name in sorted(self._carried(region) - {region.block.index}):
            start = region.before[name]
            for other in sorted(region.block.read & region.before.keys() - {name}):
                if region.before[other] is start and isinstance(start, RunTime):
                    miscompiled(
                        f"'{name}' starts this loop as a plain copy of '{other}', so in pyasc's compiled loop "
                        f"'{other}' follows every change of '{name}'\ngive it a value of its own: {name} = {other} + 0"
                    )


def _indices(bounds: tuple[Any, ...]) -> range:
    """The compiled loop is C's `for (i = start; i < stop; i += step)`, whatever the sign of the step."""
    if not 1 <= len(bounds) <= 3:
        raise TypeError(f"range takes 1 to 3 arguments, not {len(bounds)}")
    given = [as_int(converted(bound, INT32), "a loop's bound") for bound in bounds]
    start, stop, step = (0, *given, 1) if len(given) == 1 else (*given, 1)[:3]
    if step > 0:
        return range(start, stop, step)
    meaning = f"pyasc compiles this loop as for (i = {start}; i < {stop}; i += {step})"
    if start < stop:
        current_core().fail("deadlock", f"{meaning}, which never reaches its end\nthe step must be positive")
    if start > stop:
        surprising(f"{meaning}, which runs no round\ncount upwards, and work out the index from that")
    return range(0)


def _merged(region: _Region, name: str, value: Any) -> Any:
    """The value of a variable after a region that may have assigned it."""
    before = region.before[name]
    if not isinstance(before, RunTime):
        if isinstance(value, RunTime) or type(value) is not type(before) or name not in region.block.always:
            refused(
                f"a run-time loop or branch that assigns '{name}', which is a constant before it",
                f"start with a run-time value, as in {name} = asc.number(0, asc.int32)",
            )
    elif type_name(value) != type_name(before):
        refused(
            f"a run-time loop or branch that changes the type of '{name}'",
            "convert a number with asc.number(value, dtype)",
        )
    return at_run_time(value) if isinstance(value, Number | int | float) else value
