"""Other languages for kernels. Each only translates into the calls of `npusim.ascendc`."""
