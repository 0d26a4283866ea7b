"""Starting and ending ACL, the device, and streams."""

import dataclasses
from numbers import Integral
from typing import Any

from npusim.acl import constants as c
from npusim.acl.state import STATE, aclrtStream
from npusim.acl.status import Refusal, rejecting, remember, returns_status, warn
from npusim.chips.soc import load_soc
from npusim.errors import require_known
from npusim.host.simulate import options_from
from npusim.machine.options import KEYWORDS, Options


@returns_status()
def aclInit(configPath: Any = None, *, options: Options | None = None, **keywords: Any) -> None:
    """`soc=...` picks the chip, and the other options of a run apply to every call. `configPath` is not read."""
    if STATE.options is not None:
        raise Refusal(c.ACL_ERROR_REPEAT_INITIALIZE, "ACL is initialised already; call aclFinalize first")
    with rejecting(c.ACL_ERROR_INVALID_PARAM):
        require_known("option", keywords, KEYWORDS, "aclInit")
        settings = options_from(options, keywords)
        STATE.options = dataclasses.replace(settings, soc=load_soc(settings.soc))
    remember("")


@returns_status()
def aclFinalize() -> None:
    if STATE.options is None:
        raise Refusal(c.ACL_ERROR_REPEAT_FINALIZE, "ACL is finalised already, or was never initialised")
    STATE.options = None
    _release_device()


def aclrtGetSocName() -> str | None:
    """The chip's name, or None before aclInit."""
    return STATE.options.soc.name if STATE.options else None


@returns_status(0)
def aclrtGetDeviceCount() -> int:
    """`count, ret`. One device is simulated."""
    return 1


@returns_status()
def aclrtSetDevice(deviceId: int) -> None:
    _check_device(deviceId)
    if STATE.options is None:
        raise Refusal(c.ACL_ERROR_RT_CONTEXT_NULL, "call aclInit first: it picks the chip")
    STATE.streams = STATE.streams or [aclrtStream()]


@returns_status()
def aclrtResetDevice(deviceId: int) -> None:
    """Frees the device's memory and destroys its streams."""
    _check_device(deviceId)
    STATE.require_device()
    _release_device()


@returns_status(None)
def aclrtCreateStream() -> aclrtStream:
    """`stream, ret`."""
    STATE.require_device()
    STATE.streams.append(aclrtStream())
    return STATE.streams[-1]


@returns_status()
def aclrtSynchronizeStream(stream: aclrtStream | None) -> None:
    """Carries out the queued calls. A kernel's fault shows here."""
    STATE.require_device()
    STATE.stream(stream).synchronize()


@returns_status()
def aclrtSynchronizeDevice() -> None:
    """Synchronises every stream, in the order of their creation."""
    STATE.require_device()
    for stream in STATE.streams:
        stream.synchronize()


@returns_status()
def aclrtDestroyStream(stream: aclrtStream) -> None:
    """Finishes the stream's work first."""
    STATE.require_device()
    if stream is None:
        raise Refusal(c.ACL_ERROR_INVALID_PARAM, "stream is null, and the default stream cannot be destroyed")
    STATE.streams.remove(STATE.stream(stream))
    stream.synchronize()


def _check_device(device: Any) -> None:
    if not isinstance(device, Integral) or device != 0:
        raise Refusal(c.ACL_ERROR_RT_INVALID_DEVICEID, f"there is no device {device!r}, only device 0")


def _release_device() -> None:
    lost = STATE.queued()
    STATE.streams = []
    STATE.memory.free_all()
    if lost:
        warn(f"{lost[0].name} was queued but never ran, as its stream was not synchronised")
