"""A tensor knows no more of its size than it does on the device (`impl/basic_api/kernel_tensor_impl.h`)."""

from findings.harness import F16, F32, catches, correct, filled, scratch, simulate

from npusim import ascendc as ac


@catches("uninitialized", "GetSize", "no count")
def test_a_global_tensor_that_was_given_no_count(x, y, ws, bug):
    table = ac.GlobalTensor(F32).SetGlobalBuffer(x, None if bug else 256)
    table[8].GetSize()  # here


@correct()
def test_a_global_tensor_repeats_its_count(x, y, ws):
    table = ac.GlobalTensor(F32).SetGlobalBuffer(x[8], 100)
    assert (table.GetSize(), table[30].GetSize(), table[30].ReinterpretCast(F16).GetSize()) == (100, 100, 200)
    assert table.SetGlobalBuffer(y).GetSize() == 100


@correct()
def test_a_local_tensor_subtracts_in_32_bits(x, y, ws):
    a, moved = scratch(a=64), ac.LocalTensor(F32)
    assert (a[24].GetSize(), a[64].GetSize(), a[72].GetSize()) == (40, 0, 2**30 - 8)
    moved.SetAddrWithOffset(a, 24)
    assert (moved.GetPhyAddr(), moved.GetSize()) == (96, 64)


def test_a_copy_that_overruns_both_sides_is_reported_for_each(soc, dry):
    def kernel(x, y, ws, count):
        ac.DataCopy(y, filled(count=8), count)

    in_ub, in_gm = simulate(kernel, 32, soc=soc, dry=dry, size=8).findings
    assert (in_ub.kind, in_gm.kind) == ("out-of-bounds", "out-of-bounds")
    assert "'a'" in in_ub.message and "'y'" in in_gm.message
    assert not simulate(kernel, 8, soc=soc, dry=dry, size=8).findings
