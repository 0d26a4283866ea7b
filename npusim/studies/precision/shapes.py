"""The shapes of a study's inputs, where the caller leaves them open."""

import math
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from typing import Any

from npusim.errors import InputError
from npusim.findings.log import KernelFault
from npusim.host.inputs.shapes import EVERY, Shapes, linked
from npusim.host.interface import OperatorBase
from npusim.host.parameters import Example
from npusim.host.spec import Spec, each, mapped, spec_of
from npusim.machine.options import Options
from npusim.studies.precision.variants import Variant, require_inputs

#: About this many elements an input make the figures steady to two digits.
SAMPLES = 1 << 16


def given_shapes(operator: OperatorBase, shape: Any, tensors: Mapping[str, Any]) -> list[Shapes]:
    """The ways to complete the shapes that the caller chose; none if there are none."""
    shape = shape if isinstance(shape, Mapping) else {} if shape is None else {EVERY: shape}
    require_inputs(operator, [name for name in shape if name != EVERY])
    shapes = Example.of({"shapes": shape}, [*shape], []).shapes
    shapes |= {name: mapped(lambda tensor: spec_of(tensor).shape, value) for name, value in tensors.items()}
    if shapes and not any(map(each, shapes.values())):
        shapes = {EVERY: (SAMPLES,)} | shapes
    return list(linked(operator, shapes)) if shapes else []


def example(operator: OperatorBase) -> Example | None:
    """The operator's own case that a study starts from: the first, preferring one with default attributes."""
    return min(operator.cases, key=lambda case: bool(case.attrs), default=None)


def accepted_shapes(given: Sequence[Shapes], variants: Sequence[Variant], options: Options) -> Shapes:
    """The first of `given`, or else of our guesses, that an operator accepts."""
    operator = variants[0].subject.operator
    if len(given) == 1 or any(
        item.value for item in operator.inputs
    ):  # its tiling cannot be asked without data
        return given[0] if given else _completed(operator, example(operator))
    refusals = []
    for shapes in given or _guesses(operator):
        for variant in (variant for variant in variants if not variant.lacking):
            try:
                variant.subject.operator.plan(variant.bind(specs_of(shapes, variant), options))
            except InputError as error:
                tried = ", ".join(f"{name} {shape}" for name, shape in shapes.items() if shape is not None)
                refusals.append(f"{error} (with the {'' if given else 'default '}shape: {tried})")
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
    shapes = _completed(operator, case)
    if case is None:
        yield from (shapes, next(linked(operator, {EVERY: (math.isqrt(SAMPLES),) * 2})))
        return
    largest = max((one for value in shapes.values() for one in each(value)), key=math.prod, default=())
    if largest and 0 < math.prod(largest) < SAMPLES:
        stretched = (largest[0] * (SAMPLES // math.prod(largest)), *largest[1:])
        yield {name: stretched if shape == largest else shape for name, shape in shapes.items()}
    yield shapes


def _completed(operator: OperatorBase, case: Example | None) -> Shapes:
    given = dict.fromkeys(operator.input_names) | case.shapes if case else {EVERY: (SAMPLES,)}
    return next(linked(operator, given))
