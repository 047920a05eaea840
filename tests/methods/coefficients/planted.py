from optbinning import BinningProcess, Scorecard
from sklearn.linear_model import LinearRegression, LogisticRegression, PoissonRegressor

from tests.methods.coefficients.scorecards import audited, loans, with_reversed_bins, with_swapped_points
from tests.methods.planting import uniform_rows
from tests.support import audit


def faulty(task):
    """`b` is nearly `a`, and the sign of `c` gives the outcome away."""
    frame = uniform_rows()
    outcome = (frame["c"] > 0) * (1 + (frame["d"] > 0) * (task == "multiclass"))
    model = LogisticRegression()
    if task == "regression":
        frame["c"] = (frame["c"] > 0) * 1.0
        model = PoissonRegressor(alpha=0, tol=1e-10, max_iter=500)
    yield audit(
        model.fit(frame, outcome), frame.assign(y=outcome), {"coefficients": {}}, data={"target": "y"}
    )
    if task != "multiclass":
        yield with_reversed_bins(task)
        rows, final = loans(1, 600, task), LogisticRegression() if task == "binary" else LinearRegression()
        card = Scorecard(BinningProcess(["arrears"]), final).fit(rows[["arrears"]], rows["y"])
        yield audited(with_swapped_points(card), rows)
