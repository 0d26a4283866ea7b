"""Findings for what native code does by itself: wraps, narrowings, crashes and endless loops."""

from __future__ import annotations

import operator
import signal
from collections import deque
from typing import NoReturn

from npusim.findings.reporter import Reporter
from npusim.findings.sites import Site, show
from npusim.frontends.cpp.lines import Lines
from npusim.frontends.cpp.wire import Channel

_OPERATIONS = {"+": operator.add, "-": operator.sub, "*": operator.mul}
#: An unsigned value this close to its type's end is taken to stand for a negative number.
_SMALL = 1 << 24
_SAMPLES = 16
_MOST_CALLERS = 5
_NULL_PAGE = 1 << 16


class _Integer:
    """An integer type, from clang's code for it."""

    def __init__(self, code: int) -> None:
        self.bits, self.signed = 1 << code // 2, bool(code % 2)
        self.name = f"{'' if self.signed else 'u'}int{self.bits}_t"

    def as_signed(self, value: int) -> int:
        return (value + (1 << self.bits - 1)) % (1 << self.bits) - (1 << self.bits - 1)

    def kept(self, value: int) -> int:
        return self.as_signed(value) if self.signed else value % (1 << self.bits)

    def may_stand_for(self, value: int) -> int:
        """What `value` means if it is used as a signed number."""
        negative = self.as_signed(value)
        return negative if -min(_SMALL, 1 << self.bits // 2) <= negative < 0 else self.kept(value)


class Faults:
    """Answers the runtime's messages. The reporter's given site is already the user's line."""

    #: The ticks, of about a million basic blocks each, that may pass without progress.
    patience = 64
    wrap_severity: str | None = None

    def __init__(self, reporter: Reporter, channel: Channel, lines: Lines) -> None:
        self.reporter, self.channel, self.lines = reporter, channel, lines
        self._progress, self._idle_ticks = -1, 0
        self._samples: deque[list[Site]] = deque(maxlen=_SAMPLES)
        #: The states seen at ticks since the code last read a scalar, which may be what ends its loop.
        self._states: set[int] = set()
        self.has_read = False

    def progress(self) -> int:
        """A count that grows while the code does useful work."""
        return 0

    def on_wrap(self, sign: str, code: int, left: int, right: int) -> None:
        kind = _Integer(code)
        left, right = kind.kept(left), kind.kept(right)
        if sign == "/":
            self.crash(
                f"division by zero: {left} / 0" if right == 0 else f"{left} / {right} overflows {kind.name}"
            )
        if self.lines.is_standard_library(self.channel.words[0]):
            return
        exact = _OPERATIONS[sign](left, right)
        meant = _OPERATIONS[sign](kind.may_stand_for(left), kind.may_stand_for(right))
        headline = f"{left} {sign} {right} = {exact} does not fit {kind.name}: it becomes {kind.kept(exact)}"
        self._overflow(headline, meant if not kind.signed and kind.as_signed(meant) == meant else None)

    def on_narrowing(self, source_code: int, target_code: int, value: int) -> None:
        if self.lines.is_standard_library(self.channel.words[0]):
            return
        source, target = _Integer(source_code), _Integer(target_code)
        value, meant = source.kept(value), source.may_stand_for(value)
        headline = f"the {source.name} {value} does not fit {target.name}: it becomes {target.kept(value)}"
        self._overflow(headline, meant if meant < 0 and target.as_signed(meant) == meant else None)

    def _overflow(self, headline: str, signed_reading: int | None) -> None:
        if signed_reading is None:
            self.reporter.report(
                "integer-overflow",
                f"{headline}\nuse a wider type, or a cast if this is meant",
                severity=self.wrap_severity,
            )
        else:
            advice = (
                f"read as signed it is {signed_reading}: harmless unless it is compared, divided or widened"
            )
            self.reporter.report("integer-overflow", f"{headline}\n{advice}", severity="note")

    def on_index(self, array: str, code: int, index: int) -> NoReturn:
        self.reporter.fail("out-of-bounds", f"index {_Integer(code).kept(index)} is outside an array {array}")

    def on_signal(self, number: int, address: int, stack_overflow: bool, last_block: int) -> NoReturn:
        if not self.lines.site(self.channel.words[0]) and not self.lines.sites(self.channel.frames()):
            self.reporter.given_site = self.lines.site(last_block) or self.reporter.given_site
        if stack_overflow:
            self.crash("the stack overflowed\nlook for endless recursion, or a huge local array")
        if number in (signal.SIGSEGV, signal.SIGBUS):
            self.crash(
                "a null pointer was used" if address < _NULL_PAGE else "a pointer to no memory was used"
            )
        self.crash(f"the code was stopped by {signal.Signals(number).name}")

    def on_exit(self, call: str) -> NoReturn:
        self.crash(f"{call} was called")

    def on_throw(self, what: str) -> NoReturn:
        self.crash(f"nothing caught a C++ exception{': ' if what else ''}{what}")

    def on_assert(self, condition: str) -> NoReturn:
        self.reporter.fail("assertion", f"the assertion {condition} failed")

    def crash(self, message: str) -> NoReturn:
        callers = list(dict.fromkeys(map(show, self.lines.sites(self.channel.frames()))))[1:]
        details = (f"called from {caller}" for caller in callers[:_MOST_CALLERS])
        self.reporter.fail("exception", "\n".join([message, *details]))

    def on_tick(self, state: int) -> None:
        """`state` is a digest of the code's variables, or 0."""
        if (progress := self.progress()) != self._progress:
            self._progress, self._idle_ticks = progress, 0
        self._idle_ticks += 1
        self._samples.append(self.lines.sites(self.channel.frames()))
        if self.has_read:
            self._states.clear()
            self.has_read = False
        if state and state in self._states:
            self._endless("this loop never ends: its variables have come back to the same values")
        self._states.add(state)
        if self._idle_ticks > self.patience:
            self._endless(
                f"this loop has not ended after {self.patience} million steps without an instruction"
            )

    def _endless(self, headline: str) -> NoReturn:
        """The loop is in the outermost function that was seen running, and its head comes first there."""
        stacks = [sites for sites in self._samples if sites]
        if stacks:
            self.reporter.given_site = min(stacks, key=lambda sites: (len(sites), sites[0].line))[0]
        advice = "look for a counter that does not advance, or is too narrow to reach its limit"
        self.reporter.fail("budget", f"{headline}\n{advice}")
