"""The flags that one pipe raises for another on behalf of queue buffers, and the event ids that those take."""

from __future__ import annotations

from typing import TYPE_CHECKING, NoReturn

from npusim.findings.sites import user_site
from npusim.machine.ordering.pipes import catch_up, event_name

if TYPE_CHECKING:
    from npusim.machine.core import Core
    from npusim.machine.memory.local import Buffer


class Channel:
    """One direction between two pipes of a core. `signal` and `wait` are called by a queue's own methods,
    so the user's line is at least two frames up."""

    __slots__ = (
        "_at_source",
        "_at_target",
        "_labels",
        "_last_id",
        "core",
        "name",
        "source",
        "target",
        "used",
    )

    def __init__(self, core: Core, source: int, target: int) -> None:
        self.core = core
        self.source, self.target = source, target
        self.name = event_name(source, target)
        #: A bit for each event id that is in use.
        self.used = 0
        takes_ids = core.soc.queue_sync == "events" and source != target
        self._last_id = 1 << core.soc.event_ids - 1 if takes_ids else 0
        self._at_source, self._at_target = core.clocks.done[source], core.clocks.done[target]
        self._labels: dict[tuple[str, Buffer], str] = {}

    def signal(self, buffer: Buffer, state: str, call: str) -> None:
        """Put a buffer in `state`, and raise its flag with the lowest free event id."""
        core = self.core
        if self._last_id:
            used = self.used
            buffer.event_id = taken = ~used & (used + 1)
            if taken > self._last_id:
                self._no_event_id(buffer, call)
            self.used = used | taken
        buffer.channel = self
        buffer.token = token = self._at_source.copy()
        token[self.source] = core.issued
        buffer.state = state
        buffer.changed_at = user_site(core.waivers, 3)
        if core.observers:
            for observer in core.observers:
                observer.signal(core, self.source, token, self._label(buffer, call))
                observer.queue(core, call, buffer)

    def wait(self, buffer: Buffer, state: str | None, call: str) -> None:
        """Wait for a buffer's flag if one is up, give its event id back, and put the buffer in `state`."""
        core, token = self.core, buffer.token
        if token:
            catch_up(self._at_target, token)
            self.used &= ~buffer.event_id
            buffer.token = None
        if state:
            buffer.state = state
            buffer.changed_at = user_site(core.waivers, 3)
        if core.observers:
            for observer in core.observers:
                if token:
                    observer.wait(core, self.target, token, self._label(buffer, call))
                if state:
                    observer.queue(core, call, buffer)

    def _label(self, buffer: Buffer, call: str) -> str:
        if (call, buffer) not in self._labels:
            self._labels[call, buffer] = f"{call} of {buffer.label}, {self.name}"
        return self._labels[call, buffer]

    def _no_event_id(self, buffer: Buffer, call: str) -> NoReturn:
        soc = self.core.soc
        holders = dict.fromkeys(b.name for b in self.core.ub.buffers if b.token and b.channel is self)
        self.core.fail(
            "deadlock",
            f"{call} on '{buffer.name}' hangs: all {soc.event_ids} {self.name} event ids are taken\n"
            f"{soc.name} allows {soc.event_ids} queue buffers at {buffer.position.name}; "
            f"ids are held by {', '.join(holders) or 'AllocEventID'}\n"
            "use one larger buffer by offset, or call FreeAllEvent on a queue that is finished",
        )
