"""An operator as a PyTorch custom op."""

import itertools
import re
from collections.abc import Callable, Mapping
from numbers import Integral, Real
from typing import Any

import numpy as np

from npusim.errors import InputError, require_known
from npusim.host.interface import OperatorBase
from npusim.host.loading import load_operator
from npusim.host.spec import Spec, mapped
from npusim.machine.options import KEYWORDS
from npusim.numerics.dtypes import NOT_IN_NUMPY, dtype_name

_NAMESPACE = "npusim"


def torch_op(op: Any, **options: Any) -> Any:
    """`op` as a function from CPU torch tensors to torch tensors, registered as `torch.ops.npusim.NAME`.

    `options` are attributes and the options of a run. An attribute that is a number, a switch, a word or a list of
    integers can also be a keyword of each call. The result is what `torch.library.custom_op` returns.
    """
    try:
        import torch
    except ImportError:
        raise InputError("torch_op needs PyTorch: pip install 'npusim[torch]'") from None
    operator = load_operator(op)
    require_known("attribute or option", options, [*operator.attrs, *KEYWORDS, "options"], operator.name)

    lists = any(item.many for item in operator.outputs)

    def keywords(attrs: Mapping[str, Any]) -> dict[str, Any]:
        given = {name: value for name, value in attrs.items() if value is not None}
        return options | {
            name: tuple(value) if isinstance(value, list) else value for name, value in given.items()
        }

    def returned(outputs: Mapping[str, Any], convert: Callable[[Any], Any]) -> Any:
        results = tuple(mapped(convert, item.gathered(outputs)) for item in operator.outputs)
        return results[0] if len(results) == 1 else results

    def from_array(array: np.ndarray) -> Any:
        if array.dtype.name in NOT_IN_NUMPY:
            return torch.from_numpy(array.view(f"i{array.itemsize}")).view(getattr(torch, array.dtype.name))
        return torch.from_numpy(array)

    def compute(*tensors: Any, **attrs: Any) -> Any:
        results = operator(*tensors, **keywords(attrs))
        arrays = results if isinstance(results, tuple) else (results,)
        names = (
            operator.plan(operator.bind(tensors, keywords(attrs))).outputs if lists else operator.output_names
        )
        return returned(dict(zip(names, arrays, strict=True)), from_array)

    def infer(*tensors: Any, **attrs: Any) -> Any:
        specs = [mapped(lambda tensor: Spec(tensor.shape, str(tensor.dtype)), value) for value in tensors]
        outputs = operator.plan(operator.bind(specs, keywords(attrs))).outputs
        return returned(
            outputs, lambda spec: torch.empty(spec.shape, dtype=getattr(torch, dtype_name(spec.dtype)))
        )

    stem = _identifier(operator.name)
    names = itertools.chain([stem], (f"{stem}_{number}" for number in itertools.count(2)))
    name = next(name for name in names if not hasattr(getattr(torch.ops, _NAMESPACE), name))
    custom = torch.library.custom_op(
        f"{_NAMESPACE}::{name}", compute, mutates_args=(), schema=_schema(operator, options)
    )
    custom.register_fake(infer)
    return custom


def _schema(operator: OperatorBase, options: Mapping[str, Any]) -> str:
    required = max((i for i, item in enumerate(operator.inputs, 1) if not item.optional), default=0)
    parameters = [
        f"Tensor{'[]' * item.many}{'?' * item.optional} {_identifier(item.name)}{'=None' * (i >= required)}"
        for i, item in enumerate(operator.inputs)
    ]
    types = {name: _schema_type(options.get(name, attr.default)) for name, attr in operator.attrs.items()}
    attrs = [f"{kind}? {name}=None" for name, kind in types.items() if kind and name == _identifier(name)]
    outputs = ", ".join(f"Tensor{'[]' * item.many}" for item in operator.outputs)
    return f"({', '.join(parameters + ['*'] * bool(attrs) + attrs)}) -> ({outputs})"


def _schema_type(value: Any) -> str | None:
    if isinstance(value, bool | str):
        return type(value).__name__ if type(value) in (bool, str) else None
    if isinstance(value, tuple | list):
        return "int[1]" if all(isinstance(item, Integral) for item in value) else None
    return "Scalar" if isinstance(value, Real) else None


def _identifier(name: str) -> str:
    return re.sub(r"\W|^(?=\d)", "_", name, flags=re.ASCII)
