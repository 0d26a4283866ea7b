"""What is built in, found without loading any operator."""

import ast
from importlib.resources import files
from pathlib import Path
from typing import Any

from npusim.machine.soc import list_socs, load_soc

_FIGURES = ("vector_cores", "clock_mhz", "ub_size")


def operator_summaries() -> dict[str, str]:
    """The built-in operators' names, each with the first line of its package's docstring."""
    packages = sorted(Path(str(files("npusim.kernels"))).glob("[a-z]*/__init__.py"))
    return {
        path.parent.name: (ast.get_docstring(ast.parse(path.read_bytes())) or "").partition("\n")[0]
        for path in packages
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
