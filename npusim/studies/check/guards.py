"""Ends a loop in a user's Python that issues no instruction, and so never meets the instruction budget."""

import ctypes
import os
import sys
import threading
import time
from collections.abc import Callable
from functools import cache
from types import FrameType
from typing import Any

from npusim.findings.sites import OURS, Site, site_of_frame

#: What a call into npusim counts as, in lines.
_CALL = 5
_STALL_SECONDS = 0.1
_PYTHON = os.path.dirname(os.__file__) + os.sep


class Endless(BaseException):
    """A user's code has run too many lines. Its own `except Exception` does not catch this."""

    def __init__(self, site: Site) -> None:
        self.site = site


class Stalled(BaseException):
    """Nothing has happened for a while. That is no verdict, as it rests on the clock: count lines to get one."""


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
            return self._on_line
        if (caller := frame.f_back) and caller.f_trace:
            self.lines += _CALL
        return None

    def _on_line(self, frame: FrameType, event: str, argument: Any) -> Any:
        self.lines += 1
        if self.lines > self._limit:
            pulse = self._pulse()
            if pulse == self._last_pulse and not _importing(frame):
                raise Endless(site_of_frame(frame))
            self.lines, self._last_pulse = 0, pulse
        return self._on_line


class Watchdog:
    """Raises Stalled in the enclosed code when it burns CPU time and `pulse()` stays the same.

    Counting lines would slow every kernel; this costs nothing until it is needed. It works in any thread,
    and a debugger that waits at a prompt uses no CPU time.
    """

    def __init__(self, pulse: Callable[[], int]) -> None:
        self._pulse = pulse
        self._thread = threading.get_ident()
        self._done = threading.Event()
        self._lock = threading.Lock()

    def __enter__(self) -> None:
        threading.Thread(target=self._watch, args=(_cpu_clock(self._thread),), daemon=True).start()

    def __exit__(self, *exception: object) -> None:
        with self._lock:
            self._done.set()

    def _watch(self, clock: Callable[[], float]) -> None:
        pulse, since = None, 0.0
        while not self._done.wait(_STALL_SECONDS / 2):
            with self._lock:
                if self._done.is_set():
                    return
                if pulse != self._pulse() or _importing(sys._current_frames()[self._thread]):
                    pulse, since = self._pulse(), clock()
                elif clock() - since > _STALL_SECONDS:
                    thread, exception = ctypes.c_ulong(self._thread), ctypes.py_object(Stalled)
                    ctypes.pythonapi.PyThreadState_SetAsyncExc(thread, exception)
                    self._done.set()


@cache
def _is_users(file: str) -> bool:
    in_python = file.startswith((_PYTHON, "<frozen")) and "-packages" not in file
    return not (in_python or OURS[file])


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
