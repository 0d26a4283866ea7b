import pickle

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import npusim
from npusim import ascendc as ac
from npusim.recording import walker
from npusim.recording.data import Tiles

X = np.arange(350, dtype=np.float32)


def failed(twice, x=X, **keywords):
    with pytest.raises(npusim.KernelFault) as caught:
        twice.run(x, **keywords)
    return caught.value.run


def fault_of(run):
    (walk,) = (walk for walk in run.recording.walks if walk.fault is not None)
    return walk, walk.steps[walk.fault]


def test_what_is_kept_follows_the_options(twice):
    assert twice.run(X, options=npusim.Options(record="none")).recording is None
    summary = twice.run(X, options=npusim.Options(record="summary")).recording
    assert (summary.cores, summary.instructions, summary.walks) == (4, 3 * (3 * 4 + 2), [])
    assert [walk.core for walk in twice.run(X).recording.walks] == [0, 3]
    with pytest.raises(npusim.KernelFault) as caught:
        twice(X, bug="overread")
    assert caught.value.run.recording is None


def test_timing_fills_the_run_also_after_a_fault(twice):
    assert twice.run(X).time_us is None
    run = twice.run(X, timing=True)
    assert run.time_us == run.timeline.time_us > 0
    assert run.timeline.complete
    assert not failed(twice, bug="overread", timing=True).timeline.complete


def test_ub_is_mapped_with_what_was_used(twice):
    regions = twice.run(X).recording.regions
    assert [(r.label, r.address, r.size, r.used) for r in regions] == [
        ("inbox #0", 0, 128, 128),
        ("inbox #1", 128, 128, 128),
        ("outbox", 256, 256, 128),
    ]


@settings(max_examples=150, derandomize=True, deadline=None)
@given(st.integers(1, 5), st.integers(1, 3), st.integers(0, 4), st.integers(-9, 9), st.integers(1, 5))
def test_the_tile_over_a_byte_is_that_of_a_plain_replay(length, bursts, gap, step, count):
    tiles = Tiles(50, length, bursts, length + gap, first=7, step=step, count=count)
    owners = {
        50 + index * step + burst * (length + gap) + byte: 7 + index
        for index in range(count)
        for burst in range(bursts)
        for byte in range(length)
    }
    assert [tiles.last_over(byte) for byte in range(130)] == [owners.get(byte) for byte in range(130)]


def test_a_step_has_its_line_states_and_values(twice, line_of):
    steps = twice.run(X).recording.walks[0].steps
    names = [
        "InitBuffer",
        "InitBuffer",
        "InitBuffer",
        "AllocTensor",
        "DataCopyPad",
        "EnQue",
        "DeQue",
        "AllocTensor",
        "Muls",
    ]
    assert [step.name for step in steps[:9]] == names
    muls = steps[8]
    assert muls.place[1] == line_of("ac.Muls")
    assert list(muls.states) == ["dequeued", "free", "occupied"]
    result = muls.accesses[1]
    assert all(result.before.undefined)
    assert np.frombuffer(result.after.data, np.float32).tolist() == [0, 2, 4, 6, 8, 58, 60, 62]


@pytest.mark.parametrize("on_fault", ["raise", "report"])
def test_a_late_fault_on_a_middle_core_is_kept_and_the_rest_is_bounded(twice, line_of, on_fault):
    run = npusim.run_operator(
        twice, shape=(2400,), attrs={"bug": "overread"}, on_fault=on_fault,
        overrides={"per_core": 800, "per_tile": 8, "block_dim": 3},
    )  # fmt: skip
    walk, step = fault_of(run)
    assert (walk.core, step.name, step.place[1]) == (1, "error[out-of-bounds]", line_of("# the load"))
    assert step.position == 3 + 99 * 11 + 1  # the buffers, 99 tiles, and the last one's AllocTensor
    assert walk.steps[walk.fault - 1].name == "AllocTensor"
    assert all(len(w.steps) <= walker.FIRST_STEPS + walker.LAST_STEPS < w.length for w in run.recording.walks)


def test_a_fault_found_at_the_end_is_put_at_its_line(twice, line_of):
    walk, step = fault_of(failed(twice, bug="uninitialized", bad_core=2))
    assert (walk.core, step.name) == (2, "error[uninitialized]")
    assert walk.steps[walk.fault - 1].place[1] == step.place[1] == line_of("# the store")


def test_cores_that_meet_keep_their_own_steps():
    def kernel():
        ac.SetFlag(ac.HardEvent.MTE2_V, ac.GetBlockIdx())
        ac.SyncAll()
        ac.WaitFlag(ac.HardEvent.MTE2_V, ac.GetBlockIdx())

    for core, walk in enumerate(npusim.launch(kernel, block_dim=2).recording.walks):
        names = [step.name for step in walk.steps]
        assert names == [f"SetFlag MTE2_V {core}", "PipeBarrier", "SyncAll", f"WaitFlag MTE2_V {core}"]


def test_a_recording_is_plain_data(twice):
    recording = twice.run(X).recording
    assert pickle.loads(pickle.dumps(recording)) == recording


def test_a_copy_is_shown_in_the_type_that_its_buffer_had_then():
    def kernel():
        pipe, space = ac.TPipe(), ac.TBuf()
        pipe.InitBuffer(space, 128)
        ac.Duplicate(space.Get(np.float32), 1.5, 16)
        ac.DataCopy(space.Get(np.float32)[16], space.Get(np.float32), 16)
        space.Get(np.int16)

    copied = npusim.launch(kernel).recording.walks[0].steps[-1].accesses[1]
    assert (copied.elements, np.frombuffer(copied.after.data, copied.dtype).tolist()) == (16, [1.5] * 8)
