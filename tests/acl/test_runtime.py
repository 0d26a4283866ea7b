"""The runtime calls. Statuses are written as the numbers of the C headers."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from npusim import acl

EXAMPLES = Path(__file__).parents[2] / "examples"
TO_DEVICE, TO_HOST = acl.ACL_MEMCPY_HOST_TO_DEVICE, acl.ACL_MEMCPY_DEVICE_TO_HOST


def sample(name):
    done = subprocess.run([sys.executable, EXAMPLES / f"aclnn_{name}.py"], capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
    return [line.split()[-1] for line in done.stdout.splitlines()]


def test_the_samples_print_the_published_values():
    assert [*map(float, sample("tan"))] == [0, 0.5463, 1.5574, -1.5574, 0.2553, -0.5463, -2.1850, 2.1850]
    assert [*map(float, sample("batch_norm_stats"))] == [2.5, 3.5, 4.5, 0.666665, 0.666665, 0.666665]
    assert sample("atan_grad")[-2:] == ["0.200000", "PASS"]


def test_the_life_of_a_process(fails):
    fails(acl.aclrtSetDevice(0), 107002, "aclInit")
    fails(acl.aclInit(None, soc="ascend1"), 100000, "unknown chip")
    fails(acl.aclInit(None, chip="ascend950"), 100000, "no option 'chip'")
    assert acl.aclInit(None, soc="ascend950") == 0
    assert (acl.aclrtGetSocName(), acl.aclrtGetDeviceCount()) == ("Ascend950PR_9589", (1, 0))
    fails(acl.aclInit(None), 100002, "already")
    assert acl.aclrtCreateStream() == acl.aclrtMalloc(4, 0) == (None, 107002)
    fails(acl.aclrtSetDevice(1), 107001, "no device 1")
    assert acl.aclrtSetDevice(0) == 0
    (stream, _), (ptr, _) = acl.aclrtCreateStream(), acl.aclrtMalloc(4, 0)
    assert acl.aclrtDestroyStream(stream) == 0
    fails(acl.aclrtSynchronizeStream(stream), 107000, "destroyed")
    fails(acl.aclrtDestroyStream(stream), 107000, "destroyed")
    fails(acl.aclrtDestroyStream(None), 100000, "null")
    assert acl.aclrtResetDevice(0) == 0
    fails(acl.aclrtFree(ptr), 107000, "freed")
    assert acl.aclFinalize() == 0
    fails(acl.aclFinalize(), 100037, "already")


def test_allocation(device, fails):
    fails(acl.aclrtMalloc(0, 0), 100000, "size is 0")
    fails(acl.aclrtMalloc(-4, 0), 100000, "number of bytes")
    fails(acl.aclrtMalloc(4, 9), 100000, "policy")
    fails(acl.aclrtMalloc(1 << 50, 0), 207001, "too large")
    ptr = device.malloc(100)
    fails(acl.aclrtFree(None), 100000, "null")
    fails(acl.aclrtFree(ptr + 32), 107000, "32 B into an allocation")
    fails(acl.aclrtFree(12), 107000, "in no allocation")
    assert ptr % 32 == 0 and acl.aclrtFree(ptr) == 0
    fails(acl.aclrtFree(ptr), 107000, "freed")


def test_memory_is_padded_and_not_cleared(device, fails):
    ptr, host = device.malloc(33), np.zeros(97, np.uint8)
    with pytest.warns(acl.AclWarning, match="src ends 63 B past its allocation of 33 B"):
        assert acl.aclrtMemcpy(host, 97, ptr, 96, TO_HOST) == 0 and set(host[:96]) == {0xFF}
    fails(acl.aclrtMemcpy(host, 97, ptr, 97, TO_HOST), 107000, "bytes 0 to 96 of an allocation of 33 B")


def test_every_kind_of_copy(device):
    one, two, host, last = device.malloc(8), device.malloc(8), np.zeros(8, np.uint8), np.zeros(8, np.uint8)
    assert acl.aclrtMemcpy(one, 8, np.arange(8, dtype=np.uint8), 8, TO_DEVICE) == 0
    assert acl.aclrtMemset(two, 8, 9, 8) == 0
    assert acl.aclrtMemcpy(two + 1, 7, one + 4, 3, acl.ACL_MEMCPY_DEVICE_TO_DEVICE) == 0
    assert acl.aclrtMemcpy(host, 8, two, 8, TO_HOST) == 0
    assert acl.aclrtMemcpy(last, 8, host, 6, acl.ACL_MEMCPY_HOST_TO_HOST) == 0
    assert last.tolist() == [9, 4, 5, 6, 9, 9, 0, 0]


def test_bad_copies(device, fails):
    ptr, host = device.malloc(16), np.zeros(4, np.float32)
    assert acl.aclrtMemcpy(None, 0, None, 0, 99) == 0
    fails(acl.aclrtMemcpy(None, 4, host, 16, TO_DEVICE), 100000, "dst is null")
    fails(acl.aclrtMemcpy(ptr, 4, host, 16, TO_DEVICE), 107000, "more than destMax")
    fails(acl.aclrtMemcpy(ptr, 32, host, 32, TO_DEVICE), 107000, "src has 16 B")
    fails(acl.aclrtMemcpy(ptr, 16, host, 16, TO_HOST), 107000, "src needs a device pointer")
    fails(acl.aclrtMemcpy(ptr, 16, [1.0], 4, TO_DEVICE), 107000, "not a list")
    fails(acl.aclrtMemcpy(ptr, 16, host, 16, 99), 107000, "kind")
    fails(acl.aclrtMemcpy(host[::2], 8, ptr, 8, TO_HOST), 107000, "contiguous")
    fails(acl.aclrtMemset(ptr, 4, 0, 8), 107000, "more than maxCount")
    acl.aclrtFree(ptr)
    fails(acl.aclrtMemcpy(host, 16, ptr, 16, TO_HOST), 107000, "freed")


@pytest.mark.parametrize(("dims", "stride"), [(None, [1]), ([2, 3], [1]), ([-1], None), ([1.5], None)])
def test_a_tensor_that_cannot_be_made_is_null(dims, stride):
    assert acl.aclCreateTensor(dims, acl.ACL_FLOAT, stride, 0, acl.ACL_FORMAT_ND, [6], None) is None
    assert "aclCreateTensor returned null" in acl.aclGetRecentErrMsg()


def test_destroying(device, fails):
    tensor = device.zeros(2)
    assert acl.aclDestroyTensor(None) == acl.aclDestroyTensor(tensor) == 0
    fails(acl.aclDestroyTensor(tensor), 161002, "destroyed")
    assert acl.aclDestroyIntArray(acl.aclCreateIntArray([1])) == 0
