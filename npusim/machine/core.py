"""One vector core. Every instruction of every front end passes through `Core.execute`."""

from __future__ import annotations

import sys
from collections.abc import Callable, Hashable
from typing import TYPE_CHECKING, Any, NoReturn, TypeVar

from npusim.findings.log import StopCore
from npusim.findings.sites import Site, Waivers, show, user_site
from npusim.machine.instruction import Instruction
from npusim.machine.memory.gm import Allocation
from npusim.machine.memory.local import FREE, Buffer, UnifiedBuffer
from npusim.machine.memory.ranges import RangeMap
from npusim.machine.ordering import races
from npusim.machine.ordering.channels import Channel
from npusim.machine.ordering.history import RECENT_SPANS, History, Stamp
from npusim.machine.ordering.pipes import Clocks, S, Token, V
from npusim.machine.ordering.polling import Polls
from npusim.machine.registers import Registers

if TYPE_CHECKING:
    from npusim.machine.device import Device

T = TypeVar("T")

_DECODED = 4096


class Core:
    """Like a real core, it runs one block after another. While the blocks lay out UB alike, each reuses
    the buffers of the one before, and with them the calls that were decoded."""

    def __init__(self, device: Device) -> None:
        self.device = device
        self.soc = device.soc
        self.rules = device.rules
        self.options = device.options
        self.dry = device.dry
        #: The pipes that finish each instruction before they start the next.
        self._in_order = (S, V) if device.auto_sync or self.soc.vector_in_order else (S,)
        self.ub = UnifiedBuffer(self.soc.ub_physical, self.dry, self._in_order)
        self.budget = self.options.budget or sys.maxsize
        self.clocks = Clocks(self._in_order)
        self._channels: dict[tuple[int, int], Channel] = {}
        #: Calls that were decoded without a finding, by their arguments.
        self.decoded: dict[Hashable, Any] = {}
        self.gm_histories: dict[Allocation, History] = {}
        #: The buffers of the block before, while this one has placed the same so far.
        self._inherited: list[Buffer] = []
        self._laid_out_anew = False

    def start(self, index: int) -> None:
        """Begin block `index`, with everything as a kernel finds it."""
        self.index = index
        self.observers = self.device.observers
        self._inherited = self.ub.buffers or self._inherited  # an idle block passes them on
        self.ub.reset(int(self.options.poison))
        self.registers = Registers()
        self.clocks.reset()
        self.free_event_ids()
        self.waivers: Waivers = ()
        #: The number of instructions issued so far.
        self.issued = 0
        #: True until the kernel has reached its end.
        self.cut_short = True
        #: Scalar stores to GM that are still in this core's data cache.
        self.cached_stores: dict[Allocation, RangeMap[Stamp]] = {}
        #: The flags that SetFlag raised and nothing has waited for, by (source, target, id).
        self.flags: dict[tuple[int, int, int], list[tuple[Token, Site]]] = {}
        #: The kernel's TPipe, once it has one.
        self.tpipe: Any = None
        self.polls = Polls()

    @property
    def reusable(self) -> bool:
        """Whether what it has decoded holds for the next block too."""
        unchanged = self.rules is self.device.rules and self.registers.deq_scale is None
        return unchanged and not self._laid_out_anew

    def retire(self) -> None:
        """Let go of what refers back to this core, so that the launch's memory is freed at once."""
        self.decoded.clear()
        self.gm_histories.clear()
        self._channels.clear()
        self.tpipe = None
        for buffer in (*self._inherited, *self.ub.buffers):
            buffer.owner = buffer.channel = None

    def place(self, name: str, kind: str, address: int, size: int, site: Site) -> Buffer:
        """Name a stretch of UB."""
        if self._inherited and not self._laid_out_anew:
            placed = len(self.ub.buffers)
            old = self._inherited[placed] if placed < len(self._inherited) else None
            if old and (old.name, old.kind, old.address, old.end) == (name, kind, address, address + size):
                return self.ub.place_again(old, site)
            self._laid_out_anew = True
            self.decoded.clear()
        return self.ub.place(name, kind, address, size, site)

    def execute(self, instruction: Instruction, *scalars: Any) -> Any:
        """Check an instruction and run it. Returns what its value function returns."""
        return self.execute_at(user_site(self.waivers, 2), instruction, scalars)

    def execute_at(self, site: Site, instruction: Instruction, scalars: tuple[Any, ...]) -> Any:
        """`execute`, for a caller that knows how far up the stack the user's line is."""
        self.issued = number = self.issued + 1
        if number > self.budget:
            self.over_budget()
        stamp = (number, instruction.name, site)
        done = self.clocks.done[instruction.pipe]
        for operand, track in instruction.in_ub:
            if operand.holder.state is FREE:
                self._use_after_free(instruction, operand.holder)
            for rival in track.rivals:
                if rival.latest > done[rival.pipe]:
                    races.check(self, stamp, operand, track, rival)
            track.latest = number
            track.recent[operand.span] = stamp
        for moving, track in instruction.in_gm:
            if span := moving.span:
                for rival in track.rivals:
                    if rival.end > span[0] and rival.latest > done[rival.pipe]:
                        races.check(self, stamp, moving, track, rival)
                track.latest = number
                track.recent[span] = stamp
                if span[-1] > track.end:
                    track.end = span[-1]
                if len(track.recent) > RECENT_SPANS:
                    track.settle()
        if not self.observers:
            return instruction.run(self.ub, scalars, site)
        for observer in self.observers:
            observer.before(self, instruction, scalars)
        value = instruction.run(self.ub, scalars, site)
        for observer in self.observers:
            observer.after(self, instruction, scalars)
        return value

    def decode(self, key: Hashable, decoder: Callable[..., T], *arguments: Any) -> T:
        """Call `decoder(self, *arguments)`, and keep the result under `key` unless it found something.

        Callers look in `decoded` first: a loop over tiles then checks its dtypes, bounds and overlap once.
        """
        reports = self.device.log.reports
        result = decoder(self, *arguments)
        if self.device.log.reports == reports:
            if len(self.decoded) > _DECODED:
                self.decoded.clear()
            self.decoded[key] = result
        return result

    def channel(self, source: int, target: int) -> Channel:
        if (source, target) not in self._channels:
            self._channels[source, target] = Channel(self, source, target)
        return self._channels[source, target]

    def free_event_ids(self) -> None:
        for channel in self._channels.values():
            channel.used = 0

    def signal(self, pipe: int, label: str) -> Token:
        """Raise a flag once all earlier work on `pipe` has finished."""
        token = self.clocks.signal(pipe, self.issued)
        for observer in self.observers:
            observer.signal(self, pipe, token, label)
        return token

    def wait(self, pipe: int, token: Token, label: str) -> None:
        self.clocks.wait(pipe, token)
        for observer in self.observers:
            observer.wait(self, pipe, token, label)

    def order(self, source: int, target: int, label: str) -> None:
        """Make `target` wait for all earlier work on `source`."""
        self.wait(target, self.signal(source, label), label)

    def barrier(self, pipe: int | None) -> None:
        self.clocks.barrier(pipe, self.issued)
        for observer in self.observers:
            observer.barrier(self, pipe)

    def tick(self) -> None:
        """Count a call that touches no memory, so that an endless loop of such calls meets the budget."""
        self.issued += 1
        if self.issued > self.budget:
            self.over_budget()

    def gm_history(self, allocation: Allocation) -> History:
        if allocation not in self.gm_histories:
            self.gm_histories[allocation] = History(self._in_order)
        return self.gm_histories[allocation]

    def site(self) -> Site:
        """The user's line that is running."""
        return user_site(self.waivers, 2)

    def report(self, kind: str, message: str, *, site: Site | None = None, other: Site | None = None) -> None:
        """Report a finding. An error is raised, unless it is waived or the run keeps going."""
        self.device.log.report(kind, message, site or self.site(), self.index, other=other)

    def fail(self, kind: str, message: str) -> NoReturn:
        """Report a finding that this core cannot get past."""
        self.report(kind, message)
        self.stop()

    def stop(self) -> NoReturn:
        raise StopCore

    def over_budget(self) -> NoReturn:
        self.fail(
            "budget",
            f"the core has issued {self.budget} instructions, its whole budget\n"
            "look for a loop that does not advance, such as one with a tile length of 0",
        )

    def _use_after_free(self, instruction: Instruction, buffer: Buffer) -> None:
        self.report(
            "queue-misuse",
            f"{instruction.name} uses {buffer.label} after FreeTensor ({show(buffer.changed_at)})\n"
            "free a tensor after its last use: the queue may already be refilling it",
            other=buffer.changed_at,
        )
