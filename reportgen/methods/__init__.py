"""One folder for each method. `registry` finds them, and treats a plug-in's the same.

| File | Holds |
|---|---|
| `__init__.py` | The `Method` and its `View`. It imports nothing heavy |
| `tables.py` | The columns of its tables |
| `compute.py` | Rows to tables and metrics |
| `checks.py` | Tables to findings |
| `view.py` | Tables to sentences and figures |
"""
