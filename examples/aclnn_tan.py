"""The vendor's sample program for aclnnTan, in Python, call by call. Run it as `python aclnn_tan.py [CHIP]`."""

import sys

import numpy as np

from npusim import acl
from npusim.kernels.tan import aclnnTan, aclnnTanGetWorkspaceSize


def check(ret):
    if ret != acl.ACL_SUCCESS:
        raise SystemExit(acl.aclGetRecentErrMsg())


# Start the device.
check(acl.aclInit(None, soc=sys.argv[1] if len(sys.argv) > 1 else "ascend910b"))
check(acl.aclrtSetDevice(0))
stream, ret = acl.aclrtCreateStream()
check(ret)

# Put the input on the device, and describe both tensors.
x_host = np.array([[0, 0.5, 1, -1], [0.25, -0.5, 2, -2]], np.float32)
shape, strides, nbytes = [2, 4], [4, 1], x_host.nbytes
x_ptr, ret = acl.aclrtMalloc(nbytes, acl.ACL_MEM_MALLOC_HUGE_FIRST)
check(ret)
out_ptr, ret = acl.aclrtMalloc(nbytes, acl.ACL_MEM_MALLOC_HUGE_FIRST)
check(ret)
check(acl.aclrtMemcpy(x_ptr, nbytes, x_host, nbytes, acl.ACL_MEMCPY_HOST_TO_DEVICE))
x = acl.aclCreateTensor(shape, acl.ACL_FLOAT, strides, 0, acl.ACL_FORMAT_ND, shape, x_ptr)
out = acl.aclCreateTensor(shape, acl.ACL_FLOAT, strides, 0, acl.ACL_FORMAT_ND, shape, out_ptr)

# Phase 1 checks the arguments, and phase 2 queues the work.
size, executor, ret = aclnnTanGetWorkspaceSize(x, out)
check(ret)
workspace = None
if size > 0:
    workspace, ret = acl.aclrtMalloc(size, acl.ACL_MEM_MALLOC_HUGE_FIRST)
    check(ret)
check(aclnnTan(workspace, size, executor, stream))
check(acl.aclrtSynchronizeStream(stream))

result = np.empty_like(x_host)
check(acl.aclrtMemcpy(result, nbytes, out_ptr, nbytes, acl.ACL_MEMCPY_DEVICE_TO_HOST))
for point, value in zip(x_host.flat, result.flat, strict=True):
    print(f"tan({point:g}) = {value:.4f}")

# Release everything.
check(acl.aclDestroyTensor(x))
check(acl.aclDestroyTensor(out))
for ptr in (x_ptr, out_ptr, workspace):
    if ptr is not None:
        check(acl.aclrtFree(ptr))
check(acl.aclrtDestroyStream(stream))
check(acl.aclrtResetDevice(0))
check(acl.aclFinalize())
