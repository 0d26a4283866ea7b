"""How the shapes of an operator's inputs hang together: a few free axes, from which every extent follows."""

import itertools
import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from npusim.host.parameters import Input
from npusim.host.spec import each, mapped

#: A length for each free axis.
Extents = tuple[int, ...]


class Dim(NamedTuple):
    """The extent `factor * extents[axis] + offset`."""

    axis: int
    factor: int = 1
    offset: int = 0

    def at(self, extents: Extents) -> int:
        return self.offset + (self.factor * extents[self.axis] if self.factor else 0)


Form = tuple[Dim, ...]


def fixed(extent: int) -> Dim:
    return Dim(-1, 0, extent)


@dataclass(frozen=True)
class Pattern:
    #: For each input a Form; a list of them for a tensor list; None for one that is left out.
    forms: dict[str, Any]

    @property
    def axes(self) -> int:
        return 1 + max((dim.axis for form in self.tensors for dim in form), default=-1)

    @property
    def tensors(self) -> list[Form]:
        return [form for forms in self.forms.values() for form in each(forms)]

    def shapes(self, extents: Extents) -> dict[str, Any]:
        return {
            name: mapped(lambda form: tuple(dim.at(extents) for dim in form), forms)
            for name, forms in self.forms.items()
        }

    def without(self, names: Sequence[str]) -> "Pattern":
        return Pattern({name: None if name in names else forms for name, forms in self.forms.items()})

    def with_lists_of(self, count: int, ragged: bool = False) -> "Pattern":
        """Every tensor list has `count` tensors. Ragged ones differ in their last extent."""

        def member(form: Form, place: int) -> Form:
            if not ragged or not form:
                return form
            return (*form[:-1], form[-1]._replace(offset=form[-1].offset + 3 * place))

        lists = {name: forms[0] for name, forms in self.forms.items() if isinstance(forms, list) and forms}
        grown = {name: [member(form, i) for i in range(count)] for name, form in lists.items()}
        return Pattern(self.forms | grown)

    def broken(self) -> "Pattern | None":
        """The same ranks with extents that no longer agree, which a careful operator rejects."""
        first, *others = [name for name, forms in self.forms.items() if forms is not None] or [""]
        changed = {
            name: mapped(lambda form: tuple(d._replace(offset=d.offset + 2) for d in form), self.forms[name])
            for name in others
        }
        result = Pattern(self.forms | changed)
        return result if first and result != self else None


def guesses(inputs: Sequence[Input], rank: int, thorough: bool) -> Iterator[Pattern]:
    """The usual ways in which other inputs follow a first one of this rank, the likeliest first."""
    whole = tuple(Dim(axis) for axis in range(rank))
    one, own = fixed(1), Dim(rank)
    related = [whole, whole[-1:], whole[:-1], whole[:1], whole[1:2], (one,), ()]
    if rank > 1:
        related += [(*whole[:-1], one), (*[one] * (rank - 1), whole[-1]), whole[1:]]
    related += [(own,), (*whole[:-1], own), (*whole[-1:], own), (own, *whole[-1:]), (own, *whole[1:])]
    if any(item.value for item in inputs):
        related += [(fixed(length),) for length in (rank, 2, 2 * rank, 4)]
    if all(item.value for item in inputs[1:]):  # what a tiling reads is most often a few numbers
        related.sort(key=lambda form: any(dim.factor for dim in form))
    related = list(dict.fromkeys(related))
    others = max(0, len(inputs) - 1)
    pairs = itertools.product(related, repeat=2) if thorough else ((whole, form) for form in related)
    choices = dict.fromkeys(
        (*[early] * split, *[late] * (others - split))
        for early, late in pairs
        for split in range(others or 1)
    )
    for choice in choices:
        forms = zip(inputs, (whole, *choice), strict=False)
        yield Pattern({item.name: [form] * 2 if item.many else form for item, form in forms})


def readings(shapes: Mapping[str, Any], constant: Sequence[str]) -> list[tuple[Pattern, Extents]]:
    """The patterns that an example may be an instance of, with its extents in each. The freest is first.

    The inputs in `constant` keep their shapes, unless another input has the same.
    """
    free = {name: value for name, value in shapes.items() if name not in constant}
    free = {name: value for name, value in shapes.items() if value in free.values()}
    kept = {name: mapped(lambda shape: tuple(map(fixed, shape)), value) for name, value in shapes.items()}
    found: list[tuple[Pattern, Extents]] = []
    for pattern, extents in (_by_value(free, tied=False), _by_value(free, tied=True), _by_place(free)):
        if (reading := (Pattern(kept | pattern.forms), extents)) not in found:
            found.append(reading)
    return found


def _by_value(shapes: Mapping[str, Any], tied: bool) -> tuple[Pattern, Extents]:
    """Equal extents of different inputs are one axis; with `tied`, those of one input too."""
    every = [shape for value in shapes.values() for shape in each(value)]
    axes: dict[tuple[int, int], int] = {}

    def form(shape: Sequence[int]) -> Form:
        dims = []
        for place, extent in enumerate(shape):
            key = (extent, 0 if tied else list(shape[place + 1 :]).count(extent))
            broadcast = extent == 1 and (tuple(shape) != tuple(every[0]) or tied)
            dims.append(fixed(1) if broadcast else Dim(axes.setdefault(key, len(axes))))
        return tuple(dims)

    return Pattern({name: mapped(form, value) for name, value in shapes.items()}), tuple(e for e, _ in axes)


def _by_place(shapes: Mapping[str, Any]) -> tuple[Pattern, Extents]:
    """The extents at one place, counted from the end, keep their ratios."""
    every = [shape for value in shapes.values() for shape in each(value)]
    rank = max(map(len, every), default=0)
    units = tuple(
        math.gcd(*(shape[place] for shape in every if len(shape) >= -place and shape[place] > 1)) or 1
        for place in range(-rank, 0)
    )

    def form(shape: Sequence[int]) -> Form:
        return tuple(
            Dim(axis, extent // units[axis]) if extent >= units[axis] else fixed(extent)
            for axis, extent in enumerate(shape, rank - len(shape))
        )

    return Pattern({name: mapped(form, value) for name, value in shapes.items()}), units


def trial_extents(axes: int) -> list[Extents]:
    """Lengths to try until the operator takes one: odd ones, aligned ones, equal ones and short last axes."""
    odd = (*(3, 2, 4, 2, 3, 2, 2, 2, 2)[: max(0, axes - 1)], 5)[-axes:] if axes else ()
    if not axes:
        return [()]
    tries = [odd, *((*odd[:-1], last) for last in (64, 1024, 4, 3, 2, 1, 3 * 5 * 4096))]
    tries += [(length,) * axes for length in (2, 1, 16, 32, 128) if length**axes <= 1 << 20]
    return list(dict.fromkeys([*tries, (*odd[:-2], 64, 256)[-axes:]]))
