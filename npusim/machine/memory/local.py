"""The unified buffer: real bytes, the named buffers placed in them, and operands within those."""

from __future__ import annotations

import copy
from typing import TYPE_CHECKING, Any

import numpy as np

from npusim.findings.sites import Site
from npusim.machine.memory.operand import Operand, Origin
from npusim.machine.memory.ranges import Span, burst_span, span_of
from npusim.machine.ordering.history import History
from npusim.numerics.dtypes import U8, UNSIGNED

if TYPE_CHECKING:
    from npusim.machine.core import Core

BLOCK = 32

# The states of a buffer. One that belongs to no queue is always PLAIN.
PLAIN, FREE, OCCUPIED, ENQUEUED, DEQUEUED = "plain", "free", "occupied", "enqueued", "dequeued"

_KNOWN_SPANS = 1024
_ORIGINS = 255


class Buffer:
    """A named stretch of UB. `kind` is "queue", "tbuf", "placed" (by hand) or "stack" (what is left over)."""

    __slots__ = (
        *("address", "changed_at", "channel", "end", "event_id", "history", "index", "kind"),
        *("name", "owner", "position", "site", "state", "tensors", "token"),
    )

    def __init__(self, name: str, kind: str, address: int, size: int, history: History, site: Site) -> None:
        self.name = name
        self.kind = kind
        self.address = address
        self.end = address + size
        self.history = history
        self.site = site
        self.state = PLAIN
        #: Its number within its queue; None when the name alone tells it.
        self.index: int | None = None
        self.position: Any = None
        #: The queue that owns it; the flag in flight, with its channel and the bit of its event id; the last call.
        self.owner: Any = None
        self.token: Any = None
        self.channel: Any = None
        self.event_id = 0
        self.changed_at = site
        #: The tensors handed out: the whole buffer by dtype, and parts by (dtype, size, offset).
        self.tensors: dict[Any, Any] = {}

    @property
    def size(self) -> int:
        return self.end - self.address

    @property
    def label(self) -> str:
        return f"'{self.name}'" if self.index is None else f"'{self.name}' (buffer {self.index})"


class UnifiedBuffer:
    """One core's UB. Three planes lie byte for byte side by side: the data (None in a dry run),
    which of their bits are undefined, and an index into `origins` (0: never written)."""

    def __init__(self, size: int, dry: bool, in_order: tuple[int, ...]) -> None:
        self.size = size
        self._in_order = in_order
        self.data = None if dry else _aligned(size)
        self.undefined = np.empty(size, U8)
        self.origin_index = np.zeros(size, U8)
        self.origins: list[Origin] = []
        self.buffers: list[Buffer] = []
        #: Spans that are known to be wholly defined.
        self.defined_spans: set[Span] = set()
        #: Rises whenever one of those is dropped, so that an instruction that relied on it looks again.
        self.version = 0
        self._histories: dict[tuple[int, int], History] = {}

    def reset(self, poison: int) -> None:
        """Make it as a kernel finds it."""
        if self.data is not None:
            self.data.fill(poison)
        self.undefined.fill(0xFF)
        if self.origins:
            self.origin_index.fill(0)
        self.origins = []
        self.buffers = []
        self.defined_spans.clear()
        self.version += 1
        for history in self._histories.values():
            for track in history.tracks.values():
                track.clear()

    def place(self, name: str, kind: str, address: int, size: int, site: Site) -> Buffer:
        """Name a stretch of UB. Buffers that share bytes share what is known about their accesses."""
        end = address + size
        history = self._histories.get((address, end))
        if history is None:
            history = History(self._in_order)
            for (start, stop), other in self._histories.items():
                if start < end and address < stop:
                    history.alias(other)
            self._histories[address, end] = history
        buffer = Buffer(name, kind, address, size, history, site)
        self.buffers.append(buffer)
        return buffer

    def place_again(self, buffer: Buffer, site: Site) -> Buffer:
        """Place a buffer from before the last `reset` where it was."""
        buffer.site = buffer.changed_at = site
        buffer.state, buffer.owner, buffer.token = PLAIN, None, None
        self.buffers.append(buffer)
        return buffer

    def buffer_at(self, address: int) -> Buffer | None:
        """The latest buffer placed over `address`."""
        return next((b for b in reversed(self.buffers) if b.address <= address < b.end), None)

    def note_defined(self, span: Span) -> None:
        if len(self.defined_spans) > _KNOWN_SPANS:
            self.defined_spans.clear()
            self.version += 1
        self.defined_spans.add(span)

    def note_undefined(self, span: Span, origin: Origin) -> int:
        """Forget what was known of the bytes around `span`, and give `origin` an index."""
        start, end = span[0], span[-1]
        if lost := [known for known in self.defined_spans if start < known[-1] and known[0] < end]:
            self.defined_spans.difference_update(lost)
            self.version += 1
        if origin not in self.origins:
            if len(self.origins) < _ORIGINS - 1:
                self.origins.append(origin)
            else:
                self.origins[_ORIGINS - 1 :] = [Origin("one of many places that read undefined bytes")]
                return _ORIGINS
        return self.origins.index(origin) + 1


def _aligned(size: int) -> np.ndarray:
    """Bytes that start on one of the host's cache lines, where NumPy's vector loops run fastest."""
    spare = np.empty(size + 64, U8)
    start = -spare.ctypes.data % 64
    return spare[start : start + size]


class UbOperand(Operand):
    """Elements of one buffer. Creating one checks its alignment and bounds; `what` names it in a finding.

    It is `count` elements in a row; or `count` rows of `row` elements, `pitch` bytes apart; or the elements
    at `offsets` (counted in elements from `address`).
    """

    __slots__ = ("offsets", "pitch", "strides", "ub")

    holder: Buffer

    def __init__(
        self,
        core: Core,
        what: str,
        buffer: Buffer,
        address: int,
        dtype: np.dtype,
        count: int = 0,
        *,
        row: int = 0,
        pitch: int = 0,
        offsets: np.ndarray | None = None,
        strides: tuple[int, int] = (1, 8),
        align: int = BLOCK,
    ) -> None:
        self.ub = core.ub
        self.holder = buffer
        self.history = buffer.history
        self.address = address
        self.dtype = dtype
        self.offsets = offsets
        self.pitch = pitch
        #: The block stride and the repeat stride, from which bank conflicts follow.
        self.strides = strides
        size = dtype.itemsize
        if offsets is not None:
            self.shape, self.span = offsets.shape, span_of(self.addresses(), size)
        elif row:
            self.shape, self.span = (count, row), burst_span(address, count, row * size, pitch)
        else:
            self.shape, self.span = (count,), (address, address + count * size)
        if address % align:
            self._misaligned(core, what, align)
        if self.span[0] < buffer.address or self.span[-1] > buffer.end or self.span[-1] > self.ub.size:
            self._out_of_bounds(core, what)
        data = self.ub.data
        self.view = None if data is None or offsets is not None else self._window(data, dtype)

    def subset(self, chosen: np.ndarray) -> UbOperand:
        """Some of the elements of a flat operand."""
        part = copy.copy(self)
        part.offsets = ((self.addresses() - self.address) // self.dtype.itemsize)[chosen]
        part.shape, part.span, part.view = (
            part.offsets.shape,
            span_of(part.addresses(), self.dtype.itemsize),
            None,
        )
        return part

    def addresses(self) -> np.ndarray:
        size = self.dtype.itemsize
        if self.offsets is not None:
            return self.address + self.offsets * size
        within = self.address + np.arange(self.shape[-1]) * size
        return within if len(self.shape) == 1 else within + np.arange(self.shape[0])[:, None] * self.pitch

    def load(self) -> np.ndarray:
        assert self.ub.data is not None
        return self._read(self.ub.data, self.dtype) if self.view is None else self.view

    def store(self, values: np.ndarray) -> None:
        assert self.ub.data is not None
        self._write(self.ub.data, self.dtype, values)

    def is_defined(self) -> bool:
        span = self.span
        if span not in self.ub.defined_spans:
            if np.count_nonzero(self.ub.undefined[span[0] : span[1]] if len(span) == 2 else self.taint()):
                return False
            self.ub.note_defined(span)
        return True

    def define(self) -> None:
        span = self.span
        if span not in self.ub.defined_spans:
            if len(span) == 2:
                self.ub.undefined[span[0] : span[1]] = 0
            else:
                self._write(self.ub.undefined, UNSIGNED[self.dtype.itemsize], 0)
            self.ub.note_defined(span)

    def undefine(self, origin: Origin) -> None:
        if len(self.span) == 2:
            start, end = self.span
            self.ub.undefined[start:end] = 0xFF
            self.ub.origin_index[start:end] = self.ub.note_undefined(self.span, origin)
        else:
            super().undefine(origin)

    def taint(self) -> np.ndarray:
        return self._read(self.ub.undefined, UNSIGNED[self.dtype.itemsize])

    def set_taint(self, bits: np.ndarray, origin: Origin) -> None:
        if not np.count_nonzero(bits):
            self.define()
            return
        in_every_byte = self.ub.note_undefined(self.span, origin) * (256**self.dtype.itemsize // 255)
        self._write(self.ub.undefined, bits.dtype, bits)
        self._write(self.ub.origin_index, bits.dtype, in_every_byte)

    def origin(self, reader: str, site: Site) -> Origin:
        return self._origin_of(self.taint(), reader, site)

    def causes(self, reader: str, site: Site) -> list[tuple[Origin, np.ndarray]]:
        bits = self.taint()
        indices = self._read(self.ub.origin_index, bits.dtype)
        found = indices[bits != 0]
        mixed = found.min() != found.max()
        parts = [np.where(indices == index, bits, 0) for index in np.unique(found)] if mixed else [bits]
        return [(self._origin_of(part, reader, site), part) for part in parts]

    def blame(self, bits: np.ndarray, origin: Origin) -> None:
        in_every_byte = self.ub.note_undefined(self.span, origin) * (256**self.dtype.itemsize // 255)
        indices = self._read(self.ub.origin_index, bits.dtype)
        self._write(self.ub.origin_index, bits.dtype, np.where(bits, bits.dtype.type(in_every_byte), indices))

    def _origin_of(self, bits: np.ndarray, reader: str, site: Site) -> Origin:
        element = int(self.addresses().flat[np.flatnonzero(bits)[0]])
        first = element + int(np.flatnonzero(self.ub.undefined[element : element + self.dtype.itemsize])[0])
        if index := int(self.ub.origin_index[first]):
            return self.ub.origins[index - 1]
        offset = first - self.holder.address
        return Origin(
            f"UB that {reader} read but nothing had written: {self.holder.label} from byte {offset}", site
        )

    def describe(self, start: int, end: int) -> str:
        base = self.holder.address
        return f"bytes {start - base} to {end - base - 1} of {self.holder.label}"

    def _window(self, plane: np.ndarray, dtype: np.dtype) -> np.ndarray:
        strides = (self.pitch, dtype.itemsize) if len(self.shape) == 2 else None
        return np.ndarray(self.shape, dtype, plane, self.address, strides)

    def _elements(self, plane: np.ndarray, dtype: np.dtype) -> tuple[np.ndarray, np.ndarray]:
        """The plane as elements from the operand's lowest byte on, and the operand's indices into that."""
        assert self.offsets is not None
        low, size = self.span[0], dtype.itemsize
        elements = np.ndarray((self.span[-1] - low) // size, dtype, plane, low)
        return elements, self.offsets + (self.address - low) // size

    def _read(self, plane: np.ndarray, dtype: np.dtype) -> np.ndarray:
        if self.offsets is None:
            return self._window(plane, dtype)
        elements, index = self._elements(plane, dtype)
        return elements[index]

    def _write(self, plane: np.ndarray, dtype: np.dtype, values: Any) -> None:
        if self.offsets is None:
            self._window(plane, dtype)[...] = values
        else:
            elements, index = self._elements(plane, dtype)
            elements[index] = values

    def _misaligned(self, core: Core, what: str, align: int) -> None:
        offset = self.address - self.holder.address
        core.report(
            "misaligned",
            f"{what} starts at byte {offset} of {self.holder.label} (UB address {self.address}), "
            f"{self.address % align} B past a {align} B boundary\n"
            f"start on a multiple of {align} B; only GetValue and SetValue may be unaligned",
        )

    def _out_of_bounds(self, core: Core, what: str) -> None:
        buffer, start, end = self.holder, self.span[0], self.span[-1]
        message = f"{what} covers {self.describe(start, end)}, which has {buffer.size} B"
        if start < 0 or end > self.ub.size:
            core.fail("out-of-bounds", f"{message}\nit leaves UB ({self.ub.size} B), where the device faults")
        neighbour = self.ub.buffer_at(start if start < buffer.address else max(start, buffer.end))
        excess = (
            f"{buffer.address - start} B before its start"
            if start < buffer.address
            else f"{end - buffer.end} B past its end"
        )
        core.report(
            "out-of-bounds",
            f"{message}\nit runs {excess}, into {neighbour.label if neighbour else 'unallocated UB'}\n"
            "check the offset, the count's unit (elements, bytes or blocks) and the size given to InitBuffer",
        )
