"""Checks the loads and stores of a vector function that has run, and finds the bytes of UB that mattered to it.

A load counts only for the bytes on which something stored depends. So a tail's load past its data is silent.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np

from npusim.ascendc.regbase.engine.accesses import SCALAR_LOAD, Access, Store
from npusim.ascendc.regbase.engine.lanes import WIDTH
from npusim.ascendc.regbase.engine.races import Problem, Touch, races_among
from npusim.ascendc.regbase.engine.state import State
from npusim.ascendc.regbase.engine.trace import Batch, Trace
from npusim.machine.memory.buffers import Buffer


@dataclass
class Audit:
    #: For each buffer, which of its bytes were read to some effect, and which were written.
    reads: dict[Buffer, np.ndarray] = field(default_factory=dict)
    writes: dict[Buffer, np.ndarray] = field(default_factory=dict)
    problems: list[Problem] = field(default_factory=list)
    #: Whether all this holds for every run of the trace: no mask or index of an access depends on data.
    fixed: bool = True
    #: Whether an unwritten register or a byte from outside a buffer may reach UB.
    tainted: bool = False
    #: Whether a store left its buffer.
    escaped: bool = False


def audit(trace: Trace, batches: Sequence[Batch], state: State) -> Audit:
    result, touches = Audit(), []
    needed = np.zeros((len(trace.fixed), WIDTH), bool)
    for batch in reversed(batches):
        if isinstance(access := batch.operation, Access):
            touches.append(_audit_access(access, batch, state, needed, result))
        elif not batch.is_fixed:
            batch.operation.require(batch, state, needed)
    undefined = [row for constant, row in trace.constants.items() if constant.origin]
    result.tainted |= bool(needed[undefined].any()) or result.escaped
    result.problems += races_among(trace, touches, state.data.size)
    return result


def _audit_access(access: Access, batch: Batch, state: State, needed: np.ndarray, result: Audit) -> Touch:
    places, moved = access.reach(batch, state)
    inside, buffer = access.inside(batch, places), batch.buffer
    result.fixed &= access.is_fixed(batch)
    result.problems += _problems(access, batch, state, places, moved, inside)
    touched = (result.writes if access.stores else result.reads).setdefault(
        buffer, np.zeros(buffer.size, bool)
    )
    if isinstance(access, Store):
        used, wanted = moved, inside
        stored = used.reshape(len(used), -1, WIDTH)
        for row, rows in enumerate(access.register_rows(batch)):
            batch.mark(needed, rows, stored[:, row])
        for guessed in access.guessed(batch, state):
            touched[guessed.start - buffer.address : guessed.stop - buffer.address] = True
        result.escaped |= bool((used & ~inside).any())
    else:
        wanted = moved if access.kind == SCALAR_LOAD else access.joined(batch, needed)
        used = moved & wanted
        result.tainted |= bool((used & ~inside).any())
    access.require_controls(batch, needed, wanted, moved)
    used = used & inside
    touched[places[used] - buffer.address] = True
    return Touch(places[used], np.repeat(batch.numbers, used.sum(axis=1)), access.stores)


def _problems(
    access: Access, batch: Batch, state: State, places: np.ndarray, moved: np.ndarray, inside: np.ndarray
) -> Iterator[Problem]:
    if not access.alignment:
        return
    buffer, name = batch.buffer, access.name

    def at_each_site(kind: str, wrong: np.ndarray) -> Iterator[tuple[int, Problem]]:
        firsts = {batch.steps[i].site: int(i) for i in np.flatnonzero(wrong)[::-1]}
        return ((i, Problem(batch.numbers[i], kind, "", site)) for site, i in firsts.items())

    def covered(i: int) -> str:
        first, last = (int(end(places[i][moved[i]])) - buffer.address for end in (np.min, np.max))
        return f"{name} covers bytes {first} to {last} of {buffer.label}, which has {buffer.size} B"

    for i, problem in at_each_site("misaligned", batch.addresses % access.alignment):
        address = int(batch.addresses[i])
        yield problem._replace(
            message=f"{name} starts at byte {address - buffer.address} of {buffer.label} (UB address {address}), "
            f"{address % access.alignment} B past a {access.alignment} B boundary\n"
            f"move the pointer by multiples of {access.alignment} B, "
            f"or use {'StoreUnAlign' if access.stores else 'LoadUnAlign'}"
        )
    if state.dry and not access.is_fixed(batch):
        message = f"where {name} goes depends on values, and a dry run has none: that was not checked"
        yield from (
            problem._replace(message=message) for _, problem in at_each_site("unchecked", ~moved[:, 0])
        )
    outside = moved & ~inside
    if not outside.any():
        return
    leaves = (moved & ((places < 0) | (places >= state.data.size))).any(axis=1)
    for i, problem in at_each_site("out-of-bounds", leaves):
        yield problem._replace(
            message=f"{covered(i)}\nit leaves UB ({state.data.size} B), where the device faults"
        )
    if access.stores:
        advice = "check the mask, the pointer's steps and the size given to InitBuffer"
        for i, problem in at_each_site("out-of-bounds", outside.any(axis=1) & ~leaves):
            yield problem._replace(message=f"{covered(i)}\n{advice}")
    elif not access.indexing:
        advice = "a load has no mask, so even one under an empty mask must start in its buffer: check the loop's count"
        for i, problem in at_each_site("suspicious", ~inside[:, 0] & ~leaves):
            yield problem._replace(message=f"{covered(i)}\n{advice}")
