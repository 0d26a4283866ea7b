"""Vector functions: asc_vf_call and VEC_SCOPE. Each is recorded, and then issued as one instruction."""

from collections.abc import Callable, Hashable
from typing import Any

from npusim.ascendc.missing import not_modelled
from npusim.ascendc.regbase.engine.lanes import WIDTH
from npusim.ascendc.regbase.engine.program import Program
from npusim.ascendc.regbase.enums import SpecialPurposeReg
from npusim.ascendc.regbase.purity import call_key
from npusim.ascendc.regbase.recorder import Recorder, require_registers
from npusim.ascendc.regbase.unaligned import report_unfinished
from npusim.machine.context import current_core
from npusim.machine.core import Core
from npusim.machine.events import Sync
from npusim.machine.hooks import HOOKS, Hooks
from npusim.machine.instruction import Instruction
from npusim.machine.ordering.pipes import S, Token

#: The most steps that a core keeps in programs. Each takes about 1 KB.
_KEPT_STEPS = 100_000
_KEPT_CALLS = 4096


class _Programs:
    """What a core has made ready, by the trace and by the call that gave it."""

    def __init__(self) -> None:
        self.by_trace: dict[Hashable, Program] = {}
        self.by_call: dict[Hashable, Program] = {}
        self.steps = 0

    @staticmethod
    def of(core: Core) -> "_Programs":
        return core.cache.calls.get(_Programs) or core.cache.add(_Programs, _Programs)

    def program(self, name: str, recorder: Recorder) -> Program:
        key = (name, recorder.trace.key())
        if not (program := self.by_trace.get(key)):
            if self.steps > _KEPT_STEPS or len(self.by_call) > _KEPT_CALLS:
                self.by_trace, self.by_call, self.steps = {}, {}, 0
            program = self.by_trace[key] = Program(recorder.core, name, recorder.trace)
            self.steps += len(recorder.trace.steps)
        return program


def GetVecLen() -> int:
    """The bytes of a vector register."""
    return WIDTH


def GetSpr(*, spr: SpecialPurposeReg = SpecialPurposeReg.AR) -> int:
    """The bytes that Squeeze has counted since ClearSpr."""
    core = current_core()
    require_registers(core, "GetSpr")
    if recorder := core.registers.vector_function:
        recorder.repeatable = False
    return core.registers.squeezed


class VEC_SCOPE:
    """`with ac.VEC_SCOPE():` makes its block a vector function. Within another one it is part of that."""

    _name = "vector function"
    #: Equal keys promise equal calls within the block.
    _key: Hashable | None = None
    _outermost = False

    def __enter__(self) -> None:
        core = self._core = current_core()
        require_registers(core, "vector function")
        self._outermost = not core.registers.vector_function
        if self._outermost:
            self._site, self._reports, self._hooks = core.site(), core.log.reports, core.hooks
            core.registers.vector_function, core.hooks = Recorder(core), _guarded(core.hooks)

    def __exit__(self, error: type[BaseException] | None, *_: object) -> None:
        if not self._outermost:
            return
        core = self._core
        recorder, core.registers.vector_function, core.hooks = (
            core.registers.vector_function,
            None,
            self._hooks,
        )
        if error:
            return
        report_unfinished(recorder)
        programs = _Programs.of(core)
        program = programs.program(self._name, recorder)
        if self._key is not None and recorder.repeatable and core.log.reports == self._reports:
            programs.by_call[self._key, core.registers.ctrl, core.waivers] = program
        program.issue(core, self._site)


def asc_vf_call(function: Callable[..., object], *arguments: Any) -> None:
    """Run `function(*arguments)` as a vector function: one piece of work on pipe V.

    A call that must issue the same instructions as an earlier one is not traced again.
    """
    core = current_core()
    if not callable(function):
        raise TypeError(f"asc_vf_call's first argument is a function, not {function!r}")
    key = call_key(function, arguments) if core.options.caches else None
    run_once(core, f"vector function {getattr(function, '__name__', '')}".strip(), key, function, arguments)


def run_once(
    core: Core, name: str, key: Hashable | None, function: Callable[..., object], arguments: tuple[Any, ...]
) -> None:
    """Run a vector function, and call `function` only if nothing was recorded under `key`."""
    reusable = key is not None and not core.registers.vector_function
    if reusable and (program := _Programs.of(core).by_call.get((key, core.registers.ctrl, core.waivers))):
        program.issue(core, core.site())
        return
    scope = VEC_SCOPE()
    scope._name, scope._key = name, key
    with scope:
        function(*arguments)


def _guarded(hooks: Hooks) -> Hooks:
    """The same hooks, behind ones that refuse what a vector function cannot hold."""
    guards: dict[str, Any] = {
        "before": _only_scalars,
        "queue": lambda core, call, buffer: _refuse(core, call),
        "signal": _no_flags,
        "wait": _no_flags,
        "sync_all": lambda core: _refuse(core, "SyncAll"),
    }
    first = {name: (guard,) for name, guard in guards.items()}
    return Hooks(**{name: first.get(name, ()) + getattr(hooks, name) for name in HOOKS})


def _only_scalars(core: Core, instruction: Instruction, scalars: tuple[Any, ...]) -> None:
    if instruction.pipe != S or instruction.in_gm:
        _refuse(core, instruction.name)
    trace = core.registers.vector_function.trace
    if any(operand.holder in trace.buffers for operand in instruction.writes) or any(
        trace.stores_to(operand.span[0], operand.span[-1]) for operand in instruction.reads
    ):
        not_modelled(
            f"{instruction.name} on UB that the vector function around it uses (p[i] on a pointer works)"
        )


def _no_flags(core: Core, pipe: int, token: Token, reason: Sync) -> None:
    """The compiler's own flags, around a scalar access, have no call."""
    if reason.call:
        _refuse(core, reason.call)


def _refuse(core: Core, name: str) -> None:
    core.fail(
        "unsupported",
        f"{name} cannot stand in a vector function, which holds only register instructions and scalar code\n"
        "move it out, or use the function of ac.Reg that does the same",
    )
