"""The outputs of a C++ operator. Its directory often does not say: the caller of an aclnn pair supplies them."""

from __future__ import annotations

import dataclasses
import re
from collections.abc import Sequence
from typing import Any

from npusim.errors import InputError
from npusim.frontends.cpp.host_code import HostCode
from npusim.host.parameters import Output
from npusim.host.spec import Spec, each
from npusim.host.tiling import TilingContext
from npusim.numerics.dtypes import dtype_name

#: The attributes that, by custom, give the length of an output list.
_COUNTS = re.compile(r"num(_?splits?)?|n|split_?num", re.IGNORECASE)
_MOST_TENSORS = 4096


def infer(
    host: HostCode, outputs: Sequence[Output], rows: list[dict[str, str]], ctx: TilingContext
) -> tuple[dict[str, Any], list[str]]:
    """The outputs' Specs, and the names of those whose shape is only assumed to be the inputs'."""
    row = _row(host, rows, ctx)
    blank = {
        item.name: [Spec((), row[item.name])] * _length(host, item, ctx)
        if item.many
        else Spec((), row[item.name])
        for item in outputs
    }
    names = [name for item in outputs for name in item.spread(blank[item.name])]
    shapes: dict[str, Any] = dict.fromkeys(names)
    if host.has("infer_shape", ctx.soc):
        shapes = dict(zip(names, host.output_shapes(dataclasses.replace(ctx, outputs=blank)), strict=True))
    specs, assumed = {}, []
    for item in (item for item in outputs if item.name not in ctx.outputs):
        found = item.gathered(shapes) if item.many else [shapes[item.name]]
        if model := item.alias or host.definition.shaped_like.get(item.name):
            found = [spec.shape for spec in each(ctx.inputs[model])] or found
        if None in found:
            found = _assumed(host, item, ctx)
            assumed.append(item.name)
        if any(extent < 0 for shape in found for extent in shape):
            raise _unknown(item, f"{host.name}'s shape inference leaves the shape of '{item.name}' unknown")
        made = [Spec(shape, row[item.name]) for shape in found]
        specs[item.name] = made if item.many else made[0]
    return specs | dict(ctx.outputs), assumed


def _row(host: HostCode, rows: list[dict[str, str]], ctx: TilingContext) -> dict[str, str]:
    """The first row that fits the inputs. Where several do, InferDataType chooses."""
    given = [(name, dtype_name(spec.dtype)) for name, value in ctx.inputs.items() for spec in each(value)]
    fitting = [row for row in rows if all(row[name] == dtype for name, dtype in given)]
    outputs = host.definition.outputs
    if len(fitting) > 1 and host.has("infer_dtype", ctx.soc):
        blank = {item.name: Spec((), fitting[0][item.name]) for item in outputs}
        inferred = host.output_dtypes(dataclasses.replace(ctx, outputs=blank))
        fitting = [row for row in fitting if [row[name] for name in blank] == inferred] or fitting
    return fitting[0]


def _length(host: HostCode, item: Output, ctx: TilingContext) -> int:
    if item.name in ctx.outputs:
        return len(ctx.outputs[item.name])
    lists = [len(value) for value in ctx.inputs.values() if isinstance(value, list)]
    counts = [
        value for name, value in ctx.attrs.items() if _COUNTS.fullmatch(name) and isinstance(value, int)
    ]
    if not (known := lists or counts) or not 0 < known[0] <= _MOST_TENSORS:
        raise _unknown(item, f"{host.name} does not say how many tensors '{item.name}' has")
    return known[0]


def _assumed(host: HostCode, item: Output, ctx: TilingContext) -> list[tuple[int, ...]]:
    """The inputs' shapes, if they agree, as an elementwise operator's do."""
    small = {*host.definition.scalars, *(given.name for given in host.definition.inputs if given.value)}
    found = [
        [spec.shape for spec in each(value)]
        for name, value in ctx.inputs.items()
        if value is not None and name not in small and (isinstance(value, list) or not item.many)
    ]
    if not item.many:
        found = [[shape] for shapes in found for shape in shapes]
    if not found or any(shapes != found[0] for shapes in found):
        why = ", and its inputs differ in shape" if found else ""
        raise _unknown(item, f"{host.name} does not infer the shape of '{item.name}'{why}")
    return found[0]


def _unknown(item: Output, problem: str) -> InputError:
    example = f"'{item.name}=4,8;4,8'" if item.many else f"{item.name}=4,8"
    return InputError(f"{problem}: give it as --shape {example}, or pass infer= to npusim.cpp_operator")
