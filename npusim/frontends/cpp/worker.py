"""Host C++ runs in a process of its own, so that nothing it does to its memory can reach Python."""

from __future__ import annotations

import contextlib
import functools
import os
import signal
import socket
import struct
import subprocess
import sys
import threading
import weakref
from pathlib import Path
from typing import Any, NoReturn

from npusim.errors import InputError
from npusim.findings.log import KernelFault
from npusim.findings.reporter import Reporter
from npusim.findings.sites import Site
from npusim.frontends.cpp import guard, wire
from npusim.frontends.cpp.caller import Caller
from npusim.frontends.cpp.lines import Lines, facts_of
from npusim.machine.context import reporter

#: How long host code may wait, as for a lock, without running.
WAIT_LIMIT = 120
_SERVE = (
    "import ctypes,os,sys; ctypes.CDLL(sys.argv[1]).npusim_serve(int(sys.argv[2]), os.fsencode(sys.argv[3]))"
)
_ABANDON = 2**64 - 1
#: After these the process is gone, or its state is in doubt.
_FATAL = (b"!signal", b"!throw", b"!exit", b"!unloadable")


class Ended(Exception):
    """The process ended, or closed its socket."""


class Process:
    """A running worker: a bare Python that hands itself to the runtime, which loads `library`."""

    def __init__(self, library: Path, wait_limit: float | None = WAIT_LIMIT, **streams: Any) -> None:
        self.library, self.channel, self.parent = library, wire.Channel(), os.getpid()
        self._socket, theirs = socket.socketpair()
        self._socket.settimeout(wait_limit)
        with theirs:
            arguments = [str(guard.runtime_library()), str(theirs.fileno()), str(library)]
            command = [sys.executable, "-I", "-S", "-c", _SERVE, *arguments]
            self.child = subprocess.Popen(command, pass_fds=[theirs.fileno()], **streams)
        self._reader = self._socket.makefile("rb")
        self.stop = weakref.finalize(self, _stop, self.child, self._reader, self._socket, self.parent)
        self.lines = Lines(facts_of(library), functools.partial(_base_of, self.child.pid, library))
        #: The length of the slots that the worker waits for, if it does.
        self._owed: int | None = None
        self.tokens = b""

    def begin(self, symbol: str, request: bytes) -> None:
        self.send(b"".join(struct.pack("Q", len(part)) + part for part in (symbol.encode(), request)))

    def send(self, content: Any) -> None:
        try:
            self._socket.sendall(content)
        except ConnectionError:
            raise Ended from None

    def receive(self, into: memoryview) -> None:
        with contextlib.suppress(ConnectionError):
            if self._reader.readinto(into) == len(into):
                return
        raise Ended

    def answer(self) -> None:
        if self._owed is not None:
            owed, self._owed = self._owed, None
            self.send(struct.pack("Q", owed) + self.channel.bytes[wire.SLOTS : wire.SLOTS + owed])

    def resume(self) -> int:
        """Let it run to its next message. Returns the length of the tokens, or 0 when the function has returned."""
        self.answer()
        view, sizes = self.channel.bytes, memoryview(bytearray(16))
        self.receive(sizes)
        length, self._owed = sizes.cast("Q")
        self.receive(view[: wire.TOKENS + length])
        self.receive(view[wire.SLOTS : wire.SLOTS + self._owed])
        self.tokens = view[wire.TOKENS : wire.TOKENS + length].tobytes()
        if self.tokens.startswith(b"!done"):
            self.answer()
            return 0
        return length

    def abandon(self) -> bool:
        """Drop the running function. Returns whether the process can serve another."""
        if self._owed is None or self.tokens.startswith(_FATAL):
            return False
        self._owed = None
        self.send(struct.pack("Q", _ABANDON))
        return True

    def how_it_ended(self) -> str:
        with contextlib.suppress(subprocess.TimeoutExpired):
            status = self.child.wait(1)
            return (
                f"was stopped by {signal.Signals(-status).name}"
                if status < 0
                else f"ended with status {status}"
            )
        return "closed its connection"


def _base_of(pid: int, library: Path) -> int:
    with open(f"/proc/{pid}/maps", "rb") as maps:
        starts = (line.partition(b"-")[0] for line in maps if library.name.encode() in line)
        return int(next(starts, b"0"), 16)


def _stop(child: subprocess.Popen[bytes], reader: Any, connection: socket.socket, parent: int) -> None:
    reader.close()
    connection.close()
    if os.getpid() == parent:
        child.kill()
        child.wait()


class HostCaller(Caller):
    patience = 256

    def __init__(self, host: Reporter, process: Process) -> None:
        super().__init__(host, process.channel, process.lines)
        self.process = process
        #: The bytes that the C++ sent last.
        self.received = bytearray()

    def on_bytes(self, size: int) -> None:
        self.process.answer()
        self.received = bytearray(size)
        self.process.receive(memoryview(self.received))

    def on_here(self) -> int:
        site = self.reporter.given_site
        return site.call if site else 0

    def on_unloadable(self, why: str) -> NoReturn:
        raise InputError(f"cannot load the compiled host code: {why}")


class Worker:
    """Calls `extern "C" void symbol(const char* request, size_t size)` of a library built with `guard.host_flags()`.

    The process starts on the first call, and again after a crash. What it prints goes to standard error.
    """

    def __init__(self, library: Path) -> None:
        self.library = library
        self._process: Process | None = None
        self._lock = threading.Lock()
        self._lines: Lines | None = None

    def call(self, symbol: str, request: bytes = b"") -> bytes:
        """What the function gave to `npusim::Reply`. Findings go to the running host's log."""
        with self._lock:
            process, self._process = self._process, None
            if process is None or process.parent != os.getpid():
                process = Process(self.library, stdin=subprocess.DEVNULL, stdout=2)
            caller = HostCaller(reporter(), process)
            try:
                process.begin(symbol, request)
                caller.serve(process.resume, None)
                self._process = process
            except (KernelFault, InputError):
                self._process = process if process.abandon() else None
                raise
            except Ended:
                caller.reporter.fail("exception", f"the host code's process {process.how_it_ended()}")
            except TimeoutError:
                caller.reporter.fail("budget", f"the host code has waited for {WAIT_LIMIT} s")
            finally:
                if self._process is None:
                    process.stop()
            return bytes(caller.received)

    def site(self, token: int) -> Site | None:
        """The line for a token of `npusim::Here()`."""
        self._lines = self._lines or Lines(facts_of(self.library), lambda: 0)
        return self._lines.site(token) if token else None

    def __reduce__(self) -> tuple[Any, ...]:
        return Worker, (self.library,)
