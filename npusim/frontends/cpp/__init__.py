"""Unchanged C++ operators: clang builds them against our headers, and their calls come back to Python."""
