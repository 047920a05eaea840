"""Tracing the numbers of a figure's CSV file back to the parsed results.json."""

from collections import defaultdict

import numpy as np


def stored_rows(results):
    """Every metric and every row of every table as a dict, with the name of its table."""
    for method, result in {"data": results["data"], **results["results"]}.items():
        yield from (("metrics", metric) for metric in result["metrics"].values())
        for name, columns in result["tables"].items():
            for cells in zip(*columns.values(), strict=True):
                yield f"{method}.{name}", dict(zip(columns, cells, strict=True))


def series_in(header, rows):
    """Each series as its heading, and for each row its key, its value and any ends of an interval."""
    starts = [
        at for at, name in enumerate(header) if at and not name.endswith(("(lower)", "(upper)", "(note)"))
    ]
    for start, end in zip(starts, [*starts[1:], len(header)], strict=True):
        points = [(row[0], [cell for cell in row[start:end] if isinstance(cell, float)]) for row in rows]
        yield header[start], [(key, numbers) for key, numbers in points if numbers]


def derived_values(results):
    """A lift chart's rates, effects as ratios, a group's calibration for the other class, and the confusion
    matrix as shares of each true class."""
    rows = list(stored_rows(results))
    for row in (row for table, row in rows if table in ("backtest.lift", "backtest.double_lift")):
        amounts = [row["actual"], row["expected"], row.get("challenger_expected") or 0]
        amounts += [row[end] * row["expected"] for end in ("lower", "upper")]
        yield from (amount / row["exposure"] for amount in amounts)
    for row in (row for table, row in rows if table == "diagnosis.effects"):
        if results["results"]["diagnosis"]["options"]["link"] != "identity":
            yield from np.exp(
                [row[name] for name in ("model", "outcomes", "outcomes_lower", "outcomes_upper", "raw")]
            )
    for row in (row for table, row in rows if table == "fairness.calibration"):
        yield from (1 - row[f"observed{end}"] for end in ("", "_lower", "_upper"))
    confusion = [row for table, row in rows if table == "performance.confusion"]
    for row in confusion:
        yield row["share"] / sum(other["share"] for other in confusion if other["actual"] == row["actual"])


def unexplained(figures, results):
    """The series that are neither stored, row for row and bit for bit, nor derived as the report says."""
    holding, curves, derived = defaultdict(list), defaultdict(list), list(derived_values(results))
    for table, row in stored_rows(results):
        cells = set(row.values())
        for cell in cells:
            holding[cell].append(cells)
        if table in ("pdp.curves", "regions.curves", "ice.spread"):
            curves[table, row["feature"], row["output"], row.get("region")].append(
                row.get("estimate", row.get("mean"))
            )

    def is_stored(key, numbers):
        wanted = {*numbers, key} if isinstance(key, float) else set(numbers)
        return any(wanted <= cells for cells in holding[numbers[0]])

    def among(values, pool):
        return (
            len(pool) > 0
            and np.isclose(np.reshape(values, (-1, 1)), pool, rtol=1e-9, atol=1e-12).any(axis=1).all()
        )

    def is_centred_curve(values):
        return any(
            among(np.array(values) - values[0] + start, curve) for curve in curves.values() for start in curve
        )

    def is_explained(name, heading, points):
        # The sum of the smallest bars is not stored. The cells of an ALE surface have their own test.
        points = [(key, numbers) for key, numbers in points if "All other features" not in str(key)]
        if "interaction-alone" in name or all(is_stored(*point) for point in points):
            return True
        if "Change" in heading:
            return is_centred_curve([numbers[0] for _, numbers in points])
        return among([number for _, numbers in points for number in numbers], derived)

    return [
        f"{name}: {heading}"
        for name, (header, *rows) in figures.items()
        for heading, points in series_in(header, rows)
        if not is_explained(name, heading, points)
    ]
