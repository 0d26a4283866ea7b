"""Runs programs written for pyasc, the vendor's Python front end, on the simulator."""

from typing import Any

from npusim.chips.soc import load_soc
from npusim.errors import require_known
from npusim.frontends.pyasc.modules import asc_modules
from npusim.frontends.pyasc.script import run_script
from npusim.frontends.pyasc.session import FindingWarning, Session, current_session
from npusim.host.simulate import options_from
from npusim.machine.options import KEYWORDS, Options

__all__ = ["FindingWarning", "Session", "install", "run_script", "uninstall"]


def install(*, options: Options | None = None, warn: bool = True, **keywords: Any) -> Session:
    """Make `import asc` give our front end, until `uninstall()` or the end of a `with` block.

    The keywords are those of `npusim.launch`, and hold for every launch. `soc` overrides the
    program's `set_platform`. With `warn`, an error or warning that is not raised becomes a `FindingWarning`.
    """
    require_known("option", keywords, KEYWORDS, "install")
    if keywords.get("soc") is None:
        keywords.pop("soc", None)
    settings = options_from(options or Options(record="none"), keywords)
    load_soc(settings.soc)
    return Session(settings, "soc" in keywords or settings.soc != Options().soc, asc_modules(), warn)


def uninstall() -> None:
    """End the latest `install()`."""
    current_session().uninstall()
