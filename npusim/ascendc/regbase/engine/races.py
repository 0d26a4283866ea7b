"""Races within one vector function, where loads and stores overtake each other.

An access happens before a later one if that one's data depends on it, if both use one register, if a matching
LocalMemBar lies between them, or through any chain of these.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from npusim.ascendc.regbase.engine.accesses import KINDS, SCALAR_LOAD, SCALAR_STORE, Access
from npusim.ascendc.regbase.engine.operations import Barrier
from npusim.ascendc.regbase.engine.trace import Step, Trace
from npusim.findings.sites import Site, show


class Problem(NamedTuple):
    """A finding, with the number of its step."""

    number: int
    kind: str
    message: str
    site: Site
    other: Site | None = None


class Touch(NamedTuple):
    """Bytes of UB, each with the number of the step that loads or stores it."""

    places: np.ndarray
    numbers: np.ndarray
    stores: bool


def races_among(trace: Trace, touches: Sequence[Touch], ub_size: int) -> Iterator[Problem]:
    """The first race between each two lines."""
    conflicts = _conflicts(touches, ub_size)
    if not conflicts:
        return
    bits = {number: 1 << i for i, number in enumerate({e for pairs in conflicts.values() for e, _ in pairs})}
    last_uses = {row: number for number, step in enumerate(trace.steps) for row in step.operands}
    # Sets of those accesses: the ones that are over before a row is known, before an access of each kind starts,
    # once all accesses so far of a kind are over, and once the latest access with a register is.
    before_row: dict[int, int] = {}
    before_kind, with_kind = dict.fromkeys(KINDS, 0), dict.fromkeys(KINDS, 0)
    with_register: defaultdict[int, int] = defaultdict(int)
    reported = set()
    for number, step in enumerate(trace.steps):
        operation, over = step.operation, 0
        for row in step.operands:
            over |= before_row.get(row, 0)
        for row in step.operands:
            if last_uses[row] == number:
                before_row.pop(row, None)
        if isinstance(operation, Barrier):
            for later in operation.later:
                for kind in operation.earlier:
                    before_kind[later] |= with_kind[kind]
        elif isinstance(operation, Access) and step.place:
            over |= (
                before_kind[operation.kind] | with_kind[SCALAR_LOAD]
            )  # the kernel waits for a scalar's value
            if operation.kind in (SCALAR_LOAD, SCALAR_STORE):
                over |= with_kind[SCALAR_STORE]
            for register in step.place.registers:
                over |= with_register[register]
            for earlier, place in conflicts.get(number, ()):
                if (
                    not over & bits[earlier]
                    and (sites := (step.site, trace.steps[earlier].site)) not in reported
                ):
                    reported.add(sites)
                    yield _race(number, step, trace.steps[earlier], place)
            over |= bits.get(number, 0)
            with_kind[operation.kind] |= over
            with_register.update(dict.fromkeys(step.place.registers, over))
        for row in range(step.result, step.result + operation.result_rows) if over else ():
            if row in last_uses:
                before_row[row] = over


def _conflicts(touches: Sequence[Touch], ub_size: int) -> dict[int, list[tuple[int, int]]]:
    """For each step, the earlier ones that must be over first, each with a byte that the two share."""
    stored = [touch.places for touch in touches if touch.stores]
    if not stored:
        return {}
    written = np.zeros(ub_size, bool)
    for places in stored:
        written[places] = True
    shared = [(touch, written[touch.places]) for touch in touches]
    if sum(np.count_nonzero(chosen) for _, chosen in shared) == np.count_nonzero(written):
        return {}
    # By byte, then in program order. An access must follow the store before it, and a load precede the next one.
    keys = np.sort(
        np.concatenate([(t.places << 32 | t.numbers << 1 | t.stores)[chosen] for t, chosen in shared])
    )
    places, numbers, stores, at = keys >> 32, keys >> 1 & 0x7FFF_FFFF, keys & 1 == 1, np.arange(len(keys))
    previous = np.maximum.accumulate(np.where(stores, at, -1))[:-1]
    following = np.minimum.accumulate(np.where(stores, at, -1 + len(keys))[::-1])[::-1]
    first, second = np.concatenate([previous, at[~stores]]), np.concatenate([at[1:], following[~stores]])
    real = (first >= 0) & (places[first] == places[second]) & (numbers[first] != numbers[second])
    real &= stores[first] | stores[second]
    first, second = first[real], second[real]
    pairs, where = np.unique(numbers[second] << 32 | numbers[first], return_index=True)
    conflicts = defaultdict(list)
    for pair, place in zip(pairs.tolist(), places[first[where]].tolist(), strict=True):
        conflicts[pair >> 32].append((pair & 0xFFFF_FFFF, place))
    return conflicts


def _race(number: int, step: Step, earlier: Step, place: int) -> Problem:
    now, then = step.operation, earlier.operation
    assert isinstance(now, Access) and isinstance(then, Access) and step.place
    does, did = ("write" if access.stores else "read" for access in (now, then))
    buffer = step.place.buffer
    message = (
        f"{does} after {did} with no LocalMemBar: {now.name} {does}s byte {place - buffer.address} of {buffer.label}\n"
        f"{then.name} ({show(earlier.site)}) may still be {did.removesuffix('e')}ing it: "
        "within a vector function, loads and stores overtake each other\n"
        f"put LocalMemBar(MemType.{then.kind}, MemType.{now.kind}) between them"
    )
    return Problem(number, "race", message, step.site, earlier.site)
