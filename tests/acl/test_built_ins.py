"""Phase 1 of each built-in, check by check, and their results."""

import ml_dtypes
import numpy as np
import pytest
from numpy.testing import assert_array_equal

from npusim import acl
from npusim.kernels import atan_grad, batch_norm_stats, std_mean, tan

ATAN_GRAD = atan_grad.aclnnAtanGradGetWorkspaceSize, atan_grad.aclnnAtanGrad
TAN = tan.aclnnTanGetWorkspaceSize, tan.aclnnTan
STATS = batch_norm_stats.aclnnBatchNormStatsGetWorkspaceSize, batch_norm_stats.aclnnBatchNormStats
STD_MEAN = std_mean.aclnnStdMeanCorrectionGetWorkspaceSize, std_mean.aclnnStdMeanCorrection
HALF, BF16, INT, NZ = acl.ACL_FLOAT16, acl.ACL_BF16, acl.ACL_INT32, acl.ACL_FORMAT_FRACTAL_NZ
NINE = (1,) * 9


def t(*shape, dtype=acl.ACL_FLOAT, format=acl.ACL_FORMAT_ND, stride=None, offset=0):
    """It has no memory, which phase 1 must not need."""
    return acl.aclCreateTensor(shape, dtype, stride, offset, format, shape, None)


def dims(*values):
    return acl.aclCreateIntArray(values)


# Where it can, a row also breaks a later rule, so that the message shows the order.
@pytest.mark.parametrize(
    ("pair", "arguments", "status", "message"),
    [
        (ATAN_GRAD, (t(2, dtype=INT), t(2), None), 161001, "'dx' is null"),
        (ATAN_GRAD, (t(2, dtype=INT), t(2), t(2)), 161002, "'dy' has dtype float32"),
        (ATAN_GRAD, (t(2, dtype=INT), t(2, dtype=INT), t(2)), 161002, "'dx' has dtype float32"),
        (ATAN_GRAD, (t(2, dtype=INT, format=NZ),) * 3, 161002, "does not take dtype int32"),
        (ATAN_GRAD, (t(2, dtype=acl.ACL_STRING),) * 3, 161002, "aclDataType 13"),
        (ATAN_GRAD, (t(*NINE), t(2), t(2, format=NZ)), 161002, "'dx' has the private format 29"),
        (ATAN_GRAD, (t(1), t(2), t(*NINE)), 161002, "'dx' has rank 9"),
        (ATAN_GRAD, (t(2), t(1), t(3)), 161002, "no broadcasting"),
        (ATAN_GRAD, (t(2, 3), t(2, 3), t(6)), 561103, "ViewCopy"),
        (ATAN_GRAD, (t(4, stride=[2]), t(4), t(4)), 561103, "'x' reaches elements 0 to 6"),
        (ATAN_GRAD, (t(4), t(4), t(4, stride=[-1])), 561103, "'dx' reaches elements -3 to 0"),
        (TAN, (None, t(2)), 161001, "'x' is null"),
        (TAN, (t(2, dtype=BF16), t(3)), 161002, "does not take dtype bfloat16"),
        (TAN, (t(2), t(3, dtype=HALF)), 161002, "has dtype float16"),
        (TAN, (t(1), t(1, 1)), 161002, "has shape [1, 1]"),
        (TAN, (np.zeros(2), t(2)), 161002, "must be an aclTensor"),
        (STATS, (t(2, dtype=INT), 0.1, t(3), None), 161001, "'invstd' is null"),
        (STATS, (t(2, 3, dtype=BF16), 0.1, t(3, dtype=HALF), t(3)), 161002, "does not take dtype bfloat16"),
        (STATS, (t(2, 3, dtype=HALF), 0.1, t(3, dtype=HALF), t(3, dtype=HALF)), 161002, "'mean' has dtype"),
        (STATS, (t(2, 3, format=NZ), 0.1, t(3), t(3, dtype=HALF)), 161002, "'invstd' has dtype"),
        (STATS, (t(2), 0.1, t(3, format=acl.ACL_FRACTAL_Z_3D), t(3)), 161002, "private format 33"),
        (STATS, (t(*NINE), 0.1, t(), t(3)), 161002, "'input' has rank 9"),
        (STATS, (t(3), 0.1, t(), t(3)), 161002, "at least 2"),
        (STATS, (t(2, 0), 0.1, t(3), t(1, 3)), 161002, "'invstd' has rank 2"),
        (STATS, (t(2, 0), 0.1, t(3), t(3)), 161002, "no channel"),
        (STATS, (t(2, 3), 0.1, t(2), t(2)), 161002, "'mean' has shape [2], but it must be [3]"),
        (STATS, (t(2, 3), 0.1, t(3), t(2)), 161002, "'invstd' has shape"),
        (STD_MEAN, (t(2), dims(5), 1, False, None, t()), 161001, "'std' is null"),
        (STD_MEAN, (t(2), dims(5), 1, False, t(dtype=HALF), t(dtype=INT)), 161002, "'mean' has dtype int32"),
        (STD_MEAN, (t(2), dims(5), 1, False, t(dtype=HALF), t()), 161002, "'std' has dtype float16"),
        (STD_MEAN, (t(*NINE), dims(9), 1, False, t(), t()), 161002, "dim 9 is no axis"),
        (STD_MEAN, (t(), dims(1), 1, False, t(), t()), 161002, "use -1 to 0"),
        (STD_MEAN, (t(2, 3), dims(1, -1), 1, False, t(), t()), 161002, "twice"),
        (STD_MEAN, (t(2, 3), dims(1), 1, False, t(3), t(*NINE)), 161002, "'mean' has rank 9"),
        (
            STD_MEAN,
            (t(2, 3), dims(1), 1, True, t(2), t(2)),
            161002,
            "'std' has shape [2], but it must be [2, 1]",
        ),
        (STD_MEAN, (t(2, 3), dims(), 1, False, t(), t(2)), 561103, "ViewCopy"),
        (STD_MEAN, (t(2, 3), None, 1, False, t(2), t()), 561103, "ViewCopy"),
    ],
)
def test_phase_1_refuses(device, fails, pair, arguments, status, message):
    result = pair[0](*arguments)
    assert result[:2] == (0, None)
    fails(result, status, message)


@pytest.mark.parametrize(
    ("pair", "arguments"),
    [
        (ATAN_GRAD, (t(), t(), t(1, 1))),
        (ATAN_GRAD, (t(0, 3), t(0, 3), t(5))),
        (ATAN_GRAD, (t(4, offset=9), t(4, format=acl.ACL_FORMAT_NHWC), t(4))),
        (TAN, (t(0), t(0))),
        (STATS, (t(0, 3), float("nan"), t(3), t(3))),
        (STD_MEAN, (t(format=NZ), None, 1, True, t(1), t(1, 1))),
    ],
)
def test_phase_1_accepts_and_needs_no_workspace(device, pair, arguments):
    assert pair[0](*arguments)[::2] == (0, 0)


def test_phase_1_needs_a_chip(fails):
    fails(TAN[0](t(1), t(1)), 361001, "aclInit")


def test_strided_views_and_offsets(start, soc):
    device, host = start(soc=soc), np.linspace(-2, 2, 24, dtype=np.float32)
    x = device.put(host, (3, 4), (1, 5), offset=2)
    dy = device.put(host, (3, 4), (0, -1), offset=3)
    dx = device.put(np.full(30, 7, np.float32), (3, 4), (10, 2), offset=1)
    assert device.run(*ATAN_GRAD, x, dy, dx) > 0
    xs, expected = host[2:22].reshape(4, 5).T[:3], np.full((3, 10), 7, np.float32)
    expected[:, 1:9:2] = host[3::-1] / (1 + xs * xs)
    assert_array_equal(device.get(dx, (3, 10)), expected)


def test_in_place_and_in_order(device):
    x, one = device.put(np.float32([0, 1, 3])), device.put(np.ones(3, np.float32))
    assert device.queue(*ATAN_GRAD, x, one, x) == 0
    device.run(*ATAN_GRAD, x, one, x)
    assert_array_equal(device.get(x), 1 / (1 + np.float32([1, 0.5, 0.1]) ** 2))


def test_empty_inputs(device):
    empty, mean, invstd = device.zeros((0, 2)), device.put(np.float32([5, 5])), device.zeros(2)
    device.run(*ATAN_GRAD, empty, empty, mean)
    device.run(*TAN, empty, empty)
    assert STATS[0](empty, 1e-5, mean, invstd)[2] == 0
    assert_array_equal(device.get(mean), [5, 5])
    device.run(*STATS, empty, 1e-5, mean, invstd)
    assert_array_equal([device.get(mean), device.get(invstd)], [[0, 0], [np.nan, np.nan]])


def test_std_comes_before_mean(start, soc):
    device = start(soc=soc)
    std, mean, dim = device.zeros((1, 2)), device.zeros((1, 2)), dims(-2)
    device.queue(*STD_MEAN, device.put(np.float32([[1, 10], [3, 16]])), dim, 0, True, std, mean)
    assert acl.aclDestroyIntArray(dim) == device.sync() == 0
    assert_array_equal([device.get(std), device.get(mean)], [[[1, 3]], [[2, 13]]])


def test_ascend950_casts_each_output(start):
    device = start(soc="ascend950")
    std, mean = device.zeros(1), device.zeros((), ml_dtypes.bfloat16)
    device.run(*STD_MEAN, device.put(np.float16([256, 258])), None, 1, False, std, mean)
    assert (device.get(std), device.get(mean)) == (np.float16(2**0.5), 256)
    assert [step.name for step in device.stream.runs[0].steps] == ["reduce_std_v2", "cast", "cast"]
    assert STATS[0](t(2, 3, dtype=BF16), 0.1, t(3), t(3))[2] == 0
