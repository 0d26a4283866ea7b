"""A pyasc kernel as an Operator's kernel."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest

import npusim
import npusim.pyasc

EXAMPLE = Path(__file__).parents[2] / "examples" / "scale_pyasc.py"
FEW = npusim.load_soc("ascend910b").replace(vector_cores=2)
X = np.arange(64, dtype=np.float32)

with npusim.pyasc.install():
    import asc


class AsStruct(asc.Struct):
    count = asc.Field(asc.int32)


@dataclass
class AsDataclass:
    count: int


@asc.jit
def double(x, y, count):
    source, target = asc.GlobalTensor(), asc.GlobalTensor()
    source.set_global_buffer(x)
    target.set_global_buffer(y)
    local = asc.LocalTensor(x.dtype, asc.TPosition.VECIN, 0, 64)
    asc.data_copy(local, source, count=count)
    asc.add(local, local, local, count=count)
    asc.data_copy(target, local, count=count)


@asc.jit(insert_sync=True)
def by_name(x, y, count: int):
    double(x, y, count)


@asc.jit(insert_sync=True)
def whole(x, y, tiling):
    double(x, y, tiling.count)


@asc.jit(insert_sync=True)
def with_workspace(x, y, scratch, tiling):
    asc.static_assert(scratch.dtype == asc.uint8)
    double(x, y, tiling.count)


@asc.jit(auto_sync=False)
def unordered(x, y, count: int):
    double(x, y, count)


@asc.jit(insert_sync=True)
def through_workspace(x, y, scratch, count: int):
    double(x, scratch, count)
    double(scratch, y, count)


def operator(kernel, data, **template):
    return npusim.Operator(
        "double", inputs="x", outputs="y", dtypes="float32", kernel=kernel, golden=lambda x: 2 * x,
        tiling=lambda ctx: npusim.Tiling(1, data(count=ctx.inputs["x"].size), 0, template, 256),
    )  # fmt: skip


@pytest.mark.parametrize("data", [AsStruct, AsDataclass, dict])
@pytest.mark.parametrize("kernel", [by_name, whole, with_workspace])
def test_the_tiling_reaches_the_kernel_and_can_be_overridden(kernel, data):
    op = operator(kernel, data)
    assert op(X).tolist() == (2 * X).tolist()
    with pytest.raises(npusim.KernelFault, match="unwritten-output"):
        op(X, overrides={"count": 32})


def test_a_dtype_in_the_template_is_the_workspaces():
    assert operator(through_workspace, dict, scratch=np.float32)(X).tolist() == (4 * X).tolist()


def test_the_options_of_jit_hold():
    with pytest.raises(npusim.KernelFault, match=r"error\[race\]") as raised:
        operator(unordered, dict)(X)
    assert raised.value.finding.source.startswith("asc.add(")


def test_a_size_that_int32_cannot_hold_is_found_in_the_tiling():
    with pytest.raises(npusim.KernelFault, match="integer-overflow") as raised:
        operator(by_name, dict)(npusim.Spec((2**31,), "float32"))
    assert "npusim.Tiling(" in raised.value.finding.source


def test_a_parameter_with_no_value_is_named():
    with pytest.raises(npusim.InputError, match="nothing is given for 'count' of by_name"):
        operator(by_name, lambda count: {"length": count})(X)


def test_check_finds_a_dropped_tail_and_passes_the_example(tmp_path):
    quick = {"soc": FEW, "dtype": "float32", "effort": 0.1, "fail_fast": True}
    assert npusim.check(EXAMPLE, **quick).ok
    (tmp_path / "op.py").write_text(EXAMPLE.read_text().replace("x.nbytes % 32 or ", ""))
    assert not npusim.check(tmp_path / "op.py", **quick).ok


def test_blame_and_tune_work_on_it():
    study = npusim.precision(EXAMPLE, soc=FEW, dtype="float16", shape=(256,), blame=True)
    assert [line.source[:9] for line in study.variants[0].outputs["y"].blame.lines] == ["asc.muls("]
    ranking = npusim.tune(EXAMPLE, npusim.Spec((8192,), "float32"), vary={"TILE": [64, 2048]}, soc=FEW)
    assert [candidate.label for candidate in ranking.candidates] == ["TILE=2048", "TILE=64"]
