"""Launches, operators, argument checks and the comparison with a golden result."""
