"""Whole C++ programs: a host `main`, the ACL runtime, `<<<>>>` launches and aclnn pairs."""
