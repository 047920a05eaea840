"""How much of a fall from the reference has another cause than overfitting.

An overfitted model does worse on all new rows. A fall that lies only in the latest rows, or in one segment,
is a change in the data.
"""

from reportgen.plugin import Report


def share_in_some_rows(report: Report, name: str, score: float) -> float:
    """The share of the score's distance from 1 that is due to such rows, if other methods found any."""
    shares = [0.0]
    if (trend := report.tables.get("backtest.trend")) is not None and len(trend) and score < 1:
        earlier = trend.loc[(trend["measure"] == name) & trend["worse"], "before"]
        shares += list((earlier - score) / (1 - score))
    for table in ("segments.weakest", "segments.named"):
        if (segments := report.tables.get(table)) is not None and len(segments) and name != "lorenz_gini":
            failing = segments[segments["beyond_chance"] & segments["worse_than_guess"]]
            # The other rows' loss over that of all rows. For R², the loss is the absolute error.
            elsewhere = (1 - failing["share"] * failing["ratio"]) / (1 - failing["share"])
            shares += list(1 - elsewhere.dropna() ** (2 if name == "r2" else 1))
    return float(max(shares))
