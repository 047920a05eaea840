import numpy as np

from tests.methods.planting import audit_score
from tests.methods.shapley.test_shapley import normal_frame


def faulty(task):
    frame = normal_frame(50, "abcdefghijklm").assign(case=range(50))
    options = {"rows": 5, "background": 4, "orderings": 4, "ids": ["nobody"]}
    yield audit_score(task, lambda rows: np.sin(3 * rows.sum(axis=1)), frame, {"shapley": options}, id="case")
