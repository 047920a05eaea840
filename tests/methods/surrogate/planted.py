from tests.methods.planting import audit_score, uniform_rows


def faulty(task):
    def score(rows):
        # One question tells most of it, but none of the decisions for the second class.
        return -2.2 + 2 * (rows["a"] > 0) + 0.4 * ((rows["a"] > 0) & (rows["c"] > 0.5))

    for planted in (score, lambda rows: rows["c"] * rows["d"]):
        yield audit_score(task, planted, uniform_rows(), {"surrogate": {"max_depth": 1}})
