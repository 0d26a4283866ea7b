"""What is particular to a run without data. The other files run most of their kernels dry too."""

import numpy as np
from findings.harness import (
    F32,
    I32,
    assert_clean,
    assert_finding,
    correct,
    drain,
    filled,
    load,
    scratch,
    simulate,
)

import npusim
from npusim import ascendc as ac


def test_addresses_past_4_gib_are_checked_without_the_memory(soc):
    def kernel(x, y, offset):
        a = scratch(a=8)
        load(a, x[2**40 - 8], 8)
        ac.DataCopy(y[offset], a, 8)  # here

    huge = npusim.Spec((2**20, 2**20), F32)
    assert_clean(npusim.launch(kernel, huge, huge, 2**40 - 8, soc=soc))
    (finding,) = npusim.launch(kernel, huge, huge, 2**40, soc=soc, on_fault="report").findings
    assert_finding(finding, "out-of-bounds", f"has {2**42} B: 32 B past its end")


def test_one_spec_makes_the_launch_dry_and_arrays_stay_untouched():
    y = np.zeros(8, F32)
    assert_clean(npusim.launch(lambda x, y: ac.DataCopy(y, filled(), 8), npusim.Spec((8,), F32), y))
    assert not y.any()


@correct(gives=[8] * 8)
def test_arithmetic_on_a_value_is_no_branch(x, y, ws):
    a = scratch(a=8)
    value = ac.ToFloat(x.GetValue(4))
    ac.Duplicate(a, ac.choose(value > 0, np.sqrt(value) * F32(4), -value), 8)
    drain()
    ac.DataCopy(y, a, 8)


def test_a_branch_on_a_value_ends_that_core_alone(soc):
    reached = []

    def kernel(x, y, ws, _):
        if ac.GetBlockIdx() == 0 and x.GetValue(0) > 0:  # here
            pass
        reached.append(ac.GetBlockIdx())

    run = simulate(kernel, soc=soc, dry=True, cores=2, init=None, on_fault="raise")
    assert_finding(*run.findings, "unchecked", "decides a branch", "did not run", severity="note", core=0)
    assert (run.ok, run.complete, reached) == (True, False, [1])


def test_the_cores_that_wait_for_it_are_no_deadlock(soc):
    def kernel(x, y, ws, _):
        if ac.GetBlockIdx() == 0:
            x.GetValue(x.ReinterpretCast(I32).GetValue(0))  # here
        ac.SyncAll()

    run = simulate(kernel, soc=soc, dry=True, cores=2, init=None)
    assert_finding(*run.findings, "unchecked", "as an address", severity="note")


def test_an_assertion_and_a_plain_float_are_passed_over(soc):
    def kernel(x, y, ws, _):
        ac.ascendc_assert(x.GetValue(0) >= 0)  # here
        float(x.GetValue(0))  # here
        x.numpy()  # here

    run = simulate(kernel, soc=soc, dry=True)
    for finding, text in zip(run.findings, ("assertion", "went on with 1.0", "numpy()"), strict=True):
        assert_finding(finding, "unchecked", text, severity="note")
    assert run.ok and not run.complete


def test_a_copy_of_a_local_tensor_ends_the_core(soc):
    def kernel(x, y, ws, _):
        filled().numpy()  # here

    assert_clean(simulate(kernel, soc=soc))
    assert_finding(*simulate(kernel, soc=soc, dry=True).findings, "unchecked", "numpy()", severity="note")


def test_an_undefined_value_is_a_fault_in_a_dry_run_too(soc):
    def kernel(x, y, ws, _):
        if scratch(a=8).GetValue(0) + x.GetValue(0):  # here
            pass

    assert_finding(*simulate(kernel, soc=soc, dry=True).findings, "uninitialized", "decides a branch")


def test_with_the_edge_cores_alone_the_result_says_what_was_left_out(soc, dry):
    def kernel(x, y, ws, shift):  # here
        ac.SyncAll()
        ac.DataCopy(y[8 * ac.GetBlockIdx() + shift], filled(), 8)  # here

    settings = {
        "soc": soc,
        "dry": dry,
        "cores": 32,
        "init": None,
        "options": npusim.Options(edge_cores_only=True),
    }
    run = simulate(kernel, 0, **settings)
    assert_finding(
        *run.findings, "unchecked", "first and last of 32 cores", "unwritten output", severity="note"
    )
    assert run.ok and not run.complete
    assert_finding(simulate(kernel, 8, **settings).findings[1], "out-of-bounds", core=31)


@correct(dtype=I32, gives=[2, 1])
def test_nor_is_divmod(x, y, ws):
    for index, value in enumerate(divmod(x.GetValue(7), 3)):
        y.SetValue(index, value)
