"""The `<<<>>>` launch of a bare kernel."""

import inspect
from collections.abc import Callable
from typing import Any

import numpy as np

from npusim.ascendc.runtime.system import ListTensorDesc
from npusim.ascendc.types.tensors import GlobalTensor
from npusim.chips.soc import load_soc
from npusim.errors import InputError, require_known
from npusim.findings.sites import site_of_function
from npusim.host.run import Run
from npusim.host.simulate import KernelCall, logging_to, options_from, simulate
from npusim.host.spec import Spec, Tensor, as_tensor, is_torch_tensor, spec_of
from npusim.host.tiling import Tiling
from npusim.machine.memory.gm import Allocation
from npusim.machine.options import KEYWORDS


def launch(
    kernel: Callable[..., object], *args: Any, block_dim: int = 1, options: Any = None, **keywords: Any
) -> Run:
    """Run `kernel(*args)` on `block_dim` cores.

    Arrays and CPU torch tensors become GM and are written in place, and a list of them a tensor list.
    A Spec in their place makes the run dry. Other arguments pass through. The keywords are those of Options.
    """
    require_known("option", keywords, ("block_dim", *KEYWORDS), "launch")
    if not hasattr(block_dim, "__index__"):
        raise InputError(f"block_dim must be an integer, not {block_dim!r}")
    settings = options_from(options, keywords)
    names = _parameter_names(kernel, args)
    memory = _Memory(dry=any(isinstance(item, Spec) for arg in args for item in _tensors_in(arg)))
    arguments = [memory.argument(name, arg) for name, arg in zip(names, args, strict=True)]
    run = Run(getattr(kernel, "__name__", "kernel"), load_soc(settings.soc), settings, dry=memory.dry)
    run.inputs = {name: spec_of(tensor) for name, tensor in memory.tensors.items()}
    run.outputs = dict(memory.tensors)
    run.tiling = Tiling(block_dim)
    try:
        with logging_to(run) as log:
            allocations = list(memory.allocations.values())
            simulate(
                run,
                log,
                KernelCall(kernel, *arguments),
                site_of_function(kernel),
                allocations,
                auto_sync=True,
            )
    finally:
        for strided, contiguous in memory.copies:
            strided[...] = contiguous
    return run


def _is_tensor(value: Any) -> bool:
    return isinstance(value, np.ndarray | Spec) or is_torch_tensor(value)


def _tensors_in(value: Any) -> list[Any]:
    items = list(value) if isinstance(value, list | tuple) else [value]
    return items if all(map(_is_tensor, items)) else []


def _parameter_names(kernel: Any, args: tuple[Any, ...]) -> list[str]:
    try:
        signature = inspect.signature(kernel)
        bound = signature.bind(*args)
    except TypeError as error:
        raise InputError(
            f"cannot launch {getattr(kernel, '__name__', kernel)!r} with {len(args)} arguments: {error}"
        ) from None
    names = []
    for name, value in bound.arguments.items():
        starred = signature.parameters[name].kind is inspect.Parameter.VAR_POSITIONAL
        names += [f"{name}[{i}]" for i in range(len(value))] if starred else [name]
    return names


class _Memory:
    """The GM of one launch. An array that is passed twice is one allocation."""

    def __init__(self, dry: bool) -> None:
        self.dry = dry
        self.tensors: dict[str, Tensor] = {}
        self.allocations: dict[Any, Allocation] = {}
        #: Strided arrays, each with the contiguous copy that the kernel works on.
        self.copies: list[tuple[np.ndarray, np.ndarray]] = []

    def argument(self, name: str, value: Any) -> Any:
        if _is_tensor(value):
            return self._global_tensor(name, value)
        if items := _tensors_in(value):
            return ListTensorDesc([self._global_tensor(f"{name}[{i}]", item) for i, item in enumerate(items)])
        return value

    def _global_tensor(self, name: str, value: Any) -> GlobalTensor:
        tensor = self.tensors[name] = as_tensor(value, name)
        array = tensor if isinstance(tensor, np.ndarray) else None
        key = name if array is None else (array.ctypes.data, array.shape, array.strides, array.dtype)
        if key not in self.allocations:
            writable = array is None or array.flags.writeable
            if self.dry:
                array = None
            elif array is not None and writable and not array.flags.c_contiguous:
                self.copies.append((array, array := np.ascontiguousarray(array)))
            role = "argument" if writable else "input"
            self.allocations[key] = Allocation(name, role, tensor.dtype, tensor.shape, array)
        return GlobalTensor.all_of(self.allocations[key])
