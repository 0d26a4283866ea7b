"""The chip: memories, pipes, cores, and the checks on each access."""
