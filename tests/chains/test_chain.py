"""npusim.Chain, as a user builds one."""

import pickle
from dataclasses import dataclass

import numpy as np
import pytest

import npusim
from npusim import ascendc as ac

X = np.arange(64, dtype=np.float32).reshape(4, 16)


@dataclass
class ScaleTiling:
    total: int
    factor: float


def scale_kernel(x, y, workspace, tiling):
    pipe, queue = ac.TPipe(), ac.TQue(ac.TPosition.VECIN, 1)
    pipe.InitBuffer(queue, 1, 4096)
    local = queue.AllocTensor(np.float32)
    ac.DataCopy(local, x, tiling.total)
    ac.PipeBarrier(ac.PIPE_ALL)
    ac.Muls(local, local, tiling.factor, tiling.total)
    ac.PipeBarrier(ac.PIPE_ALL)
    ac.DataCopy(y, local, tiling.total)
    queue.FreeTensor(local)


def scale_named(name):
    return npusim.Operator(
        name,
        inputs=["x"],
        outputs=["y"],
        dtypes=[np.float32],
        attrs={"factor": 2.0},
        tiling=lambda ctx: npusim.Tiling(1, ScaleTiling(ctx.inputs["x"].size, ctx.attrs["factor"])),
        kernel=scale_kernel,
    )


first, second = scale_named("first"), scale_named("second")


def chain(steps, outputs=("y",), **keywords):
    return npusim.Chain("mine", inputs=["x"], outputs=outputs, dtypes=[np.float32], steps=steps, **keywords)


six_times = chain(
    lambda ctx, x: ctx.call(second, ctx.transpose(ctx.call(first, x), (1, 0)), factor=ctx.attrs["last"]),
    attrs={"last": 3.0},
    golden=lambda x, last: 2 * last * x.T,
)


def test_it_is_called_like_an_operator(soc):
    np.testing.assert_array_equal(six_times(X, soc=soc), 6 * X.T)
    np.testing.assert_array_equal(six_times(x=X, last=0.5, soc=soc), X.T)


def test_a_run_lists_kernels_and_moves():
    run = six_times.run(X)
    assert run.ok and run.complete and run.accuracy["y"].max_ulp == 0
    assert [(step.name, step.tiling.data.factor) for step in run.steps] == [("first", 2), ("second", 3)]
    assert str(run.sequence[1]) == "Transpose(1, 0): float32[4, 16] -> float32[16, 4]"
    assert run.sequence[::2] == run.steps
    assert six_times.tile(X) == [step.tiling for step in run.steps]


def test_a_dry_run_has_shapes_and_finds_faults():
    run = six_times.run(npusim.Spec((4, 16), np.float32))
    assert run.ok and run.complete and run.outputs == {"y": npusim.Spec((16, 4), np.float32)}
    with pytest.raises(npusim.KernelFault, match="out-of-bounds"):
        six_times.run(npusim.Spec((400, 16), np.float32))


def test_a_fault_carries_the_whole_run_so_far():
    with pytest.raises(npusim.KernelFault) as caught:
        six_times(X, overrides={"second.total": 2048})
    run = caught.value.run
    assert (run.name, run.complete, [step.ok for step in run.steps]) == ("mine", False, [True, False])
    assert caught.value.finding.file == __file__ and run.findings[0].kind == "out-of-bounds"


def test_findings_of_one_line_are_folded_across_steps():
    run = six_times.run(X, overrides={"total": 65}, on_fault="report")
    folded = [finding for finding in run.findings if finding.kind == "truncated-copy"]
    own = [finding for finding in run.steps[0].findings if finding.kind == "truncated-copy"]
    assert [finding.count for finding in folded] == [2, 2] and [finding.count for finding in own] == [1, 1]


def test_a_wrong_result_is_a_mismatch_at_the_steps():
    run = chain(lambda ctx, x: ctx.call(first, x), golden=lambda x: x).run(X)
    assert [(finding.kind, finding.file) for finding in run.findings] == [("mismatch", __file__)]


def test_an_override_reaches_every_step_or_one():
    np.testing.assert_array_equal(six_times(X, overrides={"factor": 5}), 25 * X.T)
    np.testing.assert_array_equal(six_times(X, overrides={"first.factor": 1, "factor": 5}), 5 * X.T)
    with pytest.raises(npusim.InputError, match="'factr'; they have total, factor"):
        six_times(X, overrides={"factr": 5})


def test_the_time_is_that_of_the_kernels_end_to_end():
    run = six_times.run(X, timing=True)
    one, two = (step.timeline for step in run.steps)
    assert run.time_us == run.timeline.time_us == one.time_us + two.time_us > 0
    starts = [span.start for span in one.spans["V"]] + [span.start + one.time_us for span in two.spans["V"]]
    assert [span.start for span in run.timeline.spans["V"]] == starts
    assert six_times.run(X).time_us is None


def test_a_chain_within_a_chain_joins_its_list():
    run = chain(lambda ctx, x: ctx.call(first, ctx.call(six_times, x, last=4.0))).run(X)
    assert [step.name for step in run.steps] == ["first", "second", "first"]
    np.testing.assert_array_equal(run.outputs["y"], 16 * X.T)


def test_outputs_share_no_memory():
    def steps(ctx, x):
        doubled = ctx.call(first, x)
        return x, doubled, doubled, ctx.broadcast(x, (2, 4, 16))

    arrays = [X, *chain(steps, outputs=list("abcd"))(X)]
    assert all(array.flags.c_contiguous and array.flags.writeable for array in arrays)
    assert not any(np.shares_memory(a, b) for i, a in enumerate(arrays) for b in arrays[:i])


def test_steps_cannot_change_an_input():
    with pytest.raises(ValueError, match="read-only"):
        chain(lambda ctx, x: x.fill(0))(X)


@pytest.mark.parametrize(
    ("steps", "message"),
    [
        (lambda ctx, x: None, "must return a tensor for each of y"),
        (lambda ctx, x: (x, x), "must return a tensor for each of y"),
        (lambda ctx, x: ctx.call(scale_kernel, x), "takes an Operator or a Chain"),
        (lambda ctx, x: ctx.call(first, x, soc="ascend950"), "a step cannot set 'soc'"),
        (lambda ctx, x: ctx.call(first, x, size=1), "first has no attribute 'size'"),
        (lambda ctx, x: ctx.transpose(x, (0, 0)), "no permutation"),
        (lambda ctx, x: ctx.broadcast(x, (8, 16)), "cannot broadcast"),
        (lambda ctx, x: ctx.reshape(x, (5,)), "cannot reshape"),
        (lambda ctx, x: ctx.reshape(x, (64,)), r"steps give float32\[64\] for 'y', but its infer says"),
    ],
)
@pytest.mark.parametrize("x", [X, npusim.Spec(X.shape, X.dtype)], ids=["values", "dry"])
def test_mistakes_in_the_steps_are_named(steps, message, x):
    with pytest.raises(npusim.InputError, match=message):
        chain(steps, infer=lambda ctx: ctx.inputs["x"])(x)


def test_init_belongs_to_a_step():
    with pytest.raises(npusim.InputError, match="init or alias on a step"):
        chain(lambda ctx, x: x, outputs=[npusim.Output("y", init=0)])


def test_a_built_in_chain_travels_to_a_worker():
    std_mean = npusim.load_operator("std_mean")
    assert pickle.loads(pickle.dumps(std_mean)) is std_mean


@pytest.mark.parametrize(
    "move",
    [
        lambda x: x.T,
        lambda x: x.reshape(-1, 8).transpose(1, 0).copy(),
        lambda x: x[1:3, None, ::2].squeeze(1),
        lambda x: x.flatten()[: len(x) * 2],
        lambda x: np.broadcast_to(np.expand_dims(x[0], 0), (3, 16)),
        lambda x: np.moveaxis(np.reshape(x, (2, 2, 16)), 0, -1).swapaxes(0, 1),
    ],
)
def test_numpy_views_work_with_and_without_data(move):
    moving = chain(lambda ctx, x: ctx.call(second, x=move(ctx.call(first, x.reshape(4, 16)))))
    np.testing.assert_array_equal(moving(X), 4 * move(X))
    run = moving.run(npusim.Spec(X.shape, X.dtype))
    assert type(run.outputs["y"]) is npusim.Spec and run.outputs["y"].shape == move(X).shape
    assert moving.tile(X)[1].data.total == move(X).size


def test_a_dry_move_takes_no_memory():
    flat = chain(lambda ctx, x: ctx.reshape(x.T.reshape(-1), (2, -1)).T)
    assert flat(npusim.Spec((1 << 20, 1 << 20), np.float32)) == npusim.Spec((1 << 39, 2), np.float32)


@pytest.mark.parametrize("compute", [lambda x: 2 * x, np.sqrt, np.sum, np.asarray, lambda x: x.astype(int)])
def test_host_arithmetic_in_a_dry_run_says_what_to_do(compute):
    with pytest.raises(TypeError, match=r"values of a float32\[4, 16\] on the host.*compute with ctx.call"):
        chain(lambda ctx, x: compute(x)).tile(X)


def test_steps_that_are_no_function_are_refused_at_once():
    with pytest.raises(npusim.InputError, match="must be a function"):
        chain([first, second])
