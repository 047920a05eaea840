"""A model that leans on a noisy copy of the input that matters, and the wrong way."""

from tests.methods.tasks import cases, reviewed


def faulty(task):
    yield reviewed(task, cases(task, 0), {"benchmark": {}}, cases(task, 1), score=lambda rows: -rows["b"])
