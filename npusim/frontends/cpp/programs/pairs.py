"""The aclnn pairs that a program can call: the built-in ones, and those of the operators given with --op."""

from __future__ import annotations

import copy
import os
import re
from collections.abc import Callable, Sequence
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np

from npusim import acl
from npusim.acl.state import STATE
from npusim.acl.tensors import data_type_of
from npusim.errors import InputError
from npusim.frontends.cpp.lines import read_source
from npusim.frontends.cpp.operator import CppOperator
from npusim.frontends.cpp.sources import only_code
from npusim.host.catalog import KERNELS, list_operators
from npusim.host.interface import OperatorBase
from npusim.host.loading import load_operator
from npusim.host.parameters import Input

#: The steps that a generated pair has too, and those that do nothing to tensors which already suit the kernel.
_GENERATED_STEPS = {"Contiguous", "ViewCopy"}
_ADAPTING_STEPS = {"Cast", "BroadcastTo", "ReFormat", "Reshape"}
_GAP = "npusim does not run a hand-written op_api: the gap is ours"


class Pair:
    """Takes the arguments of the C function. `left_out` names the steps of a hand-written one that do not run."""

    def __init__(
        self, name: str, operator: OperatorBase, by_hand: bool = False, left_out: Sequence[str] = ()
    ) -> None:
        self.name, self.operator, self.by_hand, self.left_out = name, operator, by_hand, left_out
        self.phase_2 = acl.aclnn_pair(operator, name)[1]

    def phase_1(self, *given: Any) -> tuple[int, Any, int]:
        op = copy.copy(self.operator)
        outputs = [item for item in op.outputs if item.alias is None]
        names = [*op.input_names, *op.attrs, *(item.name for item in outputs)]
        if len(given) != len(names):
            why = f"; {_GAP}" if self.by_hand else ""
            raise InputError(
                f"the program gives {self.name} {len(given)} arguments, but {op.name} takes {', '.join(names)}{why}"
            )
        values = dict(zip(names, given, strict=True))
        values |= {item.name: _input(item, values[item.name]) for item in op.inputs}
        values |= {name: _attribute(values[name]) for name in op.attrs}
        values |= {item.name: values[item.alias] for item in op.outputs if item.alias}
        if any(item.many for item in outputs):
            raise InputError(
                f"{self.name} has a list of outputs, which npusim's aclnn pairs lack: the gap is ours"
            )
        tensors = {
            item.name: values[item.name] for item in outputs if isinstance(values[item.name], acl.aclTensor)
        }
        if isinstance(op, CppOperator):  # its shape inference may leave the outputs to the caller
            op.fix_outputs({name: tensor.shape for name, tensor in tensors.items()}, {})
        dtypes = {name: tensor.dtype for name, tensor in tensors.items()}

        def check(arguments: acl.Arguments) -> None:
            op.fix_outputs({}, dtypes)
            arguments.check_all()

        return acl.aclnn_pair(op, self.name, check=check)[0](**values)


class BuiltInPair:
    by_hand, left_out = False, ()

    def __init__(self, first: Callable[..., Any], second: Callable[..., Any]) -> None:
        self._first, self.phase_2 = first, second

    def phase_1(self, *given: Any) -> tuple[int, Any, int]:
        try:
            return self._first(*given)
        except TypeError as error:
            raise InputError(f"the program's arguments do not suit the built-in pair: {error}") from None


def _input(item: Input, value: Any) -> Any:
    """A scalar for a tensor goes to the device, and a tensor that the tiling reads comes to the host."""
    if item.value and isinstance(value, acl.aclTensor):
        start, end = (element * value.dtype.itemsize for element in value.reach)
        return value.over(STATE.memory.region(f"'{item.name}'", value.pointer, end, start).bytes())
    if item.value or not isinstance(value, np.ndarray):
        return value
    pointer, _ = acl.aclrtMalloc(value.nbytes)
    acl.aclrtMemcpy(pointer, value.nbytes, value, value.nbytes, acl.ACL_MEMCPY_HOST_TO_DEVICE)
    return acl.aclCreateTensor(
        value.shape, data_type_of(value.dtype), None, 0, acl.ACL_FORMAT_ND, None, pointer
    )


def _attribute(value: Any) -> Any:
    if isinstance(value, np.ndarray):
        return value.tolist() if value.size != 1 else value.item()
    return value.item() if isinstance(value, np.generic) else value


def find_pairs(
    names: Sequence[str], operators: Sequence[Any], **compiling: Any
) -> dict[str, Pair | BuiltInPair]:
    """The pair for each aclnn name that a program calls. `compiling` has the -I and -D of the operators."""
    given = [
        (load_operator(op, **compiling) if _is_folder(op) else load_operator(op), _hand_written(op))
        for op in operators
    ]
    return {name: _given_pair(name, given) or _built_in_pair(name) for name in names}


def _is_folder(op: Any) -> bool:
    return isinstance(op, str | os.PathLike) and os.path.isdir(op)


def _hand_written(op: Any) -> list[str]:
    """The code of each file in an operator's op_api."""
    folders = (Path(op, "op_api"), Path(op, "op_host", "op_api")) if _is_folder(op) else ()
    return [only_code(read_source(file)) for folder in folders for file in sorted(folder.glob("*.cpp"))]


def _given_pair(name: str, given: Sequence[tuple[OperatorBase, list[str]]]) -> Pair | None:
    for operator, files in given:
        code = next((code for code in files if re.search(rf"\b{name}GetWorkspaceSize\s*\(", code)), None)
        if code is None:
            if name.lower() == "aclnn" + operator.name.replace("_", "").lower():
                return Pair(name, operator)
            continue
        steps = set(re.findall(r"\bl0op::(\w+)\s*\(", code)) - _GENERATED_STEPS
        steps = {step for step in steps if step.lower() != operator.name.lower()}
        if steps - _ADAPTING_STEPS:
            raise InputError(f"{name} also calls {', '.join(sorted(steps))}, and {_GAP}")
        if name.lower() != "aclnn" + operator.name.lower():
            raise InputError(f"{name} is not the pair that {operator.name}'s definition gives, and {_GAP}")
        return Pair(name, operator, True, sorted(steps))
    return None


def _built_in_pair(name: str) -> BuiltInPair:
    wanted = name.removeprefix("aclnn").lower()
    for operator in list_operators():
        if wanted.startswith(operator.replace("_", "")):
            package = import_module(f"{KERNELS}.{operator}")
            if hasattr(package, name):
                return BuiltInPair(getattr(package, f"{name}GetWorkspaceSize"), getattr(package, name))
    raise InputError(
        f"the program calls {name}, which is not built in: name its operator's directory with --op"
    )
