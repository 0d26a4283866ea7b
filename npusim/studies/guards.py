"""Ends a loop in a user's Python that issues no instruction, and so never meets the instruction budget."""

import ctypes
import dis
import os
import sys
import threading
import time
from collections.abc import Callable
from dataclasses import replace
from functools import cache
from types import CodeType, FrameType
from typing import Any, ClassVar

from npusim.findings.log import Finding
from npusim.findings.sites import OURS
from npusim.findings.tracebacks import exception_finding
from npusim.machine.core import Core
from npusim.machine.device import Device
from npusim.machine.observer import Observer

#: What a call into npusim counts as, in lines.
_CALL = 5
#: In a single run: the CPU time after which Python that issues no instruction is in an endless loop.
STALL_SECONDS = 10.0
_TICK = 0.05
_OUR_LIBRARIES = ("elftools", "ml_dtypes", "yaml", "ziglang")
_PYTHON = os.path.dirname(os.__file__) + os.sep


class Endless(BaseException):
    """A user's code has run too many lines. Its own `except Exception` does not catch this."""


class Stalled(BaseException):
    """Nothing has happened for a while. It rests on the clock, so a search counts lines to get its verdict."""


class LineLimit:
    """Raises Endless once the user's code has run `limit` lines in which `pulse()` stayed the same."""

    def __init__(self, limit: int, pulse: Callable[[], int] = lambda: 0) -> None:
        self.lines = 0
        self._limit, self._pulse, self._last_pulse = limit, pulse, pulse()

    def __enter__(self) -> "LineLimit":
        self._outer = sys.gettrace()
        sys.settrace(self._on_call)
        return self

    def __exit__(self, *exception: object) -> None:
        sys.settrace(self._outer)

    def _on_call(self, frame: FrameType, event: str, argument: Any) -> Any:
        if _is_users(frame.f_code.co_filename):
            frame.f_trace_opcodes = _jumps_to_itself(frame.f_code)
            return self._on_line
        if (caller := frame.f_back) and caller.f_trace:
            self.lines += _CALL
        return None

    def _on_line(self, frame: FrameType, event: str, argument: Any) -> Any:
        self.lines += 1
        if self.lines > self._limit:
            pulse = self._pulse()
            if pulse == self._last_pulse and not _importing(frame):
                raise Endless
            self.lines, self._last_pulse = 0, pulse
        return self._on_line


class Watchdog:
    """Raises Stalled in the user's code within the block, when it burns CPU time and `pulse()` stays the same.

    Counting lines would slow every kernel; this costs nothing until it is needed. It works in any thread,
    and a debugger that waits at a prompt uses no CPU time. While the pulse is None, any time is allowed.
    """

    _lock = threading.Lock()
    _active: ClassVar[set["Watchdog"]] = set()
    #: One thread serves them all, and ends when none is left: a search enters a thousand in a row.
    _sentry: ClassVar[threading.Thread | None] = None

    def __init__(self, pulse: Callable[[], Any], seconds: float = 2 * _TICK) -> None:
        self._pulse, self._seconds = pulse, seconds
        self._thread = threading.get_ident()
        self._clock = _cpu_clock(self._thread)
        self._last_pulse, self._last_look, self._stalled_for = None, 0.0, 0.0

    def __enter__(self) -> None:
        with self._lock:
            self._active.add(self)
            if not (self._sentry and self._sentry.is_alive()):
                Watchdog._sentry = threading.Thread(target=self._patrol, daemon=True)
                Watchdog._sentry.start()

    def __exit__(self, *exception: object) -> None:
        with self._lock:
            self._active.discard(self)

    @classmethod
    def _patrol(cls) -> None:
        while True:
            time.sleep(_TICK)
            with cls._lock:
                if not cls._active:
                    cls._sentry = None
                    return
                for watchdog in list(cls._active):
                    watchdog._look()

    def _look(self) -> None:
        pulse, frame = self._pulse(), sys._current_frames()[self._thread]
        before, self._last_look = self._last_look, self._clock()
        if pulse is None or pulse != self._last_pulse or _importing(frame):
            self._last_pulse, self._stalled_for = pulse, 0.0
        elif _is_users(frame.f_code.co_filename):  # our own work, such as drawing data, does not count
            self._stalled_for += self._last_look - before
        if self._stalled_for > self._seconds:
            self._active.discard(self)
            ctypes.pythonapi.PyThreadState_SetAsyncExc(
                ctypes.c_ulong(self._thread), ctypes.py_object(Stalled)
            )


class Heartbeat(Observer):
    """A pulse for a Watchdog that costs nothing for each instruction."""

    def __init__(self) -> None:
        self._cores: set[Core] = set()
        self._started = 0
        self._after_launch = False

    def start_core(self, core: Core) -> None:
        self._cores.add(core)
        self._started, self._after_launch = self._started + 1, False

    def end_core(self, core: Core) -> None:
        self._cores.discard(core)

    def end_launch(self, device: Device) -> None:
        self._after_launch = True

    def pulse(self) -> tuple[int, int] | None:
        """None after a launch, as the golden function may take any time."""
        return None if self._after_launch else (self._started, sum(core.issued for core in list(self._cores)))


def endless(loop: Endless | Stalled, length: str) -> Finding:
    """The finding at the line where a guard struck, after `length` of Python."""
    advice = "look for a loop that does not advance; a plain call of the operator stays in it until Ctrl-C"
    message = f"this Python has run for {length} without an instruction or an end\n{advice}"
    return replace(exception_finding(loop), kind="budget", message=message, core=None, cause=None)


@cache
def _jumps_to_itself(code: CodeType) -> bool:
    """As `while True: pass` on one line does, which gives a tracer no line events."""
    return any("JUMP" in step.opname and step.argval == step.offset for step in dis.get_instructions(code))


@cache
def _is_users(file: str) -> bool:
    in_python = file.startswith((_PYTHON, "<frozen")) and "-packages" not in file
    return not (in_python or OURS[file] or any(f"{os.sep}{name}{os.sep}" in file for name in _OUR_LIBRARIES))


def _cpu_clock(thread: int) -> Callable[[], float]:
    if not hasattr(time, "pthread_getcpuclockid"):
        return time.process_time
    clock = time.pthread_getcpuclockid(thread)
    return lambda: time.clock_gettime(clock)


def _importing(frame: FrameType | None) -> bool:
    """A first import may take long, and must not be broken off."""
    while frame:
        if frame.f_code.co_filename.startswith("<frozen importlib"):
            return True
        frame = frame.f_back
    return False
