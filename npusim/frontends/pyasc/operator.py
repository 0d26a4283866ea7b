"""The arguments of a pyasc kernel that is an Operator's kernel."""

import dataclasses
import inspect
from collections.abc import Container, Mapping, Sequence
from typing import Any

import numpy as np

from npusim.ascendc.runtime.system import ListTensorDesc
from npusim.ascendc.types.integers import CInt
from npusim.ascendc.types.tensors import GlobalTensor
from npusim.errors import InputError
from npusim.frontends.pyasc.arguments import scalar_argument
from npusim.frontends.pyasc.structs import Field, Struct, StructField
from npusim.frontends.pyasc.tensors import GlobalAddress
from npusim.host.tiling import Tiling


def assigned(
    name: str, signature: inspect.Signature, tensors: Sequence[Any], tiling: Tiling
) -> dict[str, Any]:
    """A value for each parameter. `tensors` are the inputs, the outputs and the workspace.

    The inputs and outputs come first. A later parameter takes the template argument or the tiling field of its
    name. Of those that remain, the last is the tiling data, and the one before it the workspace.
    pyasc cannot change an address's type, so a dtype as a value stands for the workspace in that type.
    """
    *tensors, workspace = tensors
    names, named = list(signature.parameters), tiling.fields | tiling.template
    if any(isinstance(tensor, ListTensorDesc) for tensor in tensors):
        raise InputError(f"{name} is a pyasc kernel, and pyasc has no way to pass a tensor list")
    if len(names) < len(tensors):
        raise InputError(f"{name} has {len(names)} parameters, for {len(tensors)} inputs and outputs")
    if unused := [key for key in tiling.template if key not in names[len(tensors) :]]:
        raise InputError(f"{name} has no parameter for the template argument {unused[0]!r}")
    values = {
        key: None if tensor is None else GlobalAddress.of(tensor)
        for key, tensor in zip(names, tensors, strict=False)
    }
    spare = {"workspace": GlobalAddress.of(workspace), "data": tiling.data}
    for key, parameter in reversed(list(signature.parameters.items())[len(tensors) :]):
        if (
            key in named
            and isinstance(named[key], np.dtype | type)
            and "ConstExpr" not in str(parameter.annotation)
        ):
            values[key] = GlobalAddress.of(GlobalTensor(named[key]).SetGlobalBuffer(workspace))
        elif key in named:
            values[key] = named[key]
        elif parameter.default is not parameter.empty:
            values[key] = parameter.default
        elif role := _role(parameter, spare):
            values[key] = spare.pop(role)
        else:
            raise InputError(f"nothing is given for '{key}' of {name}; the tiling has {list(named)}")
    return {key: values[key] for key in names}


def _role(parameter: inspect.Parameter, spare: Container[str]) -> str | None:
    annotation = str(getattr(parameter.annotation, "__name__", parameter.annotation))
    if annotation in ("int", "float", "bool") or "ConstExpr" in annotation:
        return None
    is_address = "GlobalAddress" in annotation or "workspace" in parameter.name.lower()
    return next((role for role in ("data", "workspace")[is_address:] if role in spare), None)


def passed(values: Mapping[str, Any], constants: Container[str]) -> dict[str, Any]:
    """What one core receives: numbers and structs become run-time values, as at a launch."""
    return {name: value if name in constants else _at_run_time(name, value) for name, value in values.items()}


def _at_run_time(name: str, value: Any) -> Any:
    if value is None or isinstance(value, GlobalAddress):
        return value
    if isinstance(value, CInt):
        value = np.dtype(type(value).__name__.removesuffix("_t")).type(int(value))
    elif dataclasses.is_dataclass(value) or isinstance(value, Mapping) or hasattr(value, "_fields"):
        return _struct(name, Tiling(1, value).fields)
    return scalar_argument(name, value)


def _struct(name: str, fields: Mapping[str, Any]) -> Struct:
    """A Struct with the fields of a dataclass, each of the type that its value would have as an argument."""
    values = {key: _at_run_time(f"{name}.{key}", value) for key, value in fields.items()}
    declared = {
        key: StructField(type(value), value) if isinstance(value, Struct) else Field(value.dtype)
        for key, value in values.items()
    }
    return type(name, (Struct,), declared)(**values)
