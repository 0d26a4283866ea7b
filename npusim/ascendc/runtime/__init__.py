"""TPipe, queues, synchronisation, modes and system calls."""
