"""Runs a recorded vector function: its values, its undefined bytes and its checks. docs/internals.md has the design."""
