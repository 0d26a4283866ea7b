"""An operator's inputs from what a user names: files, shapes and dtypes, with defaults for the rest."""

import os
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from npusim.chips.soc import load_soc
from npusim.errors import InputError, require_known
from npusim.formats.tensors import RAW_SUFFIXES, load_tensor
from npusim.host.inputs.data import DEFAULT_RANGE, random_inputs, range_misfit
from npusim.host.inputs.edge_values import with_edge_values
from npusim.host.inputs.shapes import EVERY, Shapes, linked
from npusim.host.inputs.structure import with_structure
from npusim.host.interface import OperatorBase
from npusim.host.parameters import several
from npusim.host.spec import Spec, each, mapped, spec_of
from npusim.machine.options import Options
from npusim.numerics.dtypes import dtype_name, is_float

#: For an operator without `cases`: the first of these that it accepts. All but the last leave tails.
DEFAULT_SHAPES = ((501, 1003), (502_503,), (3, 37, 1003), (2, 3, 37, 131), (33, 67), (1003,), (64, 1024))


@dataclass
class InputRequest:
    """What the user said about the inputs, each by input name."""

    #: A path, or for a tensor list several.
    files: Mapping[str, Any] = field(default_factory=dict)
    #: A tuple; a list of them for a tensor list; None to leave an optional input out.
    shapes: Mapping[str, Any] = field(default_factory=dict)
    dtypes: Mapping[str, Any] = field(default_factory=dict)
    ranges: Mapping[str, tuple[float, float]] = field(default_factory=dict)
    attrs: Mapping[str, Any] = field(default_factory=dict)
    seed: int = 0
    edge_values: bool = False
    dry: bool = False
    #: One of `structure.STRUCTURES`.
    structure: str | None = None


@dataclass
class Inputs:
    tensors: dict[str, Any]
    attrs: dict[str, Any]
    #: For each input that has values, where they came from.
    origins: dict[str, str]
    #: About the ranges that go beyond their dtypes.
    warnings: list[str]


def make_inputs(operator: OperatorBase, request: InputRequest, options: Options) -> Inputs:
    names = operator.input_names
    named = {**request.shapes, **request.dtypes, **request.ranges}
    require_known("input", [*request.files, *(name for name in named if name != EVERY)], names, operator.name)
    require_known("attribute", request.attrs, operator.attrs, operator.name)
    loaded, row = _load(operator, request, options)
    known = {name: mapped(lambda array: array.shape, value) for name, value in loaded.items()}
    known |= {name: shape for name, shape in request.shapes.items() if name not in loaded}
    refusals, by_default = (
        [],
        not any(map(each, known.values())) and EVERY not in known and len(known) < len(names),
    )
    if by_default:
        choices = list(_defaults(operator, known))
    else:
        choices = [(shapes, {}) for shapes in linked(operator, known, not loaded or EVERY in known)]
    for shapes, example_attrs in choices:
        specs = {
            name: mapped(lambda shape: Spec(shape, row[name]), shapes[name])  # noqa: B023
            for name in names
            if name not in loaded and shapes[name] is not None
        }
        attrs = {**example_attrs, **request.attrs}
        refusal = _refusal(operator, loaded, specs, attrs, request, options) if len(choices) > 1 else None
        if refusal is None:
            return _filled(operator, loaded, specs, attrs, request)
        refusals.append(refusal)
    if by_default:
        raise InputError(f"{refusals[0]} (with a default shape; give one with --shape)")
    raise InputError(f"{refusals[0]} (the other inputs follow the cases; set one with --shape NAME=SHAPE)")


def _load(
    operator: OperatorBase, request: InputRequest, options: Options
) -> tuple[dict[str, Any], dict[str, str]]:
    """The files' tensors, and the dtypes of all. A raw file follows the .npy files where nothing else is said."""
    dtypes = {name: dtype_name(dtype) for name, dtype in request.dtypes.items()}
    rows = _rows(operator, dtypes, options)
    items = [item for item in operator.inputs if item.name in request.files]
    loaded: dict[str, Any] = {}
    for item in sorted(items, key=lambda item: any(map(_is_raw, several(request.files[item.name])))):
        paths = several(request.files[item.name])
        if len(paths) != 1 and not item.many:
            raise InputError(f"'{item.name}' is one tensor, but has {len(paths)} files")
        wanted = request.shapes.get(item.name)
        if item.name not in request.shapes and EVERY in request.shapes:
            wanted = next(linked(operator, request.shapes))[item.name]
            wanted = wanted[0] if item.many and len(each(wanted)) == 1 else wanted
        shapes = wanted if isinstance(wanted, list) else [wanted] * len(paths)
        if len(shapes) != len(paths):
            raise InputError(f"'{item.name}' has {len(paths)} files but {len(shapes)} shapes")
        arrays = []
        for path, shape in zip(paths, shapes, strict=True):
            possible = {row[item.name] for row in rows}
            settled = len(possible) == 1 and (_is_raw(path) or item.name in dtypes or EVERY in dtypes)
            array = load_tensor(path, possible.pop() if settled else None, shape)
            model = next((other for other in loaded.values() if np.size(other) == array.size), None)
            if shape is None and _is_raw(path) and isinstance(model, np.ndarray):
                array = array.reshape(model.shape)
            arrays.append(array)
            dtypes[item.name] = array.dtype.name
            rows = _rows(operator, dtypes, options)
        loaded[item.name] = arrays if item.many else arrays[0]
    return loaded, rows[0]


def _is_raw(path: Any) -> bool:
    return os.path.splitext(path)[1].lower() in (*RAW_SUFFIXES, "")


def _rows(operator: OperatorBase, dtypes: Mapping[str, str], options: Options) -> list[dict[str, str]]:
    """The rows that fit. A dtype for every input goes to as many as can take it: a mask stays a mask."""
    soc = load_soc(options.soc)
    named = {name: dtype for name, dtype in dtypes.items() if name != EVERY}
    operator.row_for({name: Spec((), dtype) for name, dtype in named.items()}, soc)
    rows = [
        row for row in operator.row_names(soc) if all(row[name] == dtype for name, dtype in named.items())
    ]
    if EVERY not in dtypes or all(item.name in named for item in operator.inputs):
        return rows

    def fits(row: dict[str, str]) -> list[bool]:
        return [row[item.name] == dtypes[EVERY] for item in operator.inputs]

    best = max(map(fits, rows))
    if not any(best):
        operator.row_for(
            {item.name: Spec((), dtypes.get(item.name, dtypes[EVERY])) for item in operator.inputs}, soc
        )
    return [row for row in rows if fits(row) == best]


def _defaults(operator: OperatorBase, absent: Shapes) -> Iterator[tuple[Shapes, Mapping[str, Any]]]:
    """Shapes for all inputs, with attributes, when none was given: the operator's cases, then some of ours."""
    for example in operator.cases:
        rest = {item.name: None if item.optional else DEFAULT_SHAPES[0] for item in operator.inputs}
        yield next(linked(operator, rest | example.shapes | absent)), example.attrs
    for shape in DEFAULT_SHAPES:
        yield next(linked(operator, dict.fromkeys(operator.input_names, shape) | absent)), {}


def _refusal(
    operator: Any,
    loaded: Mapping[str, Any],
    specs: Mapping[str, Any],
    attrs: Mapping[str, Any],
    request: InputRequest,
    options: Options,
) -> InputError | None:
    """Why the operator's host code rejects these shapes, if it does."""
    tensors = _filled(
        operator, loaded, specs, attrs, InputRequest(ranges=request.ranges, seed=request.seed, dry=True)
    ).tensors
    operator.bind((), {**tensors, **attrs, "options": options})  # what is wrong here is wrong for every shape
    try:
        operator.tile(**tensors, **attrs, options=Options(soc=options.soc))
    except InputError as error:
        return error
    except Exception:  # a fault or a crash is no rejection: the run itself will show it
        pass
    return None


def _filled(
    operator: OperatorBase,
    loaded: Mapping[str, Any],
    specs: Mapping[str, Any],
    attrs: Mapping[str, Any],
    request: InputRequest,
) -> Inputs:
    """Random values for `specs`. A dry run keeps only those that the tiling reads."""
    valued = [item for item in operator.inputs if item.value or not request.dry]
    ranges = {
        item.name: limits
        for item in valued
        if (limits := request.ranges.get(item.name, request.ranges.get(EVERY)))
    }
    drawn = {item.name: specs[item.name] for item in valued if item.name in specs}
    values = random_inputs(operator, drawn, request.seed, ranges)
    if request.structure is not None:
        values = with_structure(operator, values, request.structure, request.seed, ranges)
    if request.edge_values:
        values = with_edge_values(operator, values, request.seed, ranges)
    origins, warnings = {}, []
    for item in valued:
        if item.name in loaded:
            values[item.name] = loaded[item.name]
            origins[item.name] = "from " + ", ".join(
                map(os.fspath, several(request.files.get(item.name, [])))
            )
        elif item.name in values:
            low, high = ranges.get(item.name) or item.range or DEFAULT_RANGE
            for spec in each(specs[item.name])[:1]:
                if item.name in ranges or is_float(spec.dtype):  # a declared range may serve several dtypes
                    warnings.append(range_misfit(item.name, spec.dtype, low, high))
            edges = " with edge values" if request.edge_values and not item.value else ""
            edges += f" as structure '{request.structure}'" if request.structure and not item.value else ""
            origins[item.name] = f"random in [{low:g}, {high:g}]{edges}, seed {request.seed}"
    stand_ins = {name: mapped(spec_of, value) for name, value in loaded.items()}
    return Inputs({**specs, **stand_ins, **values}, dict(attrs), origins, [*filter(None, warnings)])
