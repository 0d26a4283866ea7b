"""Fits a case to an operator: which operator, which input is which, and what rules a case out."""

import re
import zlib
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from importlib import import_module
from typing import Any

import numpy as np

from npusim.chips.soc import Soc, load_soc
from npusim.errors import InputError, unknown_name
from npusim.formats.cases.data import make_tensor, make_value
from npusim.formats.cases.fields import plain
from npusim.formats.cases.model import Argument, CannotRun, Case, Tensor, Values
from npusim.host.catalog import list_operators
from npusim.host.interface import OperatorBase
from npusim.host.loading import load_operator
from npusim.host.parameters import Input
from npusim.host.spec import Spec, each, mapped, require_memory
from npusim.numerics.dtypes import RAW


@dataclass(frozen=True)
class Bound:
    """A case in its operator's own names. It describes its data, so it is small enough to send anywhere."""

    case: Case
    operator: OperatorBase
    #: A Tensor, a list of them or None, for each of the operator's inputs.
    tensors: dict[str, Any]
    attrs: dict[str, Any]

    def __str__(self) -> str:
        return f"case {self.case.name}"

    def arrays(self, seed: int) -> dict[str, Any]:
        """The inputs' data. They depend on the seed and the case's name, and not on the other cases."""
        rng = _generator(self.case, seed, 0)
        return {name: mapped(lambda t: make_tensor(t, rng), given) for name, given in self.tensors.items()}


def squashed(name: str) -> str:
    """A name without its case, punctuation and prefix: aclnnAtanGrad, AtanGrad and atan_grad are one."""
    return re.sub(r"[\W_]", "", plain(name).lower().removeprefix("torch.")).removeprefix("aclnn")


def built_in_for(name: str) -> OperatorBase | None:
    """The built-in of that name, or the one that has an aclnn function of that name."""
    built_ins = list_operators()
    for built_in in built_ins:
        if squashed(built_in) == squashed(name):
            return load_operator(built_in)
    for built_in in built_ins:
        exports = dir(import_module(f"npusim.kernels.{built_in}"))
        if any(export.startswith("aclnn") and squashed(export) == squashed(name) for export in exports):
            return load_operator(built_in)
    return None


def bind(case: Case, operator: OperatorBase, soc: Soc, seed: int, max_elements: int) -> Bound:
    """Raises CannotRun for a case to skip, and InputError if the operator does not take its dtypes."""
    if not _is_for(soc, case.socs):
        raise CannotRun(f"the file limits it to the chips {', '.join(case.socs)}")
    if not operator.row_names(soc):
        raise CannotRun(f"{operator.name} does not run on {soc.name}")
    tensors = _tensors(case.inputs, operator)
    specs = {name: mapped(_spec, given) for name, given in tensors.items()}
    operator.row_for(specs, soc)
    if case.elements > max_elements:
        raise CannotRun(f"has a tensor of more than {max_elements:,} elements (--max-elements)")
    try:
        require_memory(32 * sum(max(t.size, t.storage_size) for t in case.tensors), "the case")
        attrs = _attrs(case, operator, tensors, _generator(case, seed, 1))
    except InputError as error:
        raise CannotRun(str(error).split(";")[0]) from None
    return Bound(case, operator, tensors, attrs)


def _generator(case: Case, seed: int, stream: int) -> np.random.Generator:
    return np.random.default_rng([seed, zlib.crc32(case.name.encode()), stream])


def _spec(tensor: Tensor) -> Spec:
    with suppress(InputError):
        if tensor.dtype not in RAW:  # no numbers can be drawn for those
            return Spec(tensor.shape, tensor.dtype)
    raise CannotRun(f"npusim does not simulate the dtype {tensor.dtype} in a case")


def _is_for(soc: Soc, names: Sequence[str]) -> bool:
    def matches(name: str) -> bool:
        try:
            return bool(re.fullmatch(r"[\w -]+", name)) and load_soc(name).family == soc.family
        except InputError:  # a chip that we do not model
            return False

    wanted = [name for name in names if not name.startswith("-")]
    excluded = [name[1:] for name in names if name.startswith("-")]
    return (not wanted or any(map(matches, wanted))) and not any(map(matches, excluded))


def _members(given: Argument) -> list[Tensor]:
    return list(given) if isinstance(given, tuple) else each(given)


def _tensors(inputs: Sequence[Argument], operator: OperatorBase) -> dict[str, Any]:
    """By name if the file uses the operator's names throughout, and otherwise by position."""
    groups = [_members(given) for given in inputs]
    names = [squashed(item.name) for item in operator.inputs]
    by_name = {squashed(group[0].name): group for group in groups if group}
    if len(by_name) == sum(map(bool, groups)) and set(by_name) <= set(names):
        groups = [by_name.get(name, []) for name in names]
    elif len(groups) > len(names) and operator.inputs and operator.inputs[-1].many:
        last = len(names) - 1
        groups[last:] = [[tensor for group in groups[last:] for tensor in group]]
    if any(groups[len(names) :]):
        takes = ", ".join(item.name for item in operator.inputs)
        raise CannotRun(f"has {len(groups)} inputs, but {operator.name} takes {len(names)} ({takes})")
    groups += [[]] * len(names)
    return {item.name: _fitted(item, group) for item, group in zip(operator.inputs, groups, strict=False)}


def _fitted(item: Input, group: list[Tensor]) -> Any:
    if not group and not item.optional:
        raise CannotRun(f"has no tensor for the input '{item.name}'")
    if len(group) > 1 and not item.many:
        raise CannotRun(f"has a tensor list for the input '{item.name}', which is one tensor")
    return None if not group else group if item.many else group[0]


def _attrs(
    case: Case, operator: OperatorBase, tensors: dict[str, Any], rng: np.random.Generator
) -> dict[str, Any]:
    """By name, or by position where the file gives none. One named like an input fixes that input's data."""
    known = {squashed(name): name for name in (*tensors, *operator.attrs)}
    in_order = list(operator.attrs)
    attrs = {}
    for position, attr in enumerate(case.attrs):
        value = make_value(attr.value, rng)
        if value is None:
            continue
        name = known.get(squashed(attr.name)) if attr.name else next(iter(in_order[position:]), None)
        if name is None:
            raise CannotRun(
                str(unknown_name("attribute", attr.name or position + 1, in_order, operator.name))
            )
        if name in tensors:
            tensors[name] = _holding(tensors[name], name, value)
        else:
            attrs[name] = value
    return attrs


def _holding(tensor: Any, name: str, value: Any) -> Tensor:
    elements = tuple(np.array(value, object).flat)
    numbers = all(isinstance(element, int | float) for element in elements)
    if not (isinstance(tensor, Tensor) and numbers and len(elements) == tensor.size):
        raise CannotRun(f"the value given for the input '{name}' does not fit its shape")
    return replace(tensor, values=Values("listed", elements), strides=None, offset=0)
