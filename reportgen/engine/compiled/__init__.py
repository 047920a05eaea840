"""The loops that numba compiles, and the way to call them."""
