"""The shapes of the inputs that were given none: each follows the others as it does in the operator's `cases`."""

import itertools
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

from npusim.errors import InputError
from npusim.host.interface import OperatorBase
from npusim.host.parameters import Input
from npusim.host.spec import each

#: In a mapping by input name, the key for every input that has no entry of its own.
EVERY = "*"

_MOST_READINGS = 16

Shape = tuple[int, ...]
#: By input: a shape, a list of them for a tensor list, or None for an input that is left out.
Shapes = dict[str, Any]
#: From one input's shape to another's. None where it does not apply to that rank.
Relation = Callable[[Shape], Shape | None]


def linked(operator: OperatorBase, given: Mapping[str, Any], optional_too: bool = True) -> Iterator[Shapes]:
    """Shapes for all inputs, once for each way to read the cases, the likeliest first.

    The shape under EVERY is that of the leading input, and of each that the cases do not relate to it.
    """
    inputs, examples = operator.inputs, [example.shapes for example in operator.cases]
    known = {item.name: fitted(item, given[item.name]) for item in inputs if item.name in given}
    rest = [item for item in inputs if item.name not in known]
    if EVERY in given and rest and (leader := _leader(inputs, examples)) in rest:
        known = {leader.name: fitted(leader, given[EVERY])} | known
    usual = given.get(EVERY, next((shape for value in known.values() for shape in each(value)), None))
    readings = [
        [known[item.name]] if item.name in known
        else [None] if item.optional and not optional_too
        else [fitted(item, shape) for shape in _following(item, known, examples) or [usual]]
        for item in inputs
    ]  # fmt: skip
    for shapes in itertools.islice(itertools.product(*readings), _MOST_READINGS):
        yield dict(zip(operator.input_names, shapes, strict=True))


def fitted(item: Input, shape: Any) -> Any:
    """One shape for a tensor list is a list of one."""
    if isinstance(shape, list) and not item.many:
        raise InputError(f"'{item.name}' is one tensor, not a list of {len(shape)}")
    return [shape] if item.many and isinstance(shape, tuple) else shape


def _leader(inputs: Sequence[Input], examples: Sequence[Shapes]) -> Input:
    """The first input of the highest rank."""
    example = examples[0] if examples else {}
    return max(
        inputs, key=lambda item: (not item.value, max(map(len, each(example.get(item.name))), default=0))
    )


def _following(item: Input, known: Shapes, examples: Sequence[Shapes]) -> list[Shape]:
    """The shapes that `item` may have beside the known ones. Empty if no case tells."""
    cases = [example for example in examples if each(example.get(item.name))]
    guides = {name: shapes[0] for name, value in known.items() if (shapes := each(value))}
    firsts = [{name: each(value)[0] for name, value in case.items() if each(value)} for case in cases]
    firsts = [case for case in firsts if guides.keys() <= case.keys()]
    if not firsts or not guides:
        return []
    own = firsts[0][item.name]
    if twins := [shape for name, shape in guides.items() if _holds(tuple, name, item.name, firsts)]:
        return twins[:1]
    found: list[Shape | None] = [own] * item.value  # what a tiling reads is most often a few numbers
    for name, relation in itertools.product(guides, _relations(own)):
        found += [relation(guides[name])] * _holds(relation, name, item.name, firsts)
    found += [guides[name] for name in guides if any(case[name] == case[item.name] for case in firsts)]
    found.append(tuple(_extent(axis, item.name, guides, firsts) for axis in range(len(own))))
    return [shape for shape in dict.fromkeys([*found, *guides.values()]) if shape is not None]


def _holds(relation: Relation, guide: str, name: str, cases: Sequence[Mapping[str, Shape]]) -> bool:
    return all(relation(case[guide]) == case[name] for case in cases)


def _relations(own: Shape) -> Iterator[Relation]:
    """The usual ones, which carry over to another rank: last axes, one value a row, one value a column."""
    if own and set(own) != {1}:
        yield lambda shape: shape[-len(own) :] if len(shape) >= len(own) else None
        yield lambda shape: shape[:-1]
        yield lambda shape: (*shape[:-1], 1)
        yield lambda shape: (*[1] * (len(shape) - 1), *shape[-1:])


def _extent(axis: int, name: str, guides: Mapping[str, Shape], cases: Sequence[Mapping[str, Shape]]) -> int:
    """One extent: equal to one of a known input in every case, or else in one ratio to the one at its place."""
    rank, own = len(cases[0][name]), cases[0][name][axis]
    alike = [case for case in cases if all(len(case[key]) == len(cases[0][key]) for key in (name, *guides))]
    if own == 1 and all(case[name][axis] == 1 for case in alike):
        return 1
    places = [
        (guide, place)
        for guide, shape in guides.items()
        for place in sorted(range(-len(cases[0][guide]), 0), key=lambda place: place != axis - rank)
        if -place <= len(shape)
    ]
    for guide, place in places:
        if all(case[guide][place] == case[name][axis] for case in alike):
            return guides[guide][place]
    for guide, place in places:
        theirs = cases[0][guide][place]
        steady = all(case[guide][place] * own == case[name][axis] * theirs for case in alike)
        if place == axis - rank and theirs and steady and len({case[name][axis] for case in alike}) > 1:
            return -(-guides[guide][place] * own // theirs)
    return own
