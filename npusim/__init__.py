"""A bit-accurate simulator of the Ascend NPU kernel pipeline. Names load on first use, for a quick import."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

__version__ = "0.1.0"

# ruff: noqa: F401
if TYPE_CHECKING:
    from npusim.chips.soc import Soc, list_socs, load_soc
    from npusim.errors import InputError
    from npusim.findings.log import Finding, KernelFault
    from npusim.host.catalog import catalog, list_operators
    from npusim.host.chain.chain import Chain, ChainContext
    from npusim.host.launch import launch
    from npusim.host.loading import load_operator
    from npusim.host.operator import Operator
    from npusim.host.parameters import Attr, Input, Output
    from npusim.host.run import Run
    from npusim.host.scaffold import new_operator
    from npusim.host.spec import Spec
    from npusim.host.tiling import Tiling, TilingContext, ceil_align, ceil_div, floor_align
    from npusim.machine.options import Options
    from npusim.numerics.measures import Accuracy, Tolerance
    from npusim.report.files import save_report, save_trace
    from npusim.studies.run import run_operator

_MODULES = {
    "errors": "InputError",
    "formats.tensors": "load_tensor save_tensor",
    "host.catalog": "catalog list_operators",
    "host.chain.chain": "Chain ChainContext",
    "host.launch": "launch",
    "host.loading": "load_operator",
    "host.operator": "Operator",
    "host.parameters": "Attr Input Output",
    "host.run": "Run",
    "studies.run": "run_operator",
    "host.scaffold": "new_operator",
    "host.spec": "Spec",
    "host.tiling": "Tiling TilingContext ceil_align ceil_div floor_align",
    "findings.log": "Finding KernelFault",
    "machine.options": "Options",
    "chips.soc": "Soc list_socs load_soc",
    "numerics.measures": "Accuracy Tolerance",
    "report.files": "save_report save_trace",
    "studies.cases.runner": "run_cases",
    "studies.check": "check assert_correct",
    "studies.precision": "precision",
    "studies.tune": "tune",
}
_HOMES = {name: module for module, names in _MODULES.items() for name in names.split()}
_PACKAGES = ("acl", "ascendc", "pyasc")

__all__ = sorted(_HOMES)


def __getattr__(name: str) -> Any:
    if name in _PACKAGES:
        return import_module(f"{__name__}.{name}")
    if name not in _HOMES:
        raise AttributeError(f"module 'npusim' has no attribute {name!r}")
    value = globals()[name] = getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
    return value


def __dir__() -> list[str]:
    return [*__all__, *_PACKAGES]
