"""Whether a call of a vector function must issue the same instructions as an earlier call.

It must if its bytecode changes nothing outside the call, and everything that it can read is immutable and equal:
its arguments, its defaults, and the globals and closure variables that it names. Any doubt means no.
"""

import builtins
import dis
import sys
from collections.abc import Callable, Hashable, Iterable
from enum import Enum
from functools import lru_cache
from types import BuiltinFunctionType, CodeType, FunctionType, ModuleType
from typing import Any

import numpy as np

from npusim.ascendc.regbase.pointers import ubuf
from npusim.ascendc.types.integers import CInt

_PACKAGE = __name__.rpartition(".")[0]
_SIDE_EFFECTS = frozenset(
    {
        "STORE_GLOBAL",
        "DELETE_GLOBAL",
        "STORE_ATTR",
        "DELETE_ATTR",
        "IMPORT_NAME",
        "LOAD_NAME",
        "LOAD_BUILD_CLASS",
    }
)
#: Attributes that lead from an immutable object to the simulator's state.
_STATE = frozenset({"buffer", "cells"})
_PURE_BUILTINS = frozenset(
    getattr(builtins, name)
    for name in (
        *("abs", "all", "any", "bool", "divmod", "enumerate", "float", "int", "isinstance", "len", "list"),
        *("max", "min", "pow", "range", "reversed", "round", "sum", "tuple", "zip", "AssertionError"),
    )
)
#: Functions of npusim, outside this package, whose results depend on their arguments and the chip alone.
_PURE_HELPERS = frozenset(
    {
        "AlignUp",
        "CeilDivision",
        "GetDataBlockSizeInBytes",
        "static_cast",
        "ceil_div",
        "ceil_align",
        "floor_align",
    }
)
_PLAIN = frozenset({int, str, type(None)})

#: Whether it is a closure variable, its name, and the attributes read from it.
_Chain = tuple[bool, str, tuple[str, ...]]


class _Doubt(Exception):
    pass


def call_key(function: Callable[..., Any], arguments: Iterable[Any]) -> Hashable | None:
    """Equal for calls that must do the same. None if that is not known, or if a debugger is watching."""
    if type(function) is not FunctionType or sys.gettrace():
        return None
    try:
        return _function_key(function, ()), *[_frozen(argument, ()) for argument in arguments]
    except _Doubt:
        return None


def _function_key(function: FunctionType, callers: tuple[FunctionType, ...]) -> Hashable:
    code = function.__code__
    chains = _chains(code, code.co_freevars)
    if chains is None or function in callers or function.__dict__:
        raise _Doubt
    callers = (*callers, function)
    defaults = (*(function.__defaults__ or ()), *(function.__kwdefaults__ or {}).items())
    key = [code, code.co_filename, _frozen(defaults, callers)]
    scope, cells = function.__globals__, function.__closure__ or ()
    try:
        for is_free, name, attributes in chains:
            if is_free:
                value = cells[code.co_freevars.index(name)].cell_contents
            else:
                value = scope[name] if name in scope else getattr(builtins, name)
            for attribute in attributes:
                if type(value) is ModuleType:
                    value = getattr(value, attribute)
            key.append(_frozen(value, callers))
    except (AttributeError, ValueError):  # a name that is not bound
        raise _Doubt from None
    return tuple(key)


def _frozen(value: Any, callers: tuple[FunctionType, ...]) -> Any:
    kind = type(value)
    if kind in _PLAIN:
        return value
    if kind is ubuf:
        return value.buffer, value.address, value.dtype
    if kind is FunctionType:
        return value if _is_pure_helper(value) else _function_key(value, callers)
    if kind is tuple:
        return kind, *[_frozen(item, callers) for item in value]
    if kind is float or (isinstance(value, np.generic) and kind is not np.void):
        return kind, np.asarray(value).tobytes()
    ours = kind.__module__.startswith("npusim.ascendc.")
    if isinstance(value, type | BuiltinFunctionType):
        if _is_pure_callable(value):
            return value
    elif kind is bool or isinstance(value, np.dtype) or (ours and isinstance(value, Enum)):
        return kind, value
    elif ours and isinstance(value, CInt):
        return kind, int(value)
    elif kind.__module__ == f"{_PACKAGE}.enums":  # a frozen option struct
        return kind, _frozen(tuple(vars(value).values()), callers)
    raise _Doubt


def _is_pure_helper(function: FunctionType) -> bool:
    module = function.__module__ or ""
    return module.startswith(_PACKAGE) or (
        module.startswith("npusim.") and function.__name__ in _PURE_HELPERS
    )


@lru_cache(maxsize=256)
def _is_pure_callable(value: Any) -> bool:
    module = value.__module__ or ""
    if not isinstance(value, type):
        return value in _PURE_BUILTINS or module == "math"
    if module.startswith("npusim.ascendc."):
        return module.startswith(_PACKAGE) or issubclass(value, CInt | Enum)
    return value in _PURE_BUILTINS or value is np.dtype or issubclass(value, np.generic)


@lru_cache(maxsize=256)
def _chains(code: CodeType, free: tuple[str, ...]) -> tuple[_Chain, ...] | None:
    """What the code, and the code nested in it, reads from outside. None if it may change anything there."""
    chains: list[_Chain] = []
    extending = False
    for instruction in dis.get_instructions(code):
        operation, name = instruction.opname, instruction.argval
        if operation in _SIDE_EFFECTS or (operation in ("STORE_DEREF", "DELETE_DEREF") and name in free):
            return None
        if operation in ("LOAD_ATTR", "LOAD_METHOD"):
            if name.startswith("_") or name in _STATE:
                return None
            if extending and not instruction.is_jump_target:
                chains[-1] = (*chains[-1][:2], (*chains[-1][2], name))
                continue
        extending = operation == "LOAD_GLOBAL" or (operation == "LOAD_DEREF" and name in free)
        if extending:
            chains.append((operation != "LOAD_GLOBAL", name, ()))
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            if (nested := _chains(constant, free)) is None:
                return None
            chains += nested
    return tuple(dict.fromkeys(chains))
