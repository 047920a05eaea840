"""One module for each method in the catalogue, with `compute(audit, options) -> Result`.

Methods do not import one another, draw or judge. What several need lives in `shared`.
"""
