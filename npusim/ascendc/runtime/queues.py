"""TQue, TQueBind and TBuf. A queue's calls are flags between the pipe that fills a buffer and the one that uses it."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterator
from itertools import cycle, islice
from typing import Any, NamedTuple

import numpy as np

from npusim.ascendc.decode.arguments import as_int, within
from npusim.ascendc.missing import Modelled, not_modelled
from npusim.ascendc.types.enums import TPosition
from npusim.ascendc.types.tensors import LocalTensor, bytes_of, local, ub_position
from npusim.findings.sites import Site, show
from npusim.machine.context import current_core
from npusim.machine.core import Core
from npusim.machine.memory.buffers import DEQUEUED, ENQUEUED, FREE, OCCUPIED, Buffer
from npusim.machine.memory.local import BLOCK
from npusim.machine.ordering.channels import Channel
from npusim.machine.ordering.pipes import MTE2, MTE3, V
from npusim.numerics.dtypes import as_dtype

#: (source position, target position) -> (the pipe that fills a buffer, the pipe that uses it).
_PIPES = {
    (TPosition.GM, TPosition.VECIN): (MTE2, V),
    (TPosition.VECOUT, TPosition.GM): (V, MTE3),
    (TPosition.VECIN, TPosition.VECOUT): (MTE2, MTE3),
    (TPosition.VECOUT, TPosition.VECIN): (MTE2, MTE3),
    (TPosition.VECCALC, TPosition.VECCALC): (V, V),
}
_NOT_HELD = frozenset({FREE, ENQUEUED})
_all_of = LocalTensor.all_of


def _pipes(source: TPosition, target: TPosition) -> tuple[int, int]:
    return _PIPES.get((source, target)) or not_modelled(f"a queue from {source.name} to {target.name}")


class Reset(NamedTuple):
    """Where a Reset took a holder's buffers away, and where InitBuffer then gave their slots to another."""

    site: Site
    reused_at: Site | None


class _Holder(Modelled):
    """What InitBuffer gives buffers to."""

    core: Core
    name: str
    buffers: list[Buffer]
    reset: Reset | None = None

    def _after_reset(self, call: str) -> None:
        assert self.reset
        site, reused_at = self.reset
        message = f"{call} on '{self.name}' after Reset ({show(site)})"
        if reused_at:
            self.core.report(
                "queue-misuse",
                f"{message}: it now points at the buffers of a later InitBuffer ({show(reused_at)})\n"
                "call InitBuffer on it again",
                other=site,
            )
        else:
            advice = "it works only until the next InitBuffer or library call: call InitBuffer on it again"
            self.core.report("suspicious", f"{message}, which gave its memory back\n{advice}", other=site)


class TQueBind(_Holder):
    """A queue from position `src` to position `dst`. `depth` tensors may be enqueued at once.

    `TQueBind(VECIN, VECOUT)` leads from a load straight to a store. `name` is for messages; by default
    it is the variable's. With depth 0 it works in place: AllocTensor and DeQue take a declared tensor.
    """

    def __init__(
        self, src: TPosition, dst: TPosition, depth: int = 1, *, mask: Any = 0, name: str = ""
    ) -> None:
        self.core = core = current_core()
        if mask:
            not_modelled("a queue with a mask or a TQueConfig")
        src, dst = TPosition(src), TPosition(dst)
        self.position = ub_position(core, dst if src == TPosition.GM else src)
        producer, consumer = _pipes(src, dst)
        self._filled, self._freed = core.channel(producer, consumer), core.channel(consumer, producer)
        self.depth = as_int(depth, "depth")
        if not self.depth:  # InitBuffer takes its event ids for good, so its calls take none
            self._filled = Channel(core.clocks, producer, consumer, 0)
            self._freed = Channel(core.clocks, consumer, producer, 0)
        self.name = name
        self.buffers: list[Buffer] = []
        self._in_turn: Iterator[Buffer] = iter(())
        self._enqueued: deque[tuple[Buffer, np.dtype]] = deque()

    def AllocTensor(self, dtype: Any = None, *, tensor: LocalTensor | None = None) -> LocalTensor:
        """The next free buffer, once the pipe that last used it is done with it."""
        if not self.depth:
            return self._alloc_in_place(dtype if tensor is None else tensor)
        buffer = next(self._in_turn, None)
        if buffer is None or buffer.state is not FREE:
            buffer = self._later_free_buffer()
        self.core.acquire(self._freed, buffer, OCCUPIED, "AllocTensor")
        return _all_of(buffer, dtype)

    def EnQue(self, tensor: Any, *routed: Any) -> bool:
        """Hand a filled tensor to the pipe that uses it. `EnQue(src, dst, tensor)` names other pipes."""
        channel = self._filled
        if routed:
            channel = self.core.channel(*_pipes(tensor, routed[0])) if len(routed) == 2 else channel
            tensor = routed[-1]
        buffer = (tensor if type(tensor) is LocalTensor else local(tensor, "EnQue's argument")).key[0]
        if buffer.owner is not self or buffer.state in _NOT_HELD:
            self._misuse("EnQue", buffer)
            return True
        if len(self._enqueued) >= self.depth:
            if not self.depth:
                self.core.release(self._filled, buffer, ENQUEUED, "EnQue")
                return True
            self.core.report(
                "queue-misuse",
                f"EnQue on '{self.name}', which is full: its depth is {self.depth}\nDeQue first, or give it more depth",
            )
        self._enqueued.append((buffer, tensor.key[1]))
        self.core.release(channel, buffer, ENQUEUED, "EnQue")
        return True

    def DeQue(self, *dtype: Any, tensor: LocalTensor | None = None) -> LocalTensor:
        """The oldest enqueued tensor, once it is filled. `DeQue(dtype)` and `DeQue(src, dst, dtype)` work too."""
        if not self._enqueued:
            if not self.depth:
                return self._deque_in_place(dtype[-1] if dtype else tensor)
            self.core.fail("queue-misuse", f"DeQue on '{self.name}', which is empty\nEnQue a tensor first")
        buffer, enqueued_as = self._enqueued.popleft()
        self.core.acquire(buffer.channel, buffer, DEQUEUED, "DeQue")
        wanted = dtype[-1] if dtype and not isinstance(dtype[-1], TPosition) else enqueued_as
        return _all_of(buffer, wanted)

    def FreeTensor(self, tensor: LocalTensor) -> None:
        """Give a buffer back, to be refilled once the pipe that uses it has finished."""
        buffer = (tensor if type(tensor) is LocalTensor else local(tensor, "FreeTensor's argument")).key[0]
        if buffer.owner is not self or buffer.state in _NOT_HELD:
            if buffer.owner is not self or buffer.state is FREE:
                self._misuse("FreeTensor", buffer)
                return
            message = f"FreeTensor on {buffer.label}, which is still enqueued ({show(buffer.changed_at)})"
            self.core.report("queue-misuse", f"{message}\nDeQue it first", other=buffer.changed_at)
            self._enqueued = deque(entry for entry in self._enqueued if entry[0] is not buffer)
            buffer.channel.used &= ~buffer.event_id
        self.core.release(self._freed, buffer, FREE, "FreeTensor")

    def FreeAllEvent(self) -> None:
        """Wait for every freed buffer, which returns the event ids that they hold."""
        if not self.depth:
            self.core.fail(
                "unsupported", f"FreeAllEvent on '{self.name}', whose depth is 0: it keeps its event ids"
            )
        self.wait_for_freed()

    def wait_for_freed(self) -> None:
        for buffer in self.buffers:
            if buffer.state is FREE:
                self.core.acquire(self._freed, buffer, None, "FreeAllEvent")

    def HasIdleBuffer(self) -> bool:
        """Whether AllocTensor would find a free buffer."""
        return any(buffer.state is FREE for buffer in self.buffers)

    def HasTensorInQue(self) -> bool:
        """Whether DeQue would find a tensor."""
        return bool(self._enqueued)

    def VacantInQue(self) -> bool:
        """Whether EnQue would find room."""
        return len(self._enqueued) < self.depth

    def GetTensorCountInQue(self) -> int:
        """The number of tensors that are enqueued."""
        return len(self._enqueued)

    def adopt(self, buffers: list[Buffer]) -> None:
        """Take the buffers that InitBuffer placed."""
        self.buffers, self._in_turn, self.reset = buffers, cycle(buffers), None
        self._enqueued.clear()
        for buffer in buffers:
            buffer.state, buffer.owner = FREE, self
            if not self.depth:
                self._keep_event_ids()

    def revoke(self, site: Site, reused_at: Site | None, usable: bool = False) -> None:
        """A Reset has taken the buffers away. Unless they stay `usable`, AllocTensor is now a finding."""
        self.reset = Reset(site, reused_at)
        if not usable:
            self._in_turn = iter(())

    def _keep_event_ids(self) -> None:
        for own in (self._filled, self._freed):
            channel = self.core.channel(own.source, own.target)
            taken = ~channel.used & (channel.used + 1)
            if channel.last_id and taken > channel.last_id:
                self.core.fail(
                    "deadlock",
                    f"'{self.name}' has depth 0, so each of its buffers keeps a {channel.name} event id, "
                    f"but all {self.core.soc.event_ids} are taken\nuse one larger buffer by offset",
                )
            channel.used |= taken if channel.last_id else 0

    def _in_place(self, call: str, tensor: Any) -> LocalTensor:
        if not isinstance(tensor, LocalTensor):
            message = f"'{self.name}' has depth 0, so its {call} takes a tensor"
            self.core.fail(
                "unsupported", f"{message}\ndeclare one with LocalTensor(dtype), or give the queue depth 1"
            )
        return tensor

    def _alloc_in_place(self, given: Any) -> LocalTensor:
        tensor, buffer = self._in_place("AllocTensor", given), self._later_free_buffer()
        self.core.acquire(self._freed, buffer, OCCUPIED, "AllocTensor")
        tensor.key = LocalTensor.all_of(buffer, tensor.dtype).key
        return tensor

    def _deque_in_place(self, given: Any) -> LocalTensor:
        tensor = self._in_place("DeQue", given)
        buffer = tensor.buffer
        if buffer.owner is not self:
            self._misuse("DeQue", buffer)
        elif buffer.state is ENQUEUED:
            self.core.acquire(self._filled, buffer, DEQUEUED, "DeQue")
        else:
            hangs = self.core.soc.queue_sync == "events"
            self.core.fail(
                "deadlock" if hangs else "queue-misuse",
                f"DeQue of {buffer.label} {'waits for ever' if hangs else 'waits for nothing'}: it is "
                f"{buffer.state} since {show(buffer.changed_at)}\nEnQue it first",
            )
        return tensor

    def _misuse(self, call: str, buffer: Buffer) -> None:
        if buffer.owner is self:
            earlier = "FreeTensor" if buffer.state is FREE else "EnQue"
            message = f"{call} on {buffer.label} after {earlier} ({show(buffer.changed_at)})"
            advice = "each AllocTensor is followed by at most one EnQue per DeQue, and by one FreeTensor"
        else:
            message = f"{call} on '{self.name}' with a tensor of {buffer.label}"
            advice = "a tensor goes back to the queue that it came from; one from a TBuf goes through none"
        self.core.report("queue-misuse", f"{message}\n{advice}", other=buffer.changed_at)

    def _later_free_buffer(self) -> Buffer:
        for buffer in islice(self._in_turn, len(self.buffers)):
            if buffer.state is FREE:
                return buffer
        if self.reset and self.HasIdleBuffer():
            self._after_reset("AllocTensor")
            return next(buffer for buffer in self.buffers if buffer.state is FREE)
        if not self.buffers:
            self.core.fail(
                "queue-misuse", "AllocTensor on a queue that has no buffers\ncall InitBuffer on it first"
            )
        held = ", ".join(f"{buffer.state} since {show(buffer.changed_at)}" for buffer in self.buffers)
        why = f"none of its {len(self.buffers)} buffers is free\nthey are"
        if len(self.buffers) == 1:
            why = "its only buffer is not free\nit is"
        self.core.fail(
            "deadlock",
            f"AllocTensor on '{self.name}' waits for ever: {why} {held}\n"
            "call FreeTensor first, or give the queue more buffers",
        )


class TQue(TQueBind):
    """A VECIN queue orders loads against the vector pipe, and a VECOUT queue the vector pipe against stores."""

    def __init__(self, pos: TPosition, depth: int = 1, *, mask: Any = 0, name: str = "") -> None:
        pos = ub_position(current_core(), pos)
        src = TPosition.GM if pos == TPosition.VECIN else pos
        super().__init__(src, TPosition.GM if pos == TPosition.VECOUT else pos, depth, mask=mask, name=name)


class TBuf(_Holder):
    """Scratch space in UB. It has no events: nothing orders its uses on different pipes."""

    def __init__(self, pos: TPosition = TPosition.VECCALC, *, name: str = "") -> None:
        self.core = current_core()
        self.position = ub_position(self.core, pos)
        self.name = name
        self.buffers: list[Buffer] = []

    def Get(self, dtype: Any, len: int | None = None) -> LocalTensor:
        """The buffer as a tensor: all of it, or its first `len` elements."""
        if len is not None:
            return self.GetWithOffset(dtype, len, 0)
        buffer = self.buffers[0] if self.buffers else self._uninitialised()
        return _all_of(buffer, dtype)

    def GetWithOffset(self, dtype: Any, size: int, bufOffset: int) -> LocalTensor:
        """`size` elements from byte `bufOffset` on."""
        buffer = self.buffers[0] if self.buffers else self._uninitialised()
        return _part_of(self.core, buffer, dtype, size, bufOffset)

    def AllocTensor(self, dtype: Any) -> LocalTensor:
        """Get, for code that takes a queue or a TBuf. It waits for nothing."""
        return self.Get(dtype)

    def DeQue(self, dtype: Any) -> LocalTensor:
        """Get, for code that takes a queue or a TBuf. It waits for nothing."""
        return self.Get(dtype)

    def EnQue(self, tensor: LocalTensor) -> None:
        """Does nothing: unlike a queue's, it orders no pipes."""
        local(tensor, "EnQue's argument")

    def FreeTensor(self, tensor: LocalTensor) -> None:
        """Does nothing: the tensor stays usable."""
        local(tensor, "FreeTensor's argument")

    def adopt(self, buffers: list[Buffer]) -> None:
        self.buffers, self.reset = buffers, None

    def revoke(self, site: Site, reused_at: Site | None, usable: bool = False) -> None:
        """A Reset has taken the buffer away. Unless it stays `usable`, Get is now a finding."""
        self.reset = Reset(site, reused_at)
        if self.buffers and not usable:
            self._revoked = self.buffers.pop()

    def _uninitialised(self) -> Buffer:
        if self.reset:
            self._after_reset("Get")
            return self._revoked
        self.core.fail("queue-misuse", "Get on a TBuf that has no memory\ncall InitBuffer on it first")


def _part_of(core: Core, buffer: Buffer, dtype: Any, size: int, offset: int) -> LocalTensor:
    dtype, offset = as_dtype(dtype), as_int(offset, "bufOffset")
    nbytes = bytes_of(as_int(size, "size"), dtype)
    within(core, nbytes, 0, 2**32 - 1, "the tensor's length in bytes")
    if offset % BLOCK:
        core.report(
            "misaligned",
            f"bufOffset {offset} into {buffer.label} is no multiple of {BLOCK} B\nit counts bytes",
        )
    if offset < 0 or offset + nbytes > buffer.size:
        message = f"{size} elements of {dtype} from byte {offset} do not fit {buffer.label}, which has {buffer.size} B"
        core.report("out-of-bounds", f"{message}\nthe size counts elements, the offset bytes")
    return LocalTensor.over(buffer, dtype, buffer.address + offset, nbytes)
