"""Standard output and error that outlive their reader."""

import io
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any


class _Forgiving(io.FileIO):
    """After a write has failed it drops the rest, so that no `print` in a kernel passes for the kernel's fault."""

    failure: OSError | None = None

    def write(self, data: Any) -> int:
        try:
            return len(data) if self.failure else super().write(data)
        except OSError as error:
            self.failure = error
            return len(data)


@contextmanager
def forgiving_streams() -> Iterator[None]:
    """In this block a print cannot fail. A closed pipe, as after `| head`, is no error; a full disk is raised last."""
    before, files = (sys.stdout, sys.stderr), {}
    for name in ("stdout", "stderr"):
        stream = getattr(sys, name)
        if (
            stream is getattr(sys, f"__{name}__")
            and isinstance(stream, io.TextIOWrapper)
            and not stream.isatty()
        ):
            stream.flush()
            files[name] = _Forgiving(stream.fileno(), "w", closefd=False)
            by_line = stream.line_buffering or stream.write_through
            text = io.TextIOWrapper(
                io.BufferedWriter(files[name]), stream.encoding, stream.errors, None, by_line
            )
            setattr(sys, name, text)
    try:
        yield
    finally:
        for stream in filter(None, (sys.stdout, sys.stderr)):
            stream.flush()
        sys.stdout, sys.stderr = before
    failure = files["stdout"].failure if "stdout" in files else None
    if failure and not isinstance(failure, BrokenPipeError):
        raise failure
