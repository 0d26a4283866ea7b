"""Several kernels as one operator."""
