"""TPipe: hands out UB from one rising pointer, and event ids from their pools."""

from __future__ import annotations

from itertools import groupby
from typing import Any

from npusim.ascendc.decode.arguments import as_int, fitted, within
from npusim.ascendc.missing import Modelled
from npusim.ascendc.names import name_of
from npusim.ascendc.runtime.queues import TBuf, TQueBind
from npusim.ascendc.runtime.sync import event_pipes
from npusim.ascendc.types.enums import HardEvent, TPosition
from npusim.ascendc.types.tensors import LocalTensor, ub_position
from npusim.machine.context import current_core
from npusim.machine.core import Core
from npusim.machine.memory.local import BLOCK, Buffer
from npusim.machine.registers import FULL_MASK


class TPipe(Modelled):
    """The owner of a core's UB. A kernel makes one, and gives each queue and TBuf its memory with InitBuffer."""

    def __init__(self) -> None:
        self.core = current_core()
        self.Init()

    def Init(self) -> None:
        """Start afresh: UB is all free, atomics are off and the mask is full."""
        core = self.core
        core.tpipe = self
        core.registers.mask, core.registers.atomic = FULL_MASK, None
        core.free_event_ids()
        #: The first byte that no buffer has.
        self.top = 0
        self._holders: list[TQueBind | TBuf] = []
        self._buffers: list[Buffer] = []

    def InitBuffer(self, que: TQueBind | TBuf, num: int | None = None, len: int | None = None) -> bool:
        """`InitBuffer(queue, num, len)` places `num` buffers of `len` bytes; `InitBuffer(tbuf, len)` one."""
        core, is_queue = self.core, isinstance(que, TQueBind)
        if not (is_queue or isinstance(que, TBuf)) or (num is None) + (len is None) != (0 if is_queue else 1):
            raise TypeError("write InitBuffer(queue, buffers, bytes) or InitBuffer(tbuf, bytes)")
        count = fitted(num, 8, "InitBuffer's num") if is_queue else 1
        length = fitted(num if len is None else len, 32, "InitBuffer's len")
        length = -(-length // BLOCK) * BLOCK
        site = core.site()
        que.name = que.name or name_of(core, que, site) or f"{que.position.name} at {self.top}"
        self._check_room(que, count, length)
        buffers = []
        for index in range(count):
            buffer = core.place(que.name, "queue" if is_queue else "tbuf", self.top, length, site)
            buffer.position, buffer.index = que.position, index if count > 1 else None
            buffers.append(buffer)
            self.top += length
        que.adopt(buffers)
        self._holders.append(que)
        self._buffers += buffers
        return True

    def Reset(self) -> None:
        """Wait for the freed buffers of every queue, and give all of UB back."""
        for holder in self._holders:
            if isinstance(holder, TQueBind):
                holder.FreeAllEvent()
        self.Init()

    def Destroy(self) -> None:
        """Reset, then let every pipe finish."""
        self.Reset()
        self.core.barrier(None)

    def FetchEventID(self, evt: HardEvent) -> int:
        """The lowest free id of an event, without taking it."""
        core = self.core
        used = core.channel(*event_pipes(evt)).used
        lowest = (~used & (used + 1)).bit_length() - 1
        if lowest >= core.soc.event_ids:
            message = f"all {core.soc.event_ids} ids of {HardEvent(evt).name} are taken"
            core.fail(
                "deadlock",
                f"{message}\ncall ReleaseEventID when one is no longer needed; queues take ids too",
            )
        return lowest

    def AllocEventID(self, evt: HardEvent) -> int:
        """Take the lowest free id of an event."""
        lowest = self.FetchEventID(evt)
        self.core.channel(*event_pipes(evt)).used |= 1 << lowest
        return lowest

    def ReleaseEventID(self, evt: HardEvent, id: int) -> None:
        """Give back an id from AllocEventID."""
        core, id = self.core, as_int(id, "id")
        channel = core.channel(*event_pipes(evt))
        if within(core, id, 0, core.soc.event_ids - 1, "the event id"):
            if not channel.used >> id & 1:
                core.report(
                    "suspicious", f"ReleaseEventID of {HardEvent(evt).name} {id}, which was not allocated"
                )
            channel.used &= ~(1 << id)

    def _check_room(self, que: TQueBind | TBuf, count: int, length: int) -> None:
        core, soc, name = self.core, self.core.soc, que.name
        if not 1 <= count <= soc.max_buffers:
            within(core, count, 1, soc.max_buffers, f"the number of buffers of '{name}'")
        if length == 0:
            core.report(
                "portability",
                f"'{name}' gets 0 B: harmless on the device, but the vendor's debug build aborts",
            )
        if self.top + count * length > soc.ub_capacity:
            placed = [list(group) for _, group in groupby(self._buffers, lambda buffer: buffer.name)]
            sizes = (f"{b[0].name} {f'{len(b)} x ' if len(b) > 1 else ''}{b[0].size}" for b in placed)
            core.report(
                "ub-overflow",
                f"'{name}' needs {f'{count} x {length} = ' if count > 1 else ''}{count * length} B, but "
                f"{max(0, soc.ub_capacity - self.top)} B of UB are left ({soc.ub_capacity} B on {soc.name})\n"
                f"already placed: {', '.join(sizes) or 'nothing'}\n"
                f"the total is {self.top + count * length} B: make the tile smaller, counting every buffer",
            )
        if len(self._buffers) + count > soc.max_buffers:
            message = f"'{name}' makes {len(self._buffers) + count} buffers, but a TPipe has at most {soc.max_buffers}"
            core.report("out-of-range", f"{message}\nuse one larger buffer by offset")
        if soc.mutex_ids and isinstance(que, TQueBind):
            queued = count + sum(buffer.kind == "queue" for buffer in self._buffers)
            if queued > soc.mutex_ids:
                message = (
                    f"'{name}' makes {queued} queue buffers, but {soc.name} has {soc.mutex_ids} mutex ids"
                )
                core.report("deadlock", f"{message}\nuse one larger buffer by offset")


def GetTPipePtr() -> TPipe:
    """The kernel's TPipe."""
    core = current_core()
    return core.tpipe or core.fail("queue-misuse", "GetTPipePtr before the kernel has made a TPipe")


def stack_buffer(core: Core) -> Buffer:
    """What InitBuffer has left of UB, which library functions use when they are given no scratch."""
    top = core.tpipe.top if core.tpipe else 0
    size = max(0, core.soc.ub_stack_end - top)
    buffer = core.ub.find("stack", top, size, TPosition.VECCALC)
    if buffer is None:
        buffer = core.place("the rest of UB", "stack", top, size, core.site())
        buffer.position = TPosition.VECCALC
    return buffer


def PopStackBuffer(dtype: Any, pos: TPosition = TPosition.VECCALC) -> LocalTensor:
    """All of UB above the last InitBuffer. Every call returns the same bytes."""
    core = current_core()
    ub_position(core, pos)
    buffer = stack_buffer(core)
    if not buffer.size:
        core.report(
            "portability", "PopStackBuffer finds 0 B of UB left, which aborts the vendor's debug build"
        )
    return LocalTensor.all_of(buffer, dtype)
