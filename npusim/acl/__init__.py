"""The ACL runtime and the aclnn executor."""
