"""What is built in, found without loading any operator."""

import ast
from importlib import import_module
from pathlib import Path
from typing import Any

from npusim.chips.soc import list_socs, load_soc

KERNELS = "npusim.kernels"

_FIGURES = ("vector_cores", "clock_mhz", "ub_size")


def _folder() -> Path:
    return Path(import_module(KERNELS).__path__[0])


def list_operators() -> list[str]:
    """The names of the built-in operators."""
    return sorted(path.parent.name for path in _folder().glob("[a-z]*/__init__.py"))


def operator_summaries() -> dict[str, str]:
    """The built-in operators' names, each with the first line of its package's docstring."""
    sources = {name: (_folder() / name / "__init__.py").read_bytes() for name in list_operators()}
    return {
        name: (ast.get_docstring(ast.parse(text)) or "").partition("\n")[0] for name, text in sources.items()
    }


def catalog() -> dict[str, Any]:
    """`operators` and `socs` are the names that commands take; `summaries` and `families` describe them."""
    summaries = operator_summaries()
    families: dict[str, Any] = {
        family: {
            "default": load_soc(family).name,
            "variants": {name: {key: getattr(load_soc(name), key) for key in _FIGURES} for name in names},
        }
        for family, names in list_socs().items()
    }
    socs = [*families, *(name for family in families.values() for name in family["variants"])]
    return {"operators": list(summaries), "socs": socs, "summaries": summaries, "families": families}
