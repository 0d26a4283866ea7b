"""Copies, and reads and writes of single elements."""
