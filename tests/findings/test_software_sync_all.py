"""What SyncAll overwrites, and which cores it waits for."""

import numpy as np
import pytest
from findings.harness import I32, assert_clean, catches, drain, filled, simulate

from npusim import ascendc as ac


@catches("uninitialized", "scratch space that SyncAll overwrote", cores=2, dtype=I32)
def test_the_workspace_in_ub_is_overwritten(x, y, ws, bug):
    a = filled(5, I32)
    ac.SyncAll(y, a)  # other
    ac.DataCopy(y[64 + 8 * ac.GetBlockIdx()], a[8 if bug else 16], 8)  # here


@pytest.mark.parametrize("order", ["forward", "reverse"])
@pytest.mark.parametrize("calls", [1, 3])
def test_each_call_raises_every_counter(soc, order, calls):
    def kernel(x, y, ws, _):
        a = filled(0, I32)
        for _ in range(calls):
            ac.SyncAll(y, a)

    run = simulate(kernel, soc=soc, cores=3, dtype=I32, core_order=order)
    assert_clean(run)
    np.testing.assert_array_equal(run.outputs["y"][:32], [*[calls, *[0] * 7] * 3, *[0] * 8])


@catches("deadlock", "does not start at 0", cores=2, dtype=I32, needs_data=True)
def test_data_that_is_kept_in_the_counters(x, y, ws, bug):
    a = filled(7, I32)
    ac.SyncAll(y, a[32])
    ac.DataCopy(y[8 * ac.GetBlockIdx() + (0 if bug else 16)], a, 8)
    drain()
    ac.SyncAll(y, a[32])  # here


@catches("deadlock", "cube cores", cores=2)
def test_a_vector_kernel_cannot_wait_for_cube_cores(x, y, ws, bug):
    ac.SyncAll(isAIVOnly=not bug)  # here
