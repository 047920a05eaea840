"""A model that is far out for one kind of row."""

from tests.methods.tasks import cases, reviewed


def faulty(task):
    def score(rows):
        return rows["a"] + 4 * (rows["kind"] == "u")

    yield reviewed(task, cases(task, 0), {"segments": {"columns": ["kind"]}}, score=score)
