"""Each check on a vector function: the bug that it catches, and the nearest correct function."""

import linecache

import numpy as np
import pytest
from registers.harness import F16, F32, U8, U16, U32, UPDATE, Reg, first, launch, load, run, store

import npusim
from npusim import ascendc as ac

X = np.arange(256, dtype=F32)
STORE, LOAD = Reg.MemType.VEC_STORE, Reg.MemType.VEC_LOAD


def pair(function, inputs, outputs, kind, words, **options):
    """`function(..., fixed)` gets `kind`, at or from its line marked "here", and is silent once fixed."""
    done, _ = launch(function, inputs, outputs, False, **options)
    found = next((finding for finding in done.findings if finding.kind == kind), None)
    assert found and words in found.message, done.findings
    code = function.__code__
    lines = sorted({line for *_, line in code.co_lines() if line})
    (here,) = (line for line in lines if "# here" in linecache.getline(__file__, line))
    assert found.line == here or f"test_faults.py:{here}" in found.message, found
    return run(function, inputs, outputs, True, **options)


@pytest.fixture(params=[False, True], ids=["values", "dry"])
def dry(request):
    return request.param


# Seven bugs that were fixed in the vendor's ops-math and ops-nn, each rebuilt small.


def test_pad_v3_overwrites_its_index_table_with_no_barrier(dry):
    def table(out, fixed):
        whole, part = Reg.RegTensor(np.int32), Reg.RegTensor(np.int32)
        Reg.Arange(whole, 0)
        store(out, whole)
        Reg.Adds(part, whole, 100, Reg.CreateMask(np.int32))
        if fixed:
            Reg.LocalMemBar(STORE, STORE)
        Reg.StoreAlign(out, part, first(np.int32, 3))  # here

    got = pair(
        table, [], [(np.int32, 64)], "race", "LocalMemBar(MemType.VEC_STORE, MemType.VEC_STORE)", dry=dry
    )
    assert dry or got[:5].tolist() == [100, 101, 102, 3, 4]


def test_reduce_std_v2_update_lowers_its_count_twice(dry):
    def copy(out, x, fixed):
        count = 256
        for i in range(4):
            mask, count = Reg.UpdateMask(F32, count)
            Reg.StoreAlign(out + 64 * i, load(x + 64 * i), mask)
            count = count if fixed else max(count - 64, 0)

    done, _ = launch(copy, [X], [(F32, 256)], False, dry=dry)
    assert [finding.kind for finding in done.findings] == ["uninitialized"]
    assert np.array_equal(run(copy, [X], [(F32, 256)], True), X)


def test_im2col_stores_bytes_under_a_mask_for_16_bit_lanes(dry):
    def copy(out, x, fixed):
        Reg.StoreAlign(out, load(x), first(U8 if fixed else U16, 100))

    data = np.arange(100, dtype=U8)
    done, _ = launch(copy, [np.resize(data, 256)], [(U8, 200)], False, dry=dry)
    assert [finding.kind for finding in done.findings] == ["uninitialized"]
    assert np.array_equal(run(copy, [data], [(U8, 100)], True), data)


@pytest.mark.parametrize(("rounds", "kind"), [(8, "suspicious"), (1100, "out-of-bounds")])
def test_cumsum_runs_its_last_pass_at_full_length(rounds, kind):
    def copy(out, x, fixed):
        count, register = 200, Reg.RegTensor(F32)
        for i in range(4 if fixed else rounds):
            mask, count = Reg.UpdateMask(F32, count)
            Reg.LoadAlign(register, x + 64 * i)  # here
            Reg.StoreAlign(out + 64 * i, register, mask)

    assert np.array_equal(pair(copy, [X[:200]], [(F32, 200)], kind, "LoadAlign covers bytes"), X[:200])


def test_layer_norm_v4_adds_its_tail_under_the_full_mask(dry):
    def total(out, x, fixed):
        head, tail, everything = load(x), Reg.RegTensor(F32), Reg.CreateMask(F32)
        Reg.LoadAlign(tail, x + 64)  # here
        Reg.Add(head, head, tail, first(F32, 8) if fixed else everything, mode=Reg.MaskMergeMode.MERGING)
        Reg.Reduce(head, head, everything)
        Reg.StoreAlign(out, head, everything, dist=Reg.StoreDist.DIST_FIRST_ELEMENT_B32)

    got = pair(
        total, [X[:72]], [(F32, 1)], "uninitialized", "lanes that LoadAlign read from outside", dry=dry
    )
    assert dry or got[0] == X[:72].sum()


def test_repeat_interleave_advances_a_packing_store_by_any_count(dry):
    def narrow(out, x, fixed):
        step = 32 if fixed else 20
        for i in range(2):
            Reg.StoreAlign(out + step * i, load(x), first(U16, 20), dist=PACK_B16)  # here

    pair(narrow, [np.arange(128, dtype=U16)], [np.zeros(128, U8)], "misaligned", "20 B past a 32 B", dry=dry)


PACK_B16 = Reg.StoreDist.DIST_PACK_B16


def test_adaptive_avg_pool_grad_shares_an_unaligned_register(dry):
    def copy(out, x, fixed):
        register, ureg = Reg.RegTensor(F32), Reg.UnalignReg()
        Reg.LoadUnAlignPre(ureg, x + 3)
        Reg.LoadUnAlign(register, ureg, x + 3)
        ureg = Reg.UnalignReg() if fixed else ureg
        out = Reg.StoreUnAlign(out, register, ureg, 10)  # here
        Reg.StoreUnAlignPost(out, ureg, 0)

    got = pair(copy, [X], [(F32, 10)], "suspicious", "a block from a load", dry=dry)
    assert dry or np.array_equal(got, X[3:13])


# Order


def test_a_load_after_a_store_needs_the_matching_barrier():
    def twice(out, tmp, x, fixed):
        store(tmp, load(x))
        Reg.LocalMemBar(*((STORE, LOAD) if fixed else (LOAD, STORE)))
        again = Reg.RegTensor(F32)
        Reg.LoadAlign(again, tmp)  # here
        store(out, again)

    pair(twice, [X], [(F32, 64)] * 2, "race", "read after write with no LocalMemBar")


def test_a_store_after_a_load_needs_a_barrier_unless_it_depends_on_it():
    def swap(out, x, fixed):
        old, new = load(x), Reg.RegTensor(F32)
        Reg.Muls(new, old if fixed else load(x + 64), 2, Reg.CreateMask(F32))
        Reg.StoreAlign(x, new, Reg.CreateMask(F32))  # here
        store(out, old)

    pair(swap, [X], [(F32, 64)], "race", "write after read")


def test_one_register_keeps_its_accesses_in_order():
    def accumulate(out, x, fixed):
        total, mask = Reg.RegTensor(F32), Reg.CreateMask(F32)
        for i in range(4):
            total = total if fixed else Reg.RegTensor(F32)
            Reg.LoadAlign(total, out)  # here
            Reg.Add(total, total, load(x + 64 * i), mask)
            Reg.StoreAlign(out, total, mask)

    got = pair(accumulate, [X], [np.zeros(64, F32)], "race", "read after write")
    assert np.array_equal(got, X.reshape(4, 64).sum(0))


def test_order_is_transitive():
    def function(out, x):
        store(out, load(x))
        Reg.LocalMemBar(STORE, LOAD)
        doubled = Reg.RegTensor(F32)
        Reg.Muls(doubled, load(out), 2, Reg.CreateMask(F32))
        store(out, doubled)
        store(x, doubled)

    assert np.array_equal(run(function, [X], [(F32, 64)]), 2 * X[:64])


def test_a_loaded_lane_races_only_if_it_is_used():
    def rows(out, x, fixed):
        Reg.StoreAlign(x + 8, load(out), first(F32, 8))
        row = Reg.RegTensor(F32)
        Reg.LoadAlign(row, x)  # here
        Reg.Adds(row, row, 1, Reg.CreateMask(F32))
        Reg.StoreAlign(out + 64, row, first(F32, 8 if fixed else 9))

    pair(rows, [X], [np.zeros(128, F32)], "race", "reads byte 32 of")


def test_a_scalar_load_needs_a_barrier_after_a_store():
    def scale(out, x, fixed):
        total, mask = Reg.RegTensor(F32), Reg.CreateMask(F32)
        Reg.Reduce(total, load(x), mask)
        store(out, total)
        if fixed:
            Reg.LocalMemBar(STORE, Reg.MemType.SCALAR_LOAD)
        x[64] = out[0] + x[65]  # here
        Reg.LocalMemBar(Reg.MemType.SCALAR_STORE, LOAD)
        store(out, load(x + 64))

    assert pair(scale, [X], [(F32, 64)], "race", "MemType.SCALAR_LOAD")[0] == X[:64].sum() + 65


@pytest.mark.parametrize("used", [64, 72])
def test_a_function_is_ordered_against_other_pipes_by_the_bytes_that_it_uses(used):
    def kernel(x, y):
        tensor = ac.LocalTensor(F32, ac.TPosition.VECCALC, 0, 256)
        ac.DataCopy(tensor, x, 64)
        ac.PipeBarrier(ac.PIPE_ALL)
        ac.DataCopy(tensor[64], x, 64)
        p = ac.ubuf(F32, tensor.GetPhyAddr())
        with ac.VEC_SCOPE():
            Reg.StoreAlign(p + 128, load(p + 32), first(F32, used - 32))

    done = npusim.launch(kernel, X, X.copy(), soc="ascend950", on_fault="report")
    assert [finding.kind for finding in done.findings] == ["race"] * (used > 64)


# Bounds and undefined lanes


def test_an_active_lane_must_stay_in_its_buffer(dry):
    def fill(out, x, fixed):
        Reg.StoreAlign(out, load(x), first(F32, 40 if fixed else 41))  # here

    pair(fill, [X], [(F32, 40)], "out-of-bounds", "covers bytes 0 to 163", dry=dry)


def test_a_register_starts_undefined(dry):
    def total(out, x, fixed):
        sums = Reg.RegTensor(F32)
        if fixed:
            Reg.Duplicate(sums, 0)
        Reg.Add(sums, sums, load(x), Reg.CreateMask(F32))  # here
        store(out, sums)

    pair(total, [X], [(F32, 64)], "uninitialized", "a register that Add read", dry=dry)


def test_a_register_does_not_outlive_its_function():
    kept = Reg.RegTensor(F32)

    def before():
        with ac.VEC_SCOPE():
            Reg.Duplicate(kept, 1)

    done, _ = launch(lambda out: store(out, kept), [], [(F32, 64)], before=before)
    assert [finding.kind for finding in done.findings] == ["uninitialized"]


def test_select_and_a_clear_mask_bit_hide_undefined_lanes(dry):
    def clamp(out, x):
        zeros, value, positive, tail = Reg.RegTensor(F32), load(x), Reg.MaskReg(), first(F32, 8)
        Reg.Duplicate(zeros, 0)
        Reg.Compares(positive, value, 2, Reg.CreateMask(F32), mode=ac.CMPMODE.GT)
        Reg.And(positive, positive, tail, Reg.CreateMask(F32))
        Reg.Select(value, value, zeros, positive)
        store(out, value)

    got = run(clamp, [X[:8]], [(F32, 64)], dry=dry)
    assert dry or got.tolist() == [0, 0, 0, 3, 4, 5, 6, 7] + [0] * 56


def test_an_undefined_index_is_a_use():
    def pick(out, x, index, fixed):
        value, mask = Reg.RegTensor(F32), first(F32, 8 if fixed else 9)
        Reg.Gather(value, x, load(index), mask)  # here
        store(out, value)

    got = pair(
        pick, [X, np.arange(8, dtype=U32) * 3], [(F32, 64)], "uninitialized", "used as an index", poison=0
    )
    assert got[:9].tolist() == [0, 3, 6, 9, 12, 15, 18, 21, 0]


def test_gather_may_start_at_any_element():
    def pick(out, x, index):
        value = Reg.RegTensor(F32)
        Reg.Gather(value, x + 3, load(index), first(F32, 8))
        store(out, value)

    got = run(pick, [X, np.arange(8, dtype=U32) * 2], [(F32, 64)])
    assert got[:8].tolist() == X[3:19:2].tolist()


def test_scatter_must_stay_in_its_buffer_and_a_dry_run_cannot_tell():
    def spread(out, x, index, fixed):
        Reg.Scatter(out, load(x), load(index), first(F32, 8 if fixed else 9))  # here

    inputs = [X, np.arange(64, dtype=U32)[::-1] % 56]
    assert pair(spread, inputs, [(F32, 8)], "out-of-bounds", "Scatter covers").tolist() == X[7::-1].tolist()
    done, _ = launch(spread, inputs, [(F32, 8)], False, dry=True)
    assert [finding.kind for finding in done.findings] == ["unchecked"] and not done.complete


def test_an_unaligned_store_must_be_finished(dry):
    def copy(out, x, fixed):
        ureg = Reg.UnalignRegForStore()
        out = Reg.StoreUnAlign(out, load(x), ureg, 10)  # here
        if fixed:
            Reg.StoreUnAlignPost(out, ureg, 0)

    pair(copy, [X], [(F32, 10)], "leftover", "never writes bytes 32 to 39", dry=dry)


def test_an_unaligned_store_must_be_finished_before_a_jump():
    def rows(out, x, fixed):
        ureg = Reg.UnalignRegForStore()
        for row in range(2):
            end = Reg.StoreUnAlign(out + 12 * row, load(x), ureg, 10)  # here
            if fixed or row:
                Reg.StoreUnAlignPost(end, ureg, 0)

    got = pair(rows, [X], [np.zeros(24, F32)], "leftover", "goes elsewhere")
    assert got.tolist() == [*range(10), 0, 0] * 2


def test_an_unaligned_load_needs_its_block_after_a_jump():
    def rows(out, x, fixed):
        ureg, value = Reg.UnalignRegForLoad(), Reg.RegTensor(F32)
        for row in range(2):
            if fixed or not row:
                Reg.LoadUnAlignPre(ureg, x + 101 * row)
            Reg.LoadUnAlign(value, ureg, x + 101 * row)  # here
            store(out + 64 * row, value)

    assert np.array_equal(pair(rows, [X], [(F32, 128)], "uninitialized", "LoadUnAlignPre")[64:], X[101:165])


# What a vector function cannot hold


def finding_of(kernel, soc="ascend950"):
    with pytest.raises(npusim.KernelFault) as fault:
        npusim.launch(kernel, soc=soc)
    assert fault.value.finding.file == __file__
    return fault.value.finding.kind, fault.value.finding.message


def test_registers_need_a_vector_function_and_the_right_chip():
    assert "only inside a vector function" in finding_of(lambda: Reg.CreateMask(F32))[1]
    assert "no vector registers" in finding_of(lambda: ac.asc_vf_call(print), "ascend910b")[1]


@pytest.mark.parametrize(
    "call",
    [lambda t: ac.Duplicate(t, 0, 8), lambda t: ac.SetFlag(ac.HardEvent.V_MTE3, 0)],
    ids=["call", "flag"],
)
def test_a_vector_function_holds_no_memory_based_call(call):
    kind, message = finding_of(lambda: ac.asc_vf_call(call, ac.LocalTensor(F32, ac.TPosition.VECCALC, 0, 8)))
    assert kind == "unsupported" and "cannot stand in a vector function" in message


@pytest.mark.parametrize(
    ("call", "kind", "words"),
    [
        (lambda a, h, m: Reg.Add(a, a, h, m), "unsupported", "float32 and float16"),
        (lambda a, h, m: Reg.And(a, a, a, m), "unsupported", "does not take float32"),
        (lambda a, h, m: Reg.Cast(a, h, m), "unsupported", "needs a RegLayout: ZERO or ONE"),
        (lambda a, h, m: Reg.Cast(h, a, m, trait=(Reg.RegLayout.ZERO,)), "unsupported", "round mode"),
        (lambda a, h, m: Reg.Mul(a, a, a, m, mode=Reg.MaskMergeMode.MERGING), "unsupported", "only"),
        (lambda a, h, m: Reg.LocalMemBar(LOAD, LOAD), "unsupported", "no form"),
        (lambda a, h, m: Reg.UpdateMask(F32, -1), "out-of-range", "lowers the count by itself"),
        (lambda a, h, m: Reg.Log2(a, a, m), "not-modelled", "the gap is ours"),
    ],
)
def test_a_wrong_call_says_why(call, kind, words):
    found = finding_of(lambda: ac.asc_vf_call(call, Reg.RegTensor(F32), Reg.RegTensor(F16), Reg.MaskReg()))
    assert found[0] == kind and words in found[1]


def test_an_endless_loop_ends(monkeypatch):
    monkeypatch.setattr("npusim.ascendc.regbase.recorder.MOST_STEPS", 1000)

    def endless():
        while True:
            Reg.CreateMask(F32)

    assert finding_of(lambda: ac.asc_vf_call(endless))[0] == "budget"


def test_a_freed_buffer_is_noticed():
    def kernel():
        pipe, queue = ac.TPipe(), ac.TQue(ac.TPosition.VECIN, 1)
        pipe.InitBuffer(queue, 1, 256)
        tensor = queue.AllocTensor(F32)
        p = ac.ubuf(F32, tensor.GetPhyAddr())
        queue.FreeTensor(tensor)
        ac.asc_vf_call(lambda: Reg.StoreAlign(UPDATE, p, load(p), 64, first(F32, 1)))

    assert finding_of(kernel)[0] == "queue-misuse"
