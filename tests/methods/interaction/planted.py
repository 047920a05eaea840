from tests.methods.planting import audit_score, uniform_rows


def faulty(task):
    methods = {"interaction": {"rows": 60, "pairs": []}}
    yield audit_score(task, lambda rows: 3 * rows["c"] * rows["d"], uniform_rows(), methods)
