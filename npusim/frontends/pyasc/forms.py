"""Gives an AscendC function pyasc's name and keywords."""

from collections.abc import Callable
from typing import Any

from npusim.frontends.pyasc.dtypes import DataType
from npusim.frontends.pyasc.values import lower, result, scalar
from npusim.machine.context import reporter

#: The parameters that may be a number, and the tensors whose element type it takes.
_SCALARS = ("scalar", "src1_scalar", "src1")
_TYPED = ("src", "src0", "dst")


class Form:
    """One overload, written as its parameters: `"dst src count is_set_mask:isSetMask"`.

    A plain name is passed on by position. `name:keyword` is optional, and is passed on as that keyword.
    `name:` is optional, and changes nothing in compiled code.
    """

    def __init__(self, text: str) -> None:
        self.names = [word.partition(":")[0] for word in text.split()]
        self.required = [word for word in text.split() if ":" not in word]
        self.keywords = dict(word.split(":") for word in text.split() if ":" in word)
        self.scalar = next((name for name in _SCALARS if name in self.required), None)

    def accepts(self, positional: int, keywords: dict[str, Any]) -> bool:
        rest = self.names[positional:]
        return (
            positional <= len(self.names)
            and all(name in rest for name in keywords)
            and all(name in keywords or name in self.keywords for name in rest)
        )

    def call(self, target: Callable[..., Any], args: tuple[Any, ...], keywords: dict[str, Any]) -> Any:
        given = dict(zip(self.names, args, strict=False), **keywords)
        if self.scalar and isinstance(given[self.scalar], float):
            like = next(given[name] for name in _TYPED if name in given)
            given[self.scalar] = scalar(given[self.scalar], like.dtype)
        options = {ours: lower(given[name]) for name, ours in self.keywords.items() if ours and name in given}
        core = reporter()
        return core.call(core.site(), target, *[lower(given[name]) for name in self.required], **options)

    def __str__(self) -> str:
        return ", ".join(f"{name}=..." if name in self.keywords else name for name in self.names)


def forward(
    name: str, target: Callable[..., Any], *overloads: str, returns: DataType | None = None
) -> Callable[..., Any]:
    """The function `asc.<name>`. It calls `target` by the first of `overloads` that fits its arguments."""
    forms = [Form(text) for text in overloads or ("",)]
    usage = "\n".join(f"  asc.{name}({form})" for form in forms)

    def function(*args: Any, **keywords: Any) -> Any:
        for form in forms:
            if form.accepts(len(args), keywords):
                value = form.call(target, args, keywords)
                return value if returns is None else result(value, returns)
        given = ", ".join([f"{len(args)} positional arguments", *keywords])
        raise TypeError(f"no form of asc.{name} takes {given}; write one of\n{usage}")

    function.__name__ = function.__qualname__ = name
    function.__doc__ = f"{usage}\n\n{target.__doc__ or ''}"
    return function
