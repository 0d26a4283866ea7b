"""The vendor's sample program for aclnnAtanGrad, in Python: `python aclnn_atan_grad.py [CHIP]`."""

import sys

import numpy as np
from aclnn_helpers import check, device, from_device, launch, to_device

from npusim.kernels.atan_grad import aclnnAtanGrad, aclnnAtanGradGetWorkspaceSize

THRESHOLD = 10 * 2**-13

x_host = np.linspace(-2, 2, 32, dtype=np.float32).reshape(4, 8)

with device(sys.argv[1] if len(sys.argv) > 1 else "ascend910b") as stream:
    x, _ = to_device(x_host)
    dy, _ = to_device(np.ones_like(x_host))
    dx, dx_ptr = to_device(np.zeros_like(x_host))
    size, executor, ret = aclnnAtanGradGetWorkspaceSize(x, dy, dx)
    check(ret)
    launch(aclnnAtanGrad, size, executor, stream)
    result = from_device(dx_ptr, x_host.shape)

golden = 1 / (1 + x_host.astype(np.float64) ** 2)
for i, (point, value, expected) in enumerate(zip(x_host.flat, result.flat, golden.flat, strict=True)):
    print(f"x[{i}] = {point:.4f}  dx = {value:.6f}  expected {expected:.6f}")
error = np.max(np.abs(result - golden) / golden)
print(
    f"largest relative error {error:.3g}, threshold {THRESHOLD:.3g}: {'PASS' if error < THRESHOLD else 'FAIL'}"
)
sys.exit(0 if error < THRESHOLD else 1)
