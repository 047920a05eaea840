import numpy as np

from tests.methods.planting import audit_score, uniform_rows


def faulty(task):
    def score(rows):
        return rows["a"] + 5 * (rows["a"] - rows["b"]) ** 2 + 3 * rows["c"] * np.sign(rows["d"])

    methods = {
        "pdp": {"pairs": [], "grid": 10},
        "ice": {"grid": 10},
        "ale": {"pairs": [["a", "b"]], "bins": 50},
    }
    yield audit_score(task, score, uniform_rows(), methods)
