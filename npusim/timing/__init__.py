"""A recorded instruction stream in, a timeline out."""
