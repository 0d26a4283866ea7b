"""A bit-accurate simulator of the Ascend NPU kernel pipeline. Names load on first use, for a quick import."""

# ruff: noqa: F401
from importlib import import_module
from typing import TYPE_CHECKING, Any

from npusim import compiled, lazy  # `compiled` decides where the machine is imported from, so it comes first
from npusim.version import __version__

if TYPE_CHECKING:
    from npusim.chips.soc import Soc, list_socs, load_soc
    from npusim.errors import InputError
    from npusim.findings.log import Finding, KernelFault
    from npusim.formats.tensors import load_tensor, save_tensor
    from npusim.frontends.cpp.kernel import load_kernel
    from npusim.frontends.cpp.operator import cpp_operator
    from npusim.frontends.cpp.programs.program import run_program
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
    from npusim.host.torch_op import torch_op
    from npusim.machine.options import Options
    from npusim.numerics.measures import Accuracy, Tolerance
    from npusim.report.files import save_report, save_trace
    from npusim.studies.cases.runner import run_cases
    from npusim.studies.check import assert_correct, check, check_all
    from npusim.studies.diff import diff
    from npusim.studies.precision import precision
    from npusim.studies.run import run_operator
    from npusim.studies.tune import tune


def _package(name: str) -> Any:
    if name not in ("acl", "ascendc", "pyasc"):
        raise AttributeError(f"module 'npusim' has no attribute {name!r}")
    return import_module(f"{__name__}.{name}")


lazy.load_on_use(globals(), _package)
