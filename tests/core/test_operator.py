"""What an Operator's declaration means, and what `launch` does with its arguments."""

import copy
import gc
import re
import subprocess
import sys
import weakref
from collections import namedtuple
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest

import npusim
from npusim import ascendc as ac

F32 = np.float32
RAMP = np.arange(8, dtype=F32)


def add_up(target, *sources, scale=1):
    """target = scale * the sum of the sources, eight elements each."""
    total, part = (ac.LocalTensor(F32, ac.TPosition.VECCALC, address, 8) for address in (0, 32))
    ac.Duplicate(total, 0, 8)
    for source in sources:
        ac.PipeBarrier(ac.PIPE_ALL)
        ac.DataCopy(part, source, 8)
        ac.PipeBarrier(ac.PIPE_ALL)
        ac.Axpy(total, part, scale, 8)
    ac.PipeBarrier(ac.PIPE_ALL)
    ac.DataCopy(target, total, 8)


def operator(
    kernel, inputs=("x",), outputs=("y",), tiling=lambda ctx: npusim.Tiling(1), dtypes=(F32,), **more
):
    return npusim.Operator(
        "op", inputs=inputs, outputs=outputs, dtypes=dtypes, tiling=tiling, kernel=kernel, **more
    )


def test_an_optional_input_arrives_as_none():
    def kernel(x, bias, y, workspace, data):
        add_up(y, x, *([] if bias is None else [bias]))

    op = operator(kernel, ["x", npusim.Input("bias", optional=True)])
    assert op(RAMP).tolist() == RAMP.tolist()
    assert op(RAMP, bias=RAMP).tolist() == (2 * RAMP).tolist()
    with pytest.raises(npusim.InputError, match="needs the input 'x'"):
        op(bias=RAMP)


def test_a_tensor_list():
    def kernel(xs, y, workspace, data):
        tensors = ac.ListTensorDesc(xs)
        add_up(y, *(tensors.GetDataPtr(F32, i) for i in range(tensors.GetSize())))

    op = operator(kernel, [npusim.Input("xs", many=True)], golden=sum)
    run = op.run([RAMP, RAMP, RAMP])
    assert run.ok and run.outputs["y"].tolist() == (3 * RAMP).tolist()


def test_tiling_reads_a_value_input_even_in_a_dry_run():
    op = operator(
        lambda x, k, y, workspace, data: add_up(y, x, scale=data),
        ["x", npusim.Input("k", value=True)],
        dtypes=[{"x": F32, "k": np.int32, "y": F32}],
        infer=lambda ctx: ctx.inputs["x"],
        tiling=lambda ctx: npusim.Tiling(1, int(ctx.inputs["k"].value[0])),
    )
    assert op(RAMP, np.int32([5])).tolist() == (5 * RAMP).tolist()
    run = op.run(npusim.Spec((8,), F32), np.int32([5]))
    assert run.dry and run.complete and run.tiling.data == 5


def test_an_alias_overwrites_a_copy_of_its_input():
    op = operator(lambda x, y, workspace, data: add_up(x, x, x), outputs=[npusim.Output("y", alias="x")])
    x = RAMP.copy()
    assert op(x).tolist() == (2 * RAMP).tolist() and x.tolist() == RAMP.tolist()


def test_an_output_with_init_need_not_be_written():
    assert operator(lambda *_: None, outputs=[npusim.Output("y", init=7)])(RAMP).tolist() == [7] * 8
    with pytest.raises(npusim.KernelFault, match="unwritten-output"):
        operator(lambda *_: None)(RAMP)


def test_dtypes_by_chip():
    op = operator(lambda *_: None, dtypes={"ascend910b": [F32], "ascend950": [F32, np.int64]})
    x = npusim.Spec((8,), np.int64)
    assert op.tile(x, soc="Ascend950PR_9599").block_dim == 1
    with pytest.raises(npusim.InputError, match="does not take dtype int64 on Ascend910B1"):
        op.tile(x)


def test_the_key_the_template_and_the_overrides_reach_the_kernel():
    @dataclass
    class Data:
        scale: ac.uint8_t

    def kernel(x, y, workspace, data, TIMES):
        assert type(data.scale) is ac.uint8_t
        add_up(y, *[x] * TIMES, scale=data.scale if ac.TILING_KEY_IS(3) else 0)

    op = operator(kernel, tiling=lambda ctx: npusim.Tiling(1, Data(2), key=3, template={"TIMES": 2}))
    assert op(RAMP)[1] == 4 and op(RAMP, overrides={"scale": 10})[1] == 20
    with pytest.raises(npusim.KernelFault, match="integer-overflow"):
        op(RAMP, overrides={"scale": 256})


def test_a_mismatch_is_reported_and_never_raised():
    op = operator(lambda x, y, workspace, data: add_up(y, x), golden=lambda x: x * 1.01)
    assert [finding.kind for finding in op.run(RAMP).findings] == ["mismatch"]
    assert op(RAMP).tolist() == RAMP.tolist()
    op.tolerance = npusim.Tolerance(rtol=0.02, atol=0)
    assert op.run(RAMP).ok


@pytest.mark.parametrize(
    ("more", "cause"),
    [
        ({"attrs": {"soc": 1}}, "option of every run"),
        ({"outputs": ["x"]}, "'x' twice"),
        ({"outputs": [npusim.Output("y", alias="z")]}, "no input"),
        ({"dtypes": [{"z": F32}]}, "no input or output"),
    ],
)
def test_a_bad_declaration_is_refused(more, cause):
    with pytest.raises(npusim.InputError, match=cause):
        operator(lambda *_: None, **more)


def test_launch_writes_in_place_through_a_strided_array():
    whole = np.zeros(16, F32)
    assert npusim.launch(add_up, whole[::2], RAMP, RAMP).ok
    assert whole[::2].tolist() == (2 * RAMP).tolist() and not whole[1::2].any()


def test_launch_takes_torch_tensors():
    torch = pytest.importorskip("torch")
    y = torch.zeros(8)
    npusim.launch(add_up, y, torch.arange(8.0))
    assert y.tolist() == RAMP.tolist()


def test_an_exception_in_a_kernel_is_the_users_own_and_names_the_core():
    with pytest.raises(ZeroDivisionError) as error:
        npusim.launch(lambda: 1 // (ac.GetBlockIdx() - 2), block_dim=4)
    assert error.value.__notes__ == ["in the kernel, on core 2 of 4"]


@pytest.mark.parametrize(
    ("call", "advice"),
    [
        (lambda: ac.DataCopyPadd, "DataCopyPad"),
        (lambda: ac.TQue(ac.TPosition.VECIN, 1).Dequeue, "DeQue"),
        (lambda: ac.GlobalTensor(F32).set_global_buffer, "SetGlobalBuffer"),
    ],
)
def test_a_misspelt_name_suggests_the_right_one(call, advice):
    with pytest.raises(AttributeError, match=f"did you mean '{advice}'"):
        npusim.launch(call)


@pytest.mark.parametrize("call", [lambda: ac.Mmad(), lambda: ac.TPipe().GetBaseAddr(0)])
def test_a_vendor_name_that_we_lack_is_not_modelled(call):
    with pytest.raises(npusim.KernelFault, match=r"not-modelled.*the gap is ours"):
        npusim.launch(call)


def test_importing_loads_nothing_heavy():
    code = "import sys, npusim; npusim.Operator, npusim.ascendc; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"matplotlib", "torch", "dask", "rich", "jinja2"} & set(loaded)


def test_kernels_and_examples_use_only_the_public_interface():
    root = Path(__file__).parents[2]
    public = {"npusim", "npusim.acl", "npusim.ascendc"}
    files = [*root.glob("kernels/**/*.py"), *root.glob("examples/*.py")]
    used = {
        name
        for f in files
        for name in re.findall(r"^\s*(?:from|import) (npusim[\w.]*)", f.read_text("utf-8"), re.M)
    }
    assert "npusim" in used
    assert {name for name in used if not name.startswith("npusim.kernels")} <= public


def test_a_ufunc_as_golden_is_given_no_attributes():
    op = operator(lambda x, y, workspace, data: add_up(y, x), golden=np.abs, attrs={"order": 3})
    assert op.run(RAMP).accuracy["y"].ok


def test_a_goldens_starred_parameter_is_no_attribute():
    op = operator(lambda x, y, workspace, data: add_up(y, x), golden=lambda *a: abs(a[0]), attrs={"a": 3})
    assert op.run(RAMP).accuracy["y"].ok


@pytest.mark.parametrize("name", ["atan_grad", "batch_norm_stats"])
def test_a_call_frees_its_tensors_without_the_garbage_collector(name):
    op, x = npusim.load_operator(name), np.ones((40, 3, 999), F32)
    gone = weakref.ref(x)
    gc.disable()
    try:
        op(*[x] * len(op.inputs))
        del x
        assert gone() is None
    finally:
        gc.enable()


@pytest.mark.parametrize("duplicate", [copy.copy, copy.deepcopy])
def test_changing_a_copy_leaves_the_built_in_alone(duplicate):
    twin = duplicate(npusim.load_operator("tan"))
    twin.golden = np.cos
    assert not twin.run(RAMP).ok and npusim.load_operator("tan").run(RAMP).ok


def test_a_race_names_the_latest_of_several_writers():
    def kernel(x, y):
        local = ac.LocalTensor(F32, ac.TPosition.VECIN, 0, 8)
        ac.DataCopy(local, x, 8)
        ac.SetFlag(ac.HardEvent.MTE2_V, 0)
        ac.WaitFlag(ac.HardEvent.MTE2_V, 0)
        ac.Maxs(local, local, 0, 8)
        ac.DataCopy(y, local, 8)

    (finding,) = npusim.launch(kernel, RAMP.copy(), RAMP.copy(), on_fault="report").findings
    assert finding.count == 1 and "no V_MTE3 event" in finding.message and "Maxs on V" in finding.message


def test_an_attributes_default_is_always_legal():
    op = operator(lambda *_: None, attrs={"mode": npusim.Attr("a", choices=("b",))})
    assert op.tile(RAMP, mode="a") == op.tile(RAMP, mode="b")
    with pytest.raises(npusim.InputError, match="one of a, b, not 'c'"):
        op.tile(RAMP, mode="c")


class PlainData:
    def __init__(self, length):
        self.length = length


@pytest.mark.parametrize("kind", [dict, PlainData, namedtuple("Data", "length")])
def test_an_override_reaches_tiling_data_of_any_kind(kind):
    tiling = npusim.Tiling(2, kind(length=64))
    changed = tiling.overridden({"length": 32, "block_dim": 1})
    assert (changed.fields, changed.block_dim) == ({"length": 32}, 1)
    assert tiling.fields == {"length": 64}
