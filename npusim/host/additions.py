"""What a command line adds to an operator: a golden function, the outputs' shapes, the compiler's flags."""

from __future__ import annotations

import copy
import functools
import os
import pkgutil
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from npusim.errors import InputError, require_known
from npusim.host.interface import OperatorBase, Provenance
from npusim.host.loading import load_module
from npusim.host.spec import each, mapped


def with_additions(
    op: OperatorBase, golden: str | None, shapes: Mapping[str, Any], dtypes: Mapping[str, Any]
) -> OperatorBase:
    """A copy of `op` with the golden function of this name, and with these shapes and dtypes of outputs."""
    require_known("output", [*shapes, *dtypes], op.output_names, op.name)
    twin = copy.copy(op)
    flags = []
    if golden:
        file, colon, name = golden.rpartition(":")
        golden = os.path.abspath(file) + colon + name if file.lower().endswith(".py") else golden
        twin.golden = load_golden(golden)
        flags += ["--golden", golden]
    twin.fix_outputs(shapes, dtypes)
    for name, shape in shapes.items():
        text = ";".join(",".join(map(str, one)) or "()" for one in each(shape))
        flags += ["--shape", f"{name}={text}"]
    for name, dtype in dtypes.items():
        flags += ["--dtype", f"{name}={dtype}"]
    if origin := op.loaded_from:
        arguments = (op, golden, dict(shapes), dict(dtypes))
        twin.loaded_from = Provenance(origin.spelling, with_additions, arguments, (*origin.flags, *flags))
    return twin


def load_golden(name: str) -> Callable[..., Any]:
    """The function `numpy.tanh`, `torch.nn.functional.gelu` or `file.py:name`."""
    file, _, member = name.rpartition(":")
    if name.lower().endswith(".py"):
        raise InputError(f"--golden {name} names no function: write {name}:NAME")
    if file.lower().endswith(".py"):
        variables = {key: value for key, value in vars(load_module(file)).items() if callable(value)}
        require_known("function", [member], variables, file)
        return variables[member]
    try:
        function = pkgutil.resolve_name("numpy" + name[2:] if name.startswith("np.") else name)
    except (ImportError, AttributeError, ValueError) as error:
        raise InputError(f"--golden {name}: {error}; write it as numpy.tanh or file.py:name") from None
    if not callable(function):
        raise InputError(f"--golden {name} is no function")
    return _on_tensors(function) if name.startswith("torch.") else function


def _on_tensors(function: Callable[..., Any]) -> Callable[..., Any]:
    import torch

    @functools.wraps(function)
    def golden(*inputs: Any, **attrs: Any) -> Any:
        result = function(
            *(mapped(lambda array: torch.from_numpy(np.array(array)), x) for x in inputs), **attrs
        )
        return [item.numpy() for item in result] if isinstance(result, tuple | list) else result.numpy()

    return golden
