"""Lines that shipped kernels and the manual's samples have, ported by the one rule."""

import numpy as np
import pytest
from instructions.ub_harness import A2, A5, kinds, ramp, result

import npusim
from npusim import ascendc as ac


@pytest.mark.parametrize("dtype", [np.float32, np.dtype(np.float32)])
def test_padding_may_lead_with_its_type(dtype):
    padding = ac.DataCopyPadExtParams(dtype, True, 0, 2, -1.0)
    assert (padding.isPad, padding.leftPadding, padding.rightPadding, padding.paddingValue) == (1, 0, 2, -1.0)
    assert not ac.DataCopyPadExtParams(dtype).isPad
    assert ac.DataCopyPadExtParams(dtype, rightPadding=3).rightPadding == 3


def test_the_opening_lines_of_a_kernel():
    def body(t):
        ac.KERNEL_TASK_TYPE_DEFAULT(ac.KERNEL_TYPE_AIV_ONLY)
        ac.ASSERT(ac.GetBlockNum() != 0 and "block dim can not be zero!")
        ac.ASSERT(t.GetValue(1) == 1)
        event = ac.event_t(ac.GetTPipePtr().FetchEventID(ac.HardEvent.S_V))
        ac.SetFlag(ac.HardEvent.S_V, event)
        ac.WaitFlag(ac.HardEvent.S_V, event)
        stack = ac.LocalTensor(np.float32)
        stack = ac.PopStackBuffer(stack.dtype, ac.TPosition.LCM)
        ac.DataCopy(stack, t, repeatParams=(1, 1, 0, 0))
        ac.PipeBarrier(ac.PIPE_V)
        ac.SetVectorMask(np.float32, maskLow=0b101, maskHigh=0)
        strides = (ac.DEFAULT_BLK_STRIDE, 1, ac.DEFAULT_REPEAT_STRIDE, 8)
        ac.Adds(t, stack, 10, ac.MASK_PLACEHOLDER, 1, strides, isSetMask=False)

    assert result(A2, body, ramp(8)).tolist() == [10, 1, 12, 3, 4, 5, 6, 7]


@pytest.mark.parametrize(
    ("body", "kind"),
    [
        (lambda t: ac.ASSERT(ac.GetBlockNum() == 0), "portability"),
        (lambda t: ac.KERNEL_TASK_TYPE_DEFAULT(ac.KERNEL_TYPE_MIX_AIC_1_2), "not-modelled"),
        (lambda t: ac.SetFlag(ac.HardEvent.FIX_S, 0), "not-modelled"),
        (lambda t: ac.Axpy(t, t, 3.0, t, 8), "unsupported"),
        (lambda t: ac.Exp(t, t, t, 8), "unsupported"),
        (lambda t: ac.ShiftLeft(t, t, t, 8), "not-modelled"),
        (lambda t: ac.ShiftRight(t, t, t, 8), "not-modelled"),
    ],
)
def test_what_we_cannot_follow_is_a_finding(body, kind):
    assert kinds(A5, body, ramp(8, np.int32)) == [kind]


def test_a_declared_tensor_has_no_elements():
    with pytest.raises(npusim.KernelFault, match="out-of-bounds"):
        npusim.launch(lambda: ac.Duplicate(ac.LocalTensor(np.float32), 1, 8))
