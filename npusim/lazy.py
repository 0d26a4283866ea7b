"""Packages whose names are imported on first use, so that a run loads only the modules that it needs."""

import ast
from collections.abc import Callable
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import Any


@cache
def exports(package: str) -> dict[str, str]:
    """The names that `package` imports under `if TYPE_CHECKING:`, each with its module.

    So editors and the interpreter read one list. `from x import *` there stands for the exports of x.
    """
    source = Path(__file__).parent.joinpath(*package.split(".")[1:], "__init__.py").read_bytes()
    block = next(node for node in ast.parse(source).body if isinstance(node, ast.If))
    homes: dict[str, str] = {}
    for node in block.body:
        assert isinstance(node, ast.ImportFrom) and node.module
        for alias in node.names:
            homes |= exports(node.module) if alias.name == "*" else {alias.name: node.module}
    return homes


def load_on_use(namespace: dict[str, Any], otherwise: Callable[[str], Any] | None = None) -> None:
    """Give the package with these globals its `__all__`, `__dir__` and `__getattr__`.

    `otherwise` answers for a name that the package does not export.
    """
    package = namespace["__name__"]
    homes = exports(package)

    def load(name: str) -> Any:
        if name in homes:
            return namespace.setdefault(name, getattr(import_module(homes[name]), name))
        if otherwise is None:
            raise AttributeError(f"module {package!r} has no attribute {name!r}")
        return otherwise(name)

    namespace.update(__all__=sorted(homes), __dir__=lambda: [*namespace, *homes], __getattr__=load)
