"""Tensor files and case files, to and from plain data."""
