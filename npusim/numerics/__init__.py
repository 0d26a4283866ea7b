"""Arrays in, arrays out: rounding, casts, estimates, sums and error measures."""
