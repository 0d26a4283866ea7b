"""How a failure becomes a status code, with a message for aclGetRecentErrMsg."""

import functools
import threading
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from numbers import Integral
from typing import Any, ParamSpec

from npusim.acl.constants import ACL_SUCCESS, ACLNN_ERR_INNER_CREATE_EXECUTOR, ACLNN_ERR_PARAM_INVALID
from npusim.errors import InputError
from npusim.findings.log import KernelFault
from npusim.findings.sites import locate, user_site
from npusim.findings.tracebacks import user_traceback

P = ParamSpec("P")

_LOCK = threading.RLock()
_RECENT = threading.local()


class AclWarning(UserWarning):
    """A call succeeded, as it would on the device, but its result is probably not what was meant."""


class Refusal(Exception):
    """Ends a call with this status."""

    def __init__(self, status: int, message: str) -> None:
        super().__init__(message)
        self.status = status


def aclGetRecentErrMsg() -> str:
    """Why this thread's last failed call failed. Empty if none has since aclInit."""
    return getattr(_RECENT, "message", "")


def recent_cause() -> BaseException | None:
    """The finding or other error behind that message, if there was one."""
    cause = getattr(_RECENT, "cause", None)
    while isinstance(cause, Refusal):
        cause = cause.__context__
    return cause


def remember(message: str, cause: BaseException | None = None) -> None:
    _RECENT.message, _RECENT.cause = message, cause


def returns_status(*nulls: Any, name: str = "") -> Callable[[Callable[P, Any]], Callable[P, Any]]:
    """Makes a C call of a function that returns its output parameters or raises Refusal.

    `nulls` are the output parameters after a failure. One call runs at a time.
    """

    def decorate(function: Callable[P, Any]) -> Callable[P, Any]:
        @functools.wraps(function)
        def call(*args: P.args, **keywords: P.kwargs) -> Any:
            try:
                with _LOCK:
                    result = function(*args, **keywords)
            except Refusal as refusal:
                remember(f"{call.__name__} failed with {refusal.status}: {refusal}", refusal)
                return (*nulls, refusal.status) if nulls else refusal.status
            if not nulls:
                return ACL_SUCCESS
            return (*result, ACL_SUCCESS) if len(nulls) > 1 else (result, ACL_SUCCESS)

        call.__name__ = call.__qualname__ = name or function.__name__
        return call

    return decorate


@contextmanager
def rejecting(status: int) -> Iterator[None]:
    """Gives the InputErrors raised inside this status."""
    try:
        yield
    except InputError as error:
        raise Refusal(status, str(error)) from None


@contextmanager
def host_code(broken: int, refused: int = ACLNN_ERR_PARAM_INVALID) -> Iterator[None]:
    """In phase 1, the operator's own code gives `refused` if it rejects the arguments, and `broken` if it fails."""
    try:
        yield
    except Refusal:
        raise
    except InputError as error:
        raise Refusal(refused, str(error)) from None
    except KernelFault as fault:
        raise Refusal(broken, str(fault.finding)) from None
    except MemoryError as error:
        cause = f"the host has no memory left to make the executor\n{user_traceback(error)}"
        raise Refusal(ACLNN_ERR_INNER_CREATE_EXECUTOR, cause) from None
    except Exception as error:
        raise Refusal(broken, user_traceback(error)) from None


def byte_count(name: str, value: Any) -> int:
    if not isinstance(value, Integral) or int(value) < 0:
        raise InputError(f"{name} is a number of bytes, not {value!r}")
    return int(value)


def warn(message: str) -> None:
    """Warn at the user's line."""
    warnings.warn_explicit(message, AclWarning, *locate(user_site()))
