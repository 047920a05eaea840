"""A model whose probabilities are far too high, at a cut-off that suits true ones."""

from tests.methods.backtest.portfolios import loans
from tests.support import audit


def faulty(task):
    if task == "binary":
        frame = loans(1_500)
        methods = {"decisions": {"costs": {"false_positive": 1, "false_negative": 2}}}
        model = {"column": "p", "threshold": 0.33}
        yield audit(None, frame.assign(p=frame["p"] ** 0.25), methods, model=model, data={"target": "y"})
