"""Runs a recorded vector function: its values, its undefined bytes and its checks. docs/registers.md has the design."""
