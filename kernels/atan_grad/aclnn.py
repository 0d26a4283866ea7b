"""aclnnAtanGrad(x, dy, dx), with the vendor's checks in the vendor's order."""

from npusim import acl

from ..checks import check_rank
from .definition import atan_grad


def check(arguments: acl.Arguments) -> None:
    """`infer` then compares the shapes of x and dy. That of dx is never checked: a wrong one fails in ViewCopy."""
    for name in ("dy", "dx"):
        arguments.check_dtype(name, arguments["x"].dtype)
    arguments.check_input_dtypes()
    arguments.check_formats()
    for name in ("x", "dy", "dx"):
        check_rank(name, arguments[name])


aclnnAtanGradGetWorkspaceSize, aclnnAtanGrad = acl.aclnn_pair(atan_grad, check=check)
