"""aclnnTan(x, out). The vendor generates its entry point, and it has the usual checks."""

from npusim import acl

from .definition import tan

aclnnTanGetWorkspaceSize, aclnnTan = acl.aclnn_pair(tan)
