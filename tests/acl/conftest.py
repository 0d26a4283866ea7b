import ml_dtypes
import numpy as np
import pytest

from npusim import acl

CODES = {
    "float32": acl.ACL_FLOAT,
    "float16": acl.ACL_FLOAT16,
    ml_dtypes.bfloat16.__name__: acl.ACL_BF16,
    "int32": acl.ACL_INT32,
}


class Device:
    """The chores of a host program."""

    def __init__(self, **options):
        assert acl.aclInit(None, **options) == acl.aclrtSetDevice(0) == 0
        self.stream, _ = acl.aclrtCreateStream()

    def malloc(self, size):
        return acl.aclrtMalloc(size, acl.ACL_MEM_MALLOC_HUGE_FIRST)[0]

    def put(self, host, shape=None, strides=None, offset=0):
        """A tensor over a copy of `host`."""
        ptr = self.malloc(host.nbytes) if host.size else None
        assert acl.aclrtMemcpy(ptr, host.nbytes, host, host.nbytes, acl.ACL_MEMCPY_HOST_TO_DEVICE) == 0
        shape = host.shape if shape is None else shape
        return acl.aclCreateTensor(
            shape, CODES[host.dtype.name], strides, offset, acl.ACL_FORMAT_ND, host.shape, ptr
        )

    def zeros(self, shape, dtype=np.float32):
        return self.put(np.zeros(shape, dtype))

    def get(self, tensor, shape=None):
        host = np.empty(tensor.shape if shape is None else shape, tensor.dtype)
        assert (
            acl.aclrtMemcpy(host, host.nbytes, tensor.pointer, host.nbytes, acl.ACL_MEMCPY_DEVICE_TO_HOST)
            == 0
        )
        return host

    def queue(self, phase_1, phase_2, *arguments, **keywords):
        size, executor, ret = phase_1(*arguments, **keywords)
        assert ret == 0, acl.aclGetRecentErrMsg()
        assert phase_2(self.malloc(size) if size else None, size, executor, self.stream) == 0, (
            acl.aclGetRecentErrMsg()
        )
        return size

    def sync(self):
        return acl.aclrtSynchronizeStream(self.stream)

    def run(self, *call, **keywords):
        size = self.queue(*call, **keywords)
        assert self.sync() == 0, acl.aclGetRecentErrMsg()
        return size


@pytest.fixture(autouse=True)
def start():
    """Starts a device. Whatever a test does, ACL is finalised afterwards."""
    yield Device
    acl.aclFinalize()


@pytest.fixture
def device(start):
    return start()


@pytest.fixture
def fails():
    def check(result, status, message):
        assert (result[-1] if isinstance(result, tuple) else result) == status
        assert message in acl.aclGetRecentErrMsg()

    return check
