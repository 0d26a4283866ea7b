"""Expected cycles are derived from the figures of configs/timing."""

import dataclasses
import gc
import itertools
import json
import pickle
import tracemalloc
import weakref

import numpy as np
import pytest

import npusim
from npusim import Spec
from npusim import ascendc as ac
from npusim.timing import Recorder, chrome_trace, explain

F32 = np.float32
MHZ = 1850
HBM = 1.47e6 / MHZ


def timed(kernel, *args, block_dim=1, **options):
    options = npusim.Options(timing=True, record="none", **options)
    return npusim.launch(kernel, *args, block_dim=block_dim, options=options).timeline


def at(address, count, dtype=F32):
    return ac.LocalTensor(dtype, ac.TPosition.VECCALC, address, count)


def cycles(span, mhz=MHZ):
    return (span.end - span.start) * mhz


def pipeline(x, y, tile, buffers, rounds):
    """`rounds` Exps on each tile of this block's share."""
    share = x.GetSize() // ac.GetBlockNum()
    pipe, loads, stores = ac.TPipe(), ac.TQue(ac.TPosition.VECIN, 1), ac.TQue(ac.TPosition.VECOUT, 1)
    pipe.InitBuffer(loads, buffers, tile * 4)
    pipe.InitBuffer(stores, buffers, tile * 4)
    for offset in range(ac.GetBlockIdx() * share, (ac.GetBlockIdx() + 1) * share, tile):
        ac.DataCopy(a := loads.AllocTensor(F32), x[offset], tile)
        loads.EnQue(a)
        a, b = loads.DeQue(), stores.AllocTensor(F32)
        for _ in range(rounds):
            ac.Exp(b, a, tile)
        stores.EnQue(b)
        loads.FreeTensor(a)
        ac.DataCopy(y[offset], b := stores.DeQue(), tile)
        stores.FreeTensor(b)


def piped(size, tile=8192, buffers=2, rounds=3, **options):
    return timed(pipeline, Spec(size, F32), Spec(size, F32), tile, buffers, rounds, **options)


def overlap(timeline, first, second):
    pairs = itertools.product(timeline.spans[first], timeline.spans[second])
    return sum(max(0, min(a.done, b.done) - max(a.start, b.start)) for a, b in pairs)


def test_one_tile_takes_the_sum_of_its_parts():
    def kernel(x, y):
        a = at(0, 1024)
        ac.DataCopy(a, x, 1024)
        ac.SetFlag(ac.HardEvent.MTE2_V, 0)
        ac.WaitFlag(ac.HardEvent.MTE2_V, 0)
        ac.Abs(a, a, 1024)
        ac.SetFlag(ac.HardEvent.V_MTE3, 0)
        ac.WaitFlag(ac.HardEvent.V_MTE3, 0)
        ac.DataCopy(y, a, 1024)

    timeline = timed(kernel, np.ones(1024, F32), np.ones(1024, F32))
    on_core = 300 + 17.9 + (4096 / 110 + 542) + (22.7 + 16) + (4096 / 86 + 149)
    assert timeline.time_us == pytest.approx(0.597 + 0.0385 + on_core / MHZ)
    assert timeline.busy["V"] == pytest.approx(38.7 / on_core)
    first = kernel.__code__.co_firstlineno
    assert [(s.name, s.line - first, s.number) for s in timeline.spans["V"]] == [("Abs", 5, 4)]
    assert [(w.pipe, w.on, w.line - first) for w in timeline.waits] == [("V", "MTE2", 4), ("MTE3", "V", 7)]
    assert timeline.waits[0].reason == "WaitFlag MTE2_V 0, until SetFlag MTE2_V 0"
    assert timeline.bottleneck == "launch"
    assert "estimate" in timeline.caveat and "scalar arithmetic" in timeline.caveat


def test_double_buffering_shows_as_overlap(soc):
    single, double = (piped(8192 * 32, buffers=buffers, soc=soc) for buffers in (1, 2))
    assert overlap(single, "MTE2", "V") == pytest.approx(0, abs=1e-9)
    assert overlap(double, "MTE2", "V") > 0.8 * min(double.busy_us["V"], double.busy_us["MTE2"])
    assert double.time_us < 0.65 * single.time_us
    assert double.busy_us["V"] == pytest.approx(single.busy_us["V"])
    assert "two buffers" in single.explanation and "two buffers" not in double.explanation


def test_the_640_bytes_of_scratch_of_tan_show_as_slowness():
    tan, x = npusim.load_operator("tan"), Spec(48 * 16000, F32)
    starved, roomy = (tan.run(x, timing=True, overrides=fields) for fields in ({}, {"ubFactor": 4096}))
    assert "640 B" in " ".join(finding.message for finding in starved.findings)
    assert starved.time_us > 10 * roomy.time_us
    assert starved.timeline.bottleneck == "V"
    assert {spot.name for spot in starved.timeline.hotspots[:2]} == {"Sin", "Cos"}
    assert "scratch" in starved.timeline.explanation and "scratch" not in roomy.timeline.explanation
    # The 950 works in registers, so its scratch makes no difference.
    own, smaller = (tan.run(x, timing=True, soc="950", overrides=f) for f in ({}, {"ubFactor": 4096}))
    assert own.time_us < 1.3 * smaller.time_us


def test_a_dry_run_takes_the_same_time(soc):
    tan, x = npusim.load_operator("tan"), np.ones(30_001, np.float16)
    dry, real = (tan.run(given, timing=True, soc=soc) for given in (Spec(x.shape, x.dtype), x))
    assert dry.timeline == real.timeline
    assert pickle.loads(pickle.dumps(dry.timeline)) == dry.timeline


@pytest.mark.parametrize(
    ("soc", "addresses", "per_repeat"),
    [
        ("910b", (131072, 0, 65792), 1),
        ("910b", (131072, 0, 65536), 2),
        ("910b", (131072, 0, 0), 1),
        ("910b", (16416, 0, 65792), 2),
        ("950", (131072, 0, 65792), 2),
        ("950", (131072, 0, 0), 1),
    ],
)
def test_bank_conflicts(soc, addresses, per_repeat):
    chip = npusim.load_soc(soc)
    (span,) = timed(lambda: ac.Add(*(at(a, 4096) for a in addresses), 4096), soc=soc).spans["V"]
    assert cycles(span, chip.clock_mhz) == pytest.approx(chip.timing["vector_start"] + 64 * per_repeat)


@pytest.mark.parametrize(("stride", "per_repeat"), [(16, 8), (17, 1)])
def test_a_strided_dst_conflicts_with_itself(stride, per_repeat):
    (span,) = timed(lambda: ac.Abs(at(65536, 4096), at(0, 4096), 64, 10, (stride, 1, 1, 8))).spans["V"]
    assert cycles(span) == pytest.approx(22.7 + 10 * per_repeat)
    assert ("conflict" in span.detail) == (per_repeat > 1)


def test_many_cores_are_bound_by_hbm_and_a_warm_l2_lifts_that():
    size = 48 * 8192 * 16
    cold, warm = (piped(size, rounds=1, block_dim=48, warm_l2=warm) for warm in (False, True))
    assert cold.bottleneck == "HBM"
    assert cold.time_us > size * 4 / 1.47e6 > warm.time_us
    assert {span.detail for span in warm.spans["MTE2"]} == {"32768 B from L2"}


def test_inputs_too_large_for_l2_are_not_warm_and_outputs_are_written_back():
    small = npusim.load_soc("910b").replace(l2_size="1 MiB")
    size = 48 * 8192 * 16
    timeline = piped(size, rounds=1, block_dim=48, soc=small, warm_l2=True)
    assert timeline.time_us == pytest.approx(0.597 + 0.0385 * 48 + (892 + 2 * size * 4 / HBM) / MHZ)
    assert max(span.done for span in timeline.spans["MTE3"]) == pytest.approx(timeline.time_us)


@pytest.mark.parametrize(("l2", "second"), [("1 MiB", "L2"), ("16 KiB", "HBM")])
def test_a_second_reading_hits_while_l2_holds_the_first(l2, second):
    def kernel(x):
        for tile in (2048, 1000):
            for offset in range(0, 8192 * 4 - tile + 1, tile):
                ac.DataCopy(at(0, 2048), x[offset], tile)
                ac.PipeBarrier(ac.PIPE_MTE2)

    timeline = timed(kernel, Spec(8192 * 4, F32), soc=npusim.load_soc("910b").replace(l2_size=l2))
    assert {span.detail for span in timeline.spans["MTE2"]} == {"8192 B from HBM", f"4000 B from {second}"}
    assert {wait.on for wait in timeline.waits} == {"MTE2"}


def test_edge_cores_stand_for_the_rest():
    every, edges = (piped(48 * 8192 * 4, block_dim=48, edge_cores_only=only) for only in (False, True))
    assert edges.time_us == pytest.approx(every.time_us)
    assert edges.complete and list(edges.cores_us) == [0, 47]
    assert "46 blocks" in edges.caveat and "blocks" not in every.caveat


@pytest.mark.parametrize("edge_cores_only", [False, True])
def test_blocks_beyond_the_cores_run_in_waves(edge_cores_only):
    two = npusim.load_soc("910b").replace(vector_cores=2)
    one_wave = piped(2 * 8192, block_dim=2, soc=two)
    three_waves = piped(5 * 8192, block_dim=5, soc=two, edge_cores_only=edge_cores_only)
    assert three_waves.time_us == pytest.approx(one_wave.time_us + 2 * (one_wave.cores_us[0] + 0.6))


def test_many_short_blocks_are_bound_by_their_launch():
    timeline = timed(lambda: None, block_dim=200)
    assert timeline.bottleneck == "launch" and "at most 48 blocks" in timeline.explanation


@pytest.mark.parametrize("core_order", ["forward", "reverse"])
def test_sync_all_holds_every_core_for_the_slowest(core_order):
    def kernel():
        for turn in range(2):
            for _ in range(10 if ac.GetBlockIdx() == turn else 1):
                ac.Duplicate(at(0, 6400), 0.0, 6400)
            ac.SyncAll()

    timeline = timed(kernel, block_dim=3, core_order=core_order)
    both_turns = 300 + 2 * (17.9 + 10 * 122.7 + 614)
    assert list(timeline.cores_us.values()) == pytest.approx([both_turns / MHZ] * 3)
    waits = [(wait.end - wait.start) * MHZ for wait in timeline.waits if wait.on == "other cores"]
    assert timeline.core == 0
    assert waits == pytest.approx([614, 614 + 9 * 122.7])


@pytest.mark.parametrize("edge_cores_only", [False, True])
@pytest.mark.parametrize("on_fault", ["raise", "report"])
def test_a_fault_leaves_the_part_that_ran(on_fault, edge_cores_only):
    def kernel():
        ac.Duplicate(at(0, 64), 0.0, 64)
        ac.WaitFlag(ac.HardEvent.MTE2_V, 0)

    try:
        timeline = timed(kernel, block_dim=4, on_fault=on_fault, edge_cores_only=edge_cores_only)
    except npusim.KernelFault as fault:
        timeline = fault.run.timeline
    assert not timeline.complete and "stopped early" in timeline.caveat
    assert [span.name for span in timeline.spans["V"]] == ["Duplicate"]


def test_a_core_missing_from_sync_all_leaves_a_timeline():
    timeline = timed(lambda: ac.GetBlockIdx() and ac.SyncAll(), block_dim=3, on_fault="report")
    assert not timeline.complete


def test_a_long_run_is_drawn_in_part_and_counted_in_full():
    timeline = piped(64 * 1500, tile=64, rounds=1)
    assert timeline.start_us < timeline.cut_at_us < timeline.end_us / 2
    assert len(timeline.spans["V"]) < 1500
    assert timeline.busy_us["V"] * MHZ == pytest.approx(1500 * (37.4 + 2))
    assert next(spot.calls for spot in timeline.hotspots if spot.name == "Exp") == 1500
    for spans in timeline.spans.values():
        assert all(a.end <= b.start + 1e-12 for a, b in itertools.pairwise(spans))
    events = json.loads(json.dumps(chrome_trace(timeline)))["traceEvents"]
    assert sum(event["name"] == "Exp" for event in events) == len(timeline.spans["V"])


def test_what_is_kept_does_not_grow_with_the_run(monkeypatch):
    for name in ("recorder.CHUNK", "progress.CHUNK", "progress._SHARED_STEPS"):
        monkeypatch.setattr(f"npusim.timing.{name}", 64)

    def kept(calls):
        sizes = []

        def kernel():
            a = at(0, 64)
            for _ in range(calls):
                ac.Abs(a, a, 64)
            gc.collect()
            sizes.append(tracemalloc.get_traced_memory()[0])

        tracemalloc.start()
        timed(kernel)
        tracemalloc.stop()
        return sizes[0]

    kept(1)
    assert kept(6000) < kept(1000) + 10_000


def test_a_recorder_lets_go_of_the_launch_and_can_watch_another():
    recorder, x = Recorder(), np.ones(8192, F32)
    options, alive = npusim.Options(observers=[recorder], record="none"), weakref.ref(x)
    npusim.launch(pipeline, x, x.copy(), 1024, 2, 1, options=options)
    first = recorder.timeline
    del x
    gc.collect()
    assert alive() is None
    npusim.launch(pipeline, Spec(8192, F32), Spec(8192, F32), 1024, 2, 1, options=options)
    assert recorder.timeline == first and recorder.timeline is not first


def test_a_chip_file_changes_the_figures(tmp_path):
    path = tmp_path / "mine.yaml"
    path.write_text(
        "extends: 910B4\ntiming: {vector_start: 100, cycles_per_repeat: {transcendental: [1, 5]}}\n"
    )
    (span,) = timed(lambda: ac.Exp(at(0, 640), at(0, 640), 640), soc=path).spans["V"]
    assert cycles(span, 1500) == pytest.approx(100 + 10 * 5)
    assert npusim.load_soc(path).timing["l2_tb_s"] == 3.21


@pytest.mark.parametrize(
    "figures",
    [
        {"hbm_tb_s": 0},
        {"issue_depth": 1.5},
        {"cycles_per_repeat": {"simple": [1]}},
        {"cycles_per_repeat": {"sort": [1, "a"]}},
    ],
)
def test_a_bad_figure_is_named(figures):
    with pytest.raises(npusim.InputError, match=next(iter(figures))):
        piped(8192, soc=npusim.load_soc("910b").replace(timing=figures))


def test_a_chip_without_figures_runs_without_an_estimate():
    assert piped(8192, soc=dataclasses.replace(npusim.load_soc("910b"), timing={})) is None


def test_the_advice_on_overlap_is_for_what_the_kernel_lacks():
    single, short = piped(8192 * 32, buffers=1).explanation, piped(8192 * 2).explanation
    assert "for 'loads', 'stores'" in single and "tiles" not in single
    assert "more tiles a core (it has 2)" in short and "buffers" not in short


def test_large_figures_have_a_unit_and_no_exponent():
    assert "48 GB through HBM, which takes 32.7 ms" in explain.bandwidth("HBM", 48 * 10**9, 32653.0)
    assert "1 MB through L2, which takes 0.25 us" in explain.bandwidth("L2", 999_900, 0.25)
    assert "4,000 TB through HBM, which takes 2,720 s" in explain.bandwidth("HBM", 4 * 10**15, 2.72e9)
