"""The findings for code that Python runs in one way and pyasc's compiler treats in another."""

from npusim.machine.context import CORE, report


def refused(what: str, advice: str = "") -> None:
    """Code that does not compile, and so has no compiled meaning. It goes on with Python's."""
    if CORE.get():
        surprising(
            f"pyasc does not compile {what}; here it runs as Python" + (f"\n{advice}" if advice else "")
        )


def surprising(message: str) -> None:
    """Code that does not do there what it says in Python."""
    report("suspicious", message)


def miscompiled(message: str) -> None:
    """Code that compiles to something that nobody means. If the run goes on, it has Python's meaning."""
    report("unsupported", message)
