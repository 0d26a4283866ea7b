"""`@asc.jit`: a kernel when it is launched with `kernel[cores](...)`, a device function when a kernel calls it."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property, partial, update_wrapper
from types import ModuleType
from typing import Any, get_args, get_origin

from npusim.ascendc.missing import not_modelled
from npusim.chips.soc import load_soc
from npusim.findings.log import Log
from npusim.frontends.pyasc.arguments import LaunchArguments
from npusim.frontends.pyasc.diagnostics import miscompiled, refused
from npusim.frontends.pyasc.enums import KernelType
from npusim.frontends.pyasc.operator import assigned, passed
from npusim.frontends.pyasc.queues import LocalTensorAuto
from npusim.frontends.pyasc.rewrite import rewritten
from npusim.frontends.pyasc.scope import Block, Scope
from npusim.frontends.pyasc.session import current_session
from npusim.frontends.pyasc.state import LaunchState, launch_state
from npusim.frontends.pyasc.values import ConstExpr, Number, RunTime, at_run_time, type_name
from npusim.host.launch import launch
from npusim.host.tiling import Tiling
from npusim.machine.context import CORE, current_core, on_host

#: `kernel_type`, `insert_sync` and `auto_sync` change a run. The others steer only the compiler.
_OPTIONS = (
    *("kernel_type", "insert_sync", "auto_sync", "verify_sync", "debug", "always_compile", "opt_level"),
    *("strip_loc", "run_passes", "print_ir_before_all", "auto_sync_log", "bisheng_options"),
    *("matmul_cube_only", "capture_exceptions", "ir_multithreading"),
)
_VECTOR_ONLY = (None, KernelType.AIV_ONLY, KernelType.MIX_AIV_1_0, KernelType.MIX_AIV_HARD_SYNC)


def jit(fn: Callable[..., Any] | None = None, **options: Any) -> Any:
    """Mark a kernel or a device function, as `@asc.jit` or `@asc.jit(insert_sync=True)`."""
    return partial(JITFunction, **options) if fn is None else JITFunction(fn, **options)


class JITFunction:
    def __init__(self, fn: Any, **options: Any) -> None:
        if not inspect.isfunction(fn):
            raise TypeError(f"asc.jit takes a function, not {fn!r}")
        update_wrapper(self, fn)
        self.fn = fn
        self.options = options
        self._signature = inspect.signature(fn)
        self._names = tuple(self._signature.parameters)
        if unknown := [name for name in options if name not in _OPTIONS]:
            raise RuntimeError(f"asc.jit has no option {unknown[0]!r}; it has {', '.join(_OPTIONS)}")
        if clashing := [name for name in self._names if name in (*_OPTIONS, "core_num", "stream")]:
            raise RuntimeError(f"a parameter cannot be called {clashing[0]!r}, which is an option of asc.jit")

    def __getitem__(self, cores: Any) -> Callable[..., None]:
        """`kernel[cores]` or `kernel[cores, stream]`."""
        return partial(self._launch, cores[0] if isinstance(cores, tuple) else cores)

    def __call__(self, *args: Any, **keywords: Any) -> Any:
        if CORE.get() is None:
            return self.fn(*args, **keywords)
        given = self._bind(args, keywords)
        values = {
            name: value if name in self._constants else at_run_time(value) for name, value in given.items()
        }
        self._check_same_as_first(values)
        returned = self._run(values)
        if isinstance(returned, tuple | list):
            items = [at_run_time(item) for item in returned]
            return items[0] if len(items) == 1 else items
        return None if returned is None else at_run_time(returned)

    def _launch(self, cores: int, /, *args: Any, **keywords: Any) -> None:
        session = current_session()
        options = self.options | {name: keywords.pop(name) for name in _OPTIONS if name in keywords}
        settings = session.launch_options()
        log = Log(tuple(settings.allow), raising=settings.on_fault == "raise")
        with session.recording(log) as record, on_host(log, load_soc(settings.soc)):
            _require_vector_only(options)
            state = self._state(options)
            arguments = LaunchArguments(self._bind(args, keywords), self._constants)
            settings = replace(settings, observers=(*settings.observers, state))
            if settings.auto_sync is None:
                settings = replace(settings, auto_sync=bool(options.get("auto_sync", True)))

            def kernel(*tensors: Any) -> None:
                self._run(arguments.on_core(tensors))

            update_wrapper(kernel, self.fn)
            kernel.__signature__ = arguments.signature  # type: ignore[attr-defined]
            record(launch(kernel, *arguments.arrays, block_dim=cores, options=settings))
            arguments.copy_back()

    def for_operator(self, tensors: Sequence[Any], tiling: Tiling) -> tuple[Callable[[], None], bool]:
        """As an Operator's kernel: what each core runs, and whether the compiler adds its synchronisation."""
        values = assigned(self.fn.__name__, self._signature, tensors, tiling)

        def kernel() -> None:
            core = current_core()
            core.call(tiling.site, _require_vector_only, self.options)
            self._run(self._bind((), core.call(tiling.site, passed, values, self._constants)))

        vars(update_wrapper(kernel, self.fn))["observers"] = [self._state(self.options)]
        return kernel, bool(self.options.get("auto_sync", True))

    def _state(self, options: Mapping[str, Any]) -> LaunchState:
        insert_sync = options.get("insert_sync")
        return LaunchState(self._uses_automatic_tensors() if insert_sync is None else insert_sync)

    def _run(self, values: dict[str, Any]) -> Any:
        function, blocks = self._rewritten
        return function(Scope(blocks, values), *values.values())

    @cached_property
    def _rewritten(self) -> tuple[Callable[..., Any], list[Block]]:
        return rewritten(self.fn)

    @cached_property
    def _constants(self) -> dict[str, tuple[Any, ...]]:
        """The parameters that are annotated with ConstExpr, each with the types in its brackets."""
        constants = {}
        for name, parameter in self._signature.parameters.items():
            annotation = parameter.annotation
            if isinstance(annotation, str):  # under `from __future__ import annotations`
                try:
                    annotation = eval(annotation, self.fn.__globals__)
                except NameError:
                    annotation = ConstExpr if "ConstExpr" in annotation else None
            if (get_origin(annotation) or annotation) is ConstExpr:
                constants[name] = tuple(kind for kind in get_args(annotation) if isinstance(kind, type))
        return constants

    def _bind(self, args: tuple[Any, ...], keywords: dict[str, Any]) -> dict[str, Any]:
        if len(args) == len(self._names) and not keywords:
            given = dict(zip(self._names, args, strict=True))
        else:
            try:
                bound = self._signature.bind(*args, **keywords)
            except TypeError as error:
                raise TypeError(f"{self.fn.__name__}({', '.join(self._names)}): {error}") from None
            bound.apply_defaults()
            given = bound.arguments
        for name, kinds in self._constants.items():
            if kinds and not isinstance(given[name], kinds):
                found = "a run-time value" if isinstance(given[name], Number) else repr(given[name])
                raise RuntimeError(
                    f"'{name}' of {self.fn.__name__} needs a constant {kinds[0].__name__}, not {found}"
                )
        return given

    def _check_same_as_first(self, values: dict[str, Any]) -> None:
        """The compiler makes one function of each name, from the first call that it meets."""
        title = self.fn.__name__
        constants = {name: values[name] for name in self._constants if not isinstance(values[name], RunTime)}
        types = {name: type_name(value) for name, value in values.items() if name not in constants}
        first, first_constants, first_types = launch_state().compiled.setdefault(
            title, (self, constants, types)
        )
        if first is not self:
            miscompiled(
                f"two jit functions are called '{title}', and pyasc calls the first for both\nrename one"
            )
            return
        for name, value in constants.items():
            if (earlier := first_constants.get(name, value)) is not value and repr(earlier) != repr(value):
                miscompiled(
                    f"pyasc compiles '{title}' once, so {name} = {value!r} here and {name} = {earlier!r} in another "
                    "call get the same value\nmake it a run-time parameter, or write a second function"
                )
        for name, kind in types.items():
            if first_types.get(name, kind) != kind:
                refused(f"calls of '{title}' whose '{name}' is once {first_types[name]} and once {kind}")

    def _uses_automatic_tensors(self) -> bool:
        """Whether this function, or one that it can call, names LocalTensorAuto. That turns on `insert_sync`."""
        seen, waiting = {self}, [self]
        while waiting:
            for value in _named_by(waiting.pop().fn):
                if value is LocalTensorAuto:
                    return True
                if isinstance(value, JITFunction) and value not in seen:
                    seen.add(value)
                    waiting.append(value)
        return False


def _require_vector_only(options: Mapping[str, Any]) -> None:
    if options.get("kernel_type") not in _VECTOR_ONLY or options.get("matmul_cube_only"):
        not_modelled("a kernel that runs on the cube unit")


def _named_by(function: Any) -> Iterator[Any]:
    """The outer variables that a function names, and the members of modules among them."""
    names = function.__code__.co_names
    cells = inspect.getclosurevars(function).nonlocals.values()
    for value in (*cells, *(function.__globals__.get(name) for name in names)):
        yield value
        if isinstance(value, ModuleType):
            yield from (vars(value).get(name) for name in names)
