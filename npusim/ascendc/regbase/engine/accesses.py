"""Loads and stores: which byte of UB belongs to which byte of a register."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from npusim.ascendc.regbase.engine.lanes import BITS, WIDTH, Lanes
from npusim.ascendc.regbase.engine.state import ALL_BITS, FIRST_OWN, State, taint_from
from npusim.ascendc.regbase.engine.trace import Batch, Operation, any_entry
from npusim.machine.instruction import Cost
from npusim.numerics.dtypes import U8

#: The kinds of access that LocalMemBar orders.
VEC_LOAD, VEC_STORE, SCALAR_LOAD, SCALAR_STORE = KINDS = (
    "VEC_LOAD",
    "VEC_STORE",
    "SCALAR_LOAD",
    "SCALAR_STORE",
)


class Indexing(NamedTuple):
    """Each byte's address moves by `scale` times one lane of an index register."""

    lanes: Lanes
    lane_of_byte: np.ndarray
    scale: int


class Access(Operation):
    """`offsets` has, for each byte of the registers, its distance from the address; -1 leaves the byte out.

    `governors` has the bit of the mask that each byte obeys. The sources are what is stored, the indices, the mask.
    An `alignment` of 0 marks a load that the hardware makes on its own, and that is not checked.
    """

    moves = True
    kind: str

    def __init__(
        self,
        name: str,
        registers: Sequence[Lanes],
        offsets: np.ndarray,
        alignment: int,
        cost: Cost | None,
        *,
        governors: np.ndarray | None = None,
        indexing: Indexing | None = None,
        scalar: bool = False,
    ) -> None:
        self.stores = isinstance(self, Store)
        controls = ([indexing.lanes] if indexing else []) + ([] if governors is None else [BITS])
        sources, targets = ((*registers, *controls), ()) if self.stores else (controls, registers)
        super().__init__(name, sources, targets, cost)
        self.kind = KINDS[2 * scalar + self.stores]
        self.offsets, self.alignment, self.governors, self.indexing = offsets, alignment, governors, indexing
        self.masked = governors is not None
        self.controls = range(-len(controls), 0)
        #: The bytes from the address to the last one touched, without indices.
        self.extent = int(offsets.max()) + 1
        self.in_order = np.array_equal(offsets, np.arange(WIDTH))

    def is_fixed(self, batch: Batch) -> bool:
        """Whether it touches the same bytes in every run."""
        return all(batch.fixed[control] for control in self.controls)

    def reach(self, batch: Batch, state: State) -> tuple[np.ndarray, np.ndarray]:
        """For each step and each byte of the registers: its address in UB, and whether it is moved."""
        places = batch.addresses[:, None] + self.offsets
        moved = np.broadcast_to(self.offsets >= 0, places.shape)
        if state.dry and not self.is_fixed(batch):
            return places, np.zeros_like(moved)
        if self.governors is not None:
            moved = moved & (state.values[batch.sources[-1][0]] != 0).take(self.governors, 1)
        if self.indexing:
            indices = batch.read(state.values, self.controls[0])[:, :, 0].astype(np.int64)
            places += (indices * self.indexing.scale).take(self.indexing.lane_of_byte, 1)
        return places, moved

    def inside(self, batch: Batch, places: np.ndarray) -> np.ndarray:
        return (places >= batch.buffer.address) & (places < batch.buffer.end)

    def register_rows(self, batch: Batch) -> list:
        """The rows that are loaded or stored."""
        operands = batch.sources[: len(self.sources) - len(self.controls)] if self.stores else batch.targets
        return [rows for operand in operands for rows in operand]

    def joined(self, batch: Batch, plane: np.ndarray) -> np.ndarray:
        """Those rows, end to end."""
        parts = [plane[rows] for rows in self.register_rows(batch)]
        return parts[0] if len(parts) == 1 else np.concatenate(parts, axis=1)

    def require_controls(
        self, batch: Batch, needed: np.ndarray, wanted: np.ndarray, moved: np.ndarray
    ) -> None:
        """The mask bits of the `wanted` bytes are needed, and the indices of all that are moved."""
        if self.governors is not None:
            self._require_lanes(batch, needed, -1, self.governors, wanted & (self.offsets >= 0))
        if self.indexing:
            self._require_lanes(batch, needed, self.controls[0], self.indexing.lane_of_byte, moved)

    def _require_lanes(
        self, batch: Batch, needed: np.ndarray, source: int, lane_of_byte: np.ndarray, wanted: np.ndarray
    ) -> None:
        if not batch.fixed[source]:
            lanes = np.zeros((len(wanted), self.sources[source].count, 1), bool)
            steps, entries = np.nonzero(wanted)
            lanes[steps, lane_of_byte[entries]] = True
            batch.require(needed, source, lanes)

    def control_taint(self, batch: Batch, state: State, moved: np.ndarray) -> np.ndarray:
        """For each byte, the taint of its mask bit. An undefined index is a use, and is noted."""
        if self.indexing:
            lanes = any_entry(batch.read(state.taint, self.controls[0]))[:, :, 0]
            worst = (lanes.take(self.indexing.lane_of_byte, 1) * moved).max(axis=1)
            for i in np.flatnonzero(worst).tolist():
                state.undefined_uses.append((batch.numbers[i], batch.steps[i].site, int(worst[i])))
        if self.governors is None:
            return np.zeros(moved.shape, state.taint.dtype)
        return state.taint[batch.sources[-1][0]].take(self.governors, 1) * (self.offsets >= 0)


def _windows(data: np.ndarray, extent: int) -> np.ndarray:
    """Row i is the `extent` bytes from address i on."""
    return np.ndarray((data.size - extent + 1, extent), U8, data, 0, (1, 1))


class Load(Access):
    """Bytes outside the pointer's buffer load as undefined."""

    def _fill(self, batch: Batch, plane: np.ndarray, loaded: np.ndarray) -> None:
        for row, rows in enumerate(self.register_rows(batch)):
            plane[rows] = loaded[:, row * WIDTH : (row + 1) * WIDTH]

    def move(self, batch: Batch, state: State, plane: np.ndarray, ub_plane: np.ndarray) -> None:
        places, moved = self.reach(batch, state)
        loaded = ub_plane.take(places, mode="clip") * moved
        loaded[moved & ~self.inside(batch, places)] = state.poison if plane is state.values else 0
        self._fill(batch, plane, loaded)

    def compute(self, batch: Batch, state: State) -> None:
        outside = batch.once(self._outside, state) if state.fast and not self.controls else None
        if outside is None:
            return self.move(batch, state, state.values, state.data)
        loaded = _windows(state.data, self.extent)[batch.addresses]
        if not self.in_order:
            loaded = loaded.take(self.offsets, 1)
            loaded *= self.offsets >= 0
        if outside[0].size:
            loaded[outside] = state.poison
        self._fill(batch, state.values, loaded)

    def _outside(self, batch: Batch, state: State) -> tuple[np.ndarray, ...] | None:
        """The bytes that lie outside the buffer. None if some lie outside UB."""
        if batch.addresses.min() < 0 or batch.addresses.max() + self.extent > state.data.size:
            return None
        places, moved = self.reach(batch, state)
        return np.nonzero(moved & ~self.inside(batch, places))

    def spread(self, batch: Batch, state: State) -> None:
        places, moved = self.reach(batch, state)
        taint = state.ub_taint.take(places, mode="clip") * moved
        rows = batch.first_results[:, None]
        taint = np.where((taint != 0) & (taint <= ALL_BITS), taint | taint_from(rows), taint)
        taint = np.where(moved & ~self.inside(batch, places), taint_from(rows, True) | ALL_BITS, taint)
        self._fill(batch, state.taint, np.maximum(taint, self.control_taint(batch, state, moved)))


class Store(Access):
    def move(self, batch: Batch, state: State, plane: np.ndarray, ub_plane: np.ndarray) -> None:
        places, moved = self.reach(batch, state)
        moved = moved & (places >= 0) & (places < ub_plane.size)
        ub_plane[places[moved]] = self.joined(batch, plane)[moved]

    def compute(self, batch: Batch, state: State) -> None:
        route = batch.once(self._route, state) if state.fast and self.is_fixed(batch) else None
        if route is None:
            return self.move(batch, state, state.values, state.data)
        order, whole, addresses, rest, places = route
        data = self.joined(batch, state.values)
        if places.size:
            state.data[places] = data[rest]
        if addresses.size:
            data = data[whole]
            _windows(state.data, self.extent)[addresses] = data if self.in_order else data.take(order, 1)

    def _route(self, batch: Batch, state: State) -> tuple | None:
        """The steps that fill their whole extent, and the bytes of the others. None if one leaves UB."""
        places, moved = self.reach(batch, state)
        if (moved & ((places < 0) | (places >= state.data.size))).any():
            return None
        order = np.argsort(self.offsets)[-self.extent :]
        whole = (moved.sum(axis=1) == self.extent) & (self.indexing is None)
        rest = np.nonzero(moved & ~whole[:, None])
        count = int(whole.sum())
        return (
            order,
            slice(count) if whole[:count].all() else whole,
            batch.addresses[whole],
            rest,
            places[rest],
        )

    def guessed(self, batch: Batch, state: State) -> list[slice]:
        """In a dry run, the bytes that a store with an unknown mask or unknown indices is taken to define."""
        if not state.dry or self.is_fixed(batch):
            return []
        start, end = batch.buffer.address, batch.buffer.end
        places = (step.place for step in batch.steps if step.place)
        return [slice(max(place.low, start), max(min(place.high, end), start)) for place in places]

    def spread(self, batch: Batch, state: State) -> None:
        places, moved = self.reach(batch, state)
        control = self.control_taint(batch, state, moved)
        taint = np.maximum(self.joined(batch, state.taint) * moved, control)
        touched = (moved & (places >= 0) & (places < state.data.size)) | (control != 0) & self.inside(
            batch, places
        )
        for guessed in self.guessed(batch, state):
            state.ub_taint[guessed] = 0
        state.ub_taint[places[touched]] = taint[touched]


def own_row(taint: int) -> tuple[int, bool] | None:
    """The reverse of `taint_from`. None if the taint came with UB's own origin."""
    row, outside = divmod((taint >> 8) - FIRST_OWN, 2)
    return None if row < 0 else (row, bool(outside))
