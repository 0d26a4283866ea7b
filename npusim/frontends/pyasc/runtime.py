"""pyasc's host calls. A launch is synchronous and there is one device, so most have nothing to do."""

from typing import Any

from npusim.frontends.pyasc.enums import Backend, Platform
from npusim.frontends.pyasc.session import current_session


def set_platform(
    backend: Backend | str,
    soc_version: Platform | str | None = None,
    device_id: int | None = None,
    check: bool = True,
) -> None:
    """Choose the chip. Both backends are simulated."""
    Backend(backend)
    set_soc_version(soc_version or Platform.Ascend910B1)


def set_soc_version(soc_version: Platform | str) -> None:
    current_session().platform = Platform(soc_version)


def get_soc_version() -> Platform:
    return current_session().platform


def current_platform() -> str:
    return get_soc_version().value


def _nothing(*args: Any, **keywords: Any) -> None:
    """There is nothing to select, create or wait for."""


#: The members of `asc.lib.runtime`.
CALLS: dict[str, Any] = {
    "set_soc_version": set_soc_version,
    "get_soc_version": get_soc_version,
    "current_platform": current_platform,
    "device_count": lambda: 1,
    **dict.fromkeys(("current_device", "default_device"), lambda: 0),
    **dict.fromkeys(("is_available", "is_initialized", "is_model"), lambda: True),
    **dict.fromkeys(
        ("current_stream", "create_stream", "destroy_stream", "set_device", "reset_device"), _nothing
    ),
    **dict.fromkeys(("synchronize", "synchronize_device", "use_model", "use_npu", "free_mem"), _nothing),
}
