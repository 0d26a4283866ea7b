"""The shapes of a study's inputs, where the caller leaves them open."""

import math
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from typing import Any

from npusim.errors import InputError
from npusim.findings.log import KernelFault
from npusim.host.interface import OperatorBase
from npusim.host.parameters import Example
from npusim.host.spec import Spec, each, mapped, spec_of
from npusim.machine.options import Options
from npusim.studies.precision.variants import Variant, require_inputs

#: About this many elements an input make the figures steady to two digits.
SAMPLES = 1 << 16

#: By input: a shape, a list of them for a tensor list, or None for an input that is left out.
Shapes = dict[str, Any]


def given_shapes(operator: OperatorBase, shape: Any, tensors: Mapping[str, Any]) -> Shapes | None:
    """The shapes that the caller chose. An input without one is shaped like the first that has one."""
    if isinstance(shape, Mapping):
        require_inputs(operator, shape)
    elif shape is None:
        shape = {}
    else:
        shape = {item.name: shape for item in operator.inputs}
    shapes = Example.of({"shapes": shape}, [*shape], []).shapes
    shapes |= {name: mapped(lambda tensor: spec_of(tensor).shape, value) for name, value in tensors.items()}
    if not shapes:
        return None
    first = next((one for value in shapes.values() for one in each(value)), (SAMPLES,))
    return _completed(operator, shapes, first)


def example(operator: OperatorBase) -> Example | None:
    """The operator's own case that a study starts from: the first, preferring one with default attributes."""
    return min(operator.cases, key=lambda case: bool(case.attrs), default=None)


def default_shapes(operator: OperatorBase, variants: Sequence[Variant], options: Options) -> Shapes:
    """The first guess that the operator accepts."""
    refusals = []
    for shapes in _guesses(operator):
        if any(item.value for item in operator.inputs):  # its tiling cannot be asked without data
            case = example(operator)
            return _completed(operator, case.shapes, None) if case else shapes
        for variant in (variant for variant in variants if not variant.lacking):
            try:
                operator.plan(variant.bind(operator, specs_of(shapes, variant), options))
            except InputError as error:
                tried = ", ".join(f"{name} {shape}" for name, shape in shapes.items() if shape is not None)
                refusals.append(f"{error} (with the default shape: {tried})")
            except KernelFault:  # the run will report it
                return shapes
            else:
                return shapes
    raise InputError(refusals[0])


def specs_of(shapes: Shapes, variant: Variant) -> dict[str, Any]:
    return {name: mapped(partial(Spec, dtype=variant.row[name]), shape) for name, shape in shapes.items()}


def _guesses(operator: OperatorBase) -> Iterator[Shapes]:
    """The example with its first axis stretched, then as it is; without one, a row, then a square."""
    case = example(operator)
    if case is None:
        yield _completed(operator, {}, (SAMPLES,))
        yield _completed(operator, {}, (math.isqrt(SAMPLES),) * 2)
        return
    shapes = _completed(operator, case.shapes, None)
    largest = max((one for value in shapes.values() for one in each(value)), key=math.prod, default=())
    if largest and 0 < math.prod(largest) < SAMPLES:
        stretched = (largest[0] * (SAMPLES // math.prod(largest)), *largest[1:])
        yield {name: stretched if shape == largest else shape for name, shape in shapes.items()}
    yield shapes


def _completed(operator: OperatorBase, shapes: Shapes, rest: tuple[int, ...] | None) -> Shapes:
    complete = {item.name: shapes.get(item.name, rest) for item in operator.inputs}
    for item in operator.inputs:
        if item.many and isinstance(complete[item.name], tuple):
            complete[item.name] = [complete[item.name]]
    return complete
