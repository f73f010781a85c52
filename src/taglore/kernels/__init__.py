"""Numba kernels: arrays in, arrays out, no ids and no I/O."""
