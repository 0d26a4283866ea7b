"""What the aclnn sample programs share. aclnn_tan.py does without it, and shows every call in order."""

from contextlib import contextmanager

import numpy as np

from npusim import acl


def check(ret):
    if ret != acl.ACL_SUCCESS:
        raise SystemExit(acl.aclGetRecentErrMsg())


@contextmanager
def device(soc):
    """A stream on device 0. Resetting the device frees its memory."""
    check(acl.aclInit(None, soc=soc))
    check(acl.aclrtSetDevice(0))
    stream, ret = acl.aclrtCreateStream()
    check(ret)
    yield stream
    check(acl.aclrtDestroyStream(stream))
    check(acl.aclrtResetDevice(0))
    check(acl.aclFinalize())


def to_device(host):
    """A float32 array as an aclTensor, and its device pointer."""
    ptr, ret = acl.aclrtMalloc(host.nbytes, acl.ACL_MEM_MALLOC_HUGE_FIRST)
    check(ret)
    check(acl.aclrtMemcpy(ptr, host.nbytes, host, host.nbytes, acl.ACL_MEMCPY_HOST_TO_DEVICE))
    return acl.aclCreateTensor(host.shape, acl.ACL_FLOAT, None, 0, acl.ACL_FORMAT_ND, host.shape, ptr), ptr


def from_device(ptr, shape):
    host = np.empty(shape, np.float32)
    check(acl.aclrtMemcpy(host, host.nbytes, ptr, host.nbytes, acl.ACL_MEMCPY_DEVICE_TO_HOST))
    return host


def launch(phase_2, size, executor, stream):
    """Allocate the workspace, queue the call, and wait for it."""
    workspace = None
    if size > 0:
        workspace, ret = acl.aclrtMalloc(size, acl.ACL_MEM_MALLOC_HUGE_FIRST)
        check(ret)
    check(phase_2(workspace, size, executor, stream))
    check(acl.aclrtSynchronizeStream(stream))
    if size > 0:
        check(acl.aclrtFree(workspace))
