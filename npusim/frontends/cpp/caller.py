"""Serves the calls of one running piece of C++: a core's kernel, or host code."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

from npusim.errors import InputError
from npusim.findings.log import KernelFault
from npusim.findings.reporter import Reporter
from npusim.findings.sites import Site
from npusim.frontends.cpp import wire
from npusim.frontends.cpp.faults import Faults
from npusim.frontends.cpp.lines import Lines, decoded_text
from npusim.frontends.cpp.plans import PLANS, plan_for


class Caller(Faults):
    """What a plan reads its arguments from, and gives its results to."""

    text = staticmethod(decoded_text)

    def __init__(self, reporter: Reporter, channel: wire.Channel, lines: Lines) -> None:
        super().__init__(reporter, channel, lines)
        self.memory, self.words, self.views = channel.memory, channel.words, channel.views
        #: The Python side of C++ objects, by handle.
        self.objects: list[Any] = [None]

    def serve(self, resume: Callable[[], int], fallback: Site | None, caches: bool = True) -> None:
        """Answer calls until the code ends. `resume` runs it to its next, and gives the tokens' length."""
        reporter, words, memory, known = self.reporter, self.words, self.memory, self.lines.known
        plan_of = PLANS.__getitem__ if caches else partial(plan_for, caches=False)
        outer, start, tokens = reporter.given_site, wire.TOKENS, b""
        try:
            while length := resume():
                reporter.given_site = known.get(words[0]) or self._innermost_site() or fallback
                tokens = memory[start : start + length]
                plan_of(tokens)(self)
        except (KernelFault, InputError):
            raise
        except (TypeError, ValueError, LookupError, AttributeError, ArithmeticError) as error:
            if tokens.startswith(b"!"):
                raise
            name = tokens.split()[0].decode().replace(".", "::")
            self.crash(
                f"npusim cannot make this call of {name}: {error}\n"
                "if the vendor's header has this form, the gap is ours"
            )
        finally:
            reporter.given_site = outer

    def _innermost_site(self) -> Site | None:
        for address in self.words[: wire.FRAMES]:
            if not address:
                break
            if site := self.lines.site(address):
                return site
        return None

    def known(self, value: Any, dtype: Any = None) -> Any:
        """A scalar for C++, which has no unknown ones."""
        return value

    def integer(self, value: int) -> int:
        """An integer from C++ that may be the result of GetPhyAddr, which becomes its address in UB."""
        return value

    def object(self, dtype: Any, handle: int) -> Any:
        """An object, seen with the element type of the C++ reference to it."""
        found = self.objects[handle]
        is_cast = getattr(found, "dtype", dtype) != dtype and hasattr(found, "ReinterpretCast")
        return found.ReinterpretCast(dtype) if is_cast else found

    def put_object(self, word: int, value: Any) -> None:
        self.words[word] = len(self.objects)
        self.objects.append(value)
