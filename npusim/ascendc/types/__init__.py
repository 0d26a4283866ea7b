"""Tensors, fixed-width integers, parameter structs and enums."""
