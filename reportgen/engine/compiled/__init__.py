"""The loops that numba compiles. Importing numba takes a while, so they are imported where they are called.

numba's cache notices a change only in a kernel's own file. After editing a helper in `walks`, or a named
tuple that a kernel takes, delete the `.nbi` files in `__pycache__`.
"""

# The bits of a mask.
LANE = 64
