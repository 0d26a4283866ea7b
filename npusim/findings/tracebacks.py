"""An exception from a user's code, shown without the simulator's own frames."""

import os
import traceback
from opcode import opname

from npusim.findings.causes import Cause, Reason
from npusim.findings.log import Finding
from npusim.findings.sites import OURS

_MOST_CALLERS = 5


def user_frames_of(error: BaseException) -> list[traceback.FrameSummary]:
    """The frames of the user's own files, outermost first."""
    frames = traceback.extract_tb(error.__traceback__)
    entry = next((i for i, frame in enumerate(frames) if OURS[frame.filename]), 0)
    return [
        frame
        for frame in frames[entry:]
        if not OURS[frame.filename] and not frame.filename.startswith("<frozen")
    ]


def user_traceback(error: BaseException) -> str:
    """The traceback as the user should see it. One that passes through none of their code is shown whole."""
    frames = user_frames_of(error)
    if not frames and not isinstance(error, SyntaxError):
        return "".join(traceback.format_exception(error))
    lines = [
        "Traceback (most recent call last):\n",
        *traceback.format_list(frames),
        *traceback.format_exception_only(error),
    ]
    return "".join(
        lines + [f"{note}\n" for note in getattr(error, "__notes__", ()) if f"{note}\n" not in lines]
    )


def exception_finding(error: BaseException) -> Finding:
    """An exception as an error of the kind `exception`, at the innermost line of the user's code."""
    *callers, frame = user_frames_of(error) or [traceback.FrameSummary("", None, "", line="")]
    file, line, source = frame.filename, frame.lineno, frame.line
    if isinstance(error, SyntaxError):
        file, line, source = error.filename or "", error.lineno, error.text
    lines = [f"{type(error).__name__}: {error}".removesuffix(": ")]
    lines += [
        f"called from {os.path.basename(caller.filename)}:{caller.lineno}:  {caller.line}"
        for caller in callers[::-1][:_MOST_CALLERS]
    ]
    core = getattr(error, "core", None)
    finding = Finding("exception", "error", "\n".join(lines), core, file or None, line)
    reason = Reason.BAD_INDEX if isinstance(error, IndexError) or _in_unpacking(error) else Reason.EXCEPTION
    finding.source, finding.cause = (source or "").strip(), Cause(reason, type(error).__name__)
    return finding


def _in_unpacking(error: BaseException) -> bool:
    last = error.__traceback__
    while last and last.tb_next:
        last = last.tb_next
    unpacks = last and opname[last.tb_frame.f_code.co_code[last.tb_lasti]].startswith("UNPACK_")
    return bool(unpacks) and isinstance(error, ValueError)
