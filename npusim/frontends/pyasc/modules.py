"""The modules that a program imports: `asc` and those below it."""

from collections.abc import Iterable
from functools import cache
from importlib.machinery import ModuleSpec
from pathlib import Path
from types import ModuleType
from typing import Any

from npusim import ascendc as ac
from npusim.ascendc.missing import Unmodelled, lookup
from npusim.frontends.pyasc import (
    enums,
    instructions,
    params,
    queues,
    runtime,
    scope,
    structs,
    tensors,
    values,
)
from npusim.frontends.pyasc.dtypes import TYPES, DataType, KnownTypes
from npusim.frontends.pyasc.jit import JITFunction, jit

_CORE_MODULES = (
    "array constexpr dtype enums ir_value memory_allocator ops properties range struct tensor types utils"
)


def _members(source: Any, names: str) -> dict[str, Any]:
    return {name: getattr(source, name) for name in names.split()}


def static_assert(test: Any, message: str | None = None) -> None:
    """Fail the compilation unless a constant condition holds."""
    if isinstance(test, values.Number):
        raise TypeError("static_assert needs a constant condition, not a run-time value")
    if not test:
        raise AssertionError(message or "static_assert failed")


def ceildiv(x: Any, y: Any) -> Any:
    return (x + y - 1) // y


def _property(prop: Any) -> values.Number:
    """The value of a constant of AscendC, such as `asc.ONE_BLK_SIZE`."""
    return prop() if isinstance(prop, Unmodelled) else prop.passed()


_LANGUAGE = {
    **TYPES,
    **instructions.BASIC,
    **params.CLASSES,
    **_members(
        ac,
        "CacheLine CacheRwMode CMPMODE DataFormat DcciDst HardEvent Hardware MaskMode MemDsbT ReduceOrder RoundMode "
        "TPosition TransposeType",
    ),
    **_members(enums, "CacheMode GatherMaskMode"),
    **_members(queues, "LocalTensorAuto TBuf TBufPool TPipe TQue TQueBind"),
    **_members(structs, "array Array Field Struct StructField"),
    **_members(tensors, "GlobalAddress GlobalTensor LocalMemAllocator LocalTensor ShapeInfo"),
    **_members(values, "ConstExpr number"),
    "DataType": DataType,
    "KnownTypes": KnownTypes,
    "PlainValue": values.Number,
    "PipeID": ac.pipe_t,
    "SelMode": ac.SELMODE,
    "range": scope.run_time_range,
    "static_range": scope.static_range,
    "static_assert": static_assert,
    "ceildiv": ceildiv,
    "property": _property,
    "ONE_BLK_SIZE": values.Number(ac.ONE_BLK_SIZE, TYPES["int16"]),
    "DEFAULT_C0_SIZE": values.Number(ac.ONE_BLK_SIZE, TYPES["int32"]),
}


def _lacking(module: str) -> dict[str, Any]:
    """A stand-in for each name of one of pyasc's modules that we do not model."""
    lines = Path(__file__).with_name("not_modelled.txt").read_text(encoding="utf-8").splitlines()
    names = (name for line in lines if line.startswith(f"{module}:") for name in line.split()[1:])
    return {name: Unmodelled(f"{module}.{name}") for name in names}


def _module(name: str, members: dict[str, Any]) -> ModuleType:
    module = ModuleType(name, "npusim's version of this module of pyasc.")
    vars(module).update(
        members,
        __all__=list(members),
        __path__=[],
        __spec__=ModuleSpec(name, None, is_package=True),
        __getattr__=lambda missing: lookup(name, missing, members, f"{name}."),
    )
    return module


@cache
def asc_modules() -> dict[str, ModuleType]:
    """By their names in `sys.modules`. They hold no state, so all sessions share them."""
    language = _lacking("asc") | _LANGUAGE
    parts: Iterable[str] = (
        "",
        ".basic",
        ".fwk",
        ".fwk.tpipe",
        ".core",
        *(f".core.{n}" for n in _CORE_MODULES.split()),
    )
    contents = {
        "asc": language | {"jit": jit},
        **{f"asc.language{part}": language for part in parts},
        "asc.language.adv": _lacking("asc.adv") | instructions.ADVANCED | _members(params, "QuantConfig"),
        "asc.lib": {},
        "asc.lib.host": _lacking("asc.lib.host"),
        "asc.lib.runtime": _lacking("asc.lib.runtime") | runtime.CALLS,
        "asc.runtime": {},
        "asc.runtime.config": _members(enums, "Backend KernelType Platform")
        | _members(runtime, "set_platform"),
        "asc.runtime.jit": {"jit": jit, "JITFunction": JITFunction},
    }
    modules = {name: _module(name, members) for name, members in contents.items()}
    for name, module in modules.items():
        parent, _, child = name.rpartition(".")
        if parent:
            vars(modules[parent]).setdefault(child, module)  # `array` and `range` stay functions
    vars(modules["asc"]).update(
        {part: modules[f"asc.language.{part}"] for part in ("adv", "basic", "core", "fwk")}
    )
    return modules
