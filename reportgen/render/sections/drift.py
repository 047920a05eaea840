"""Whether the data has moved."""

from typing import Any

import pandas as pd

from reportgen.catalogue.drift import has_shifted
from reportgen.render.charts import rows_height
from reportgen.render.figures import drift as figures
from reportgen.render.picture import picture
from reportgen.results import Report, records

MOST_RANKED = 15
MOST_TABULATED = 60
MOST_BANDS = 11
FIGURES_IN_SECTION = 2
Panel = tuple[str, pd.DataFrame]


def build(report: Report) -> dict[str, Any]:
    tables = report.results["drift"].tables
    features = _ranked(report, tables["features"])
    has_importance = bool(features["importance"].notna().any())
    leading = features.head(MOST_RANKED)
    outputs = {row["subject"]: row | {"shifted": has_shifted(row)} for row in records(tables["outputs"])}
    predicted = "Predicted class" if report.model["task"] == "multiclass" else "Prediction"
    titles = {"prediction": predicted, "target": "True outcome"}
    panels = [(titles[name], _bands(tables["output_distributions"], "subject", name)) for name in outputs]
    # Those that moved are all drawn, up to the report's limit; the rest only fill the section's figures.
    room = FIGURES_IN_SECTION * figures.COLUMNS - len(panels)
    drawn = max(room, min(features["shifted"].sum(), report.config["report"]["panels"]))
    panels += [
        (row.label, _bands(tables["distributions"], "feature", row.feature))
        for row in features.head(drawn).itertuples()
    ]
    return {
        "rows": dict(zip(tables["samples"]["sample"], tables["samples"]["count"], strict=True)),
        "features": len(features),
        "shifted": features.loc[features["shifted"], "label"].tolist(),
        "ranked": len(leading),
        "listed": features.head(MOST_TABULATED),
        "in_section": FIGURES_IN_SECTION,
        "has_importance": has_importance,
        "outputs": list(outputs.values()),
        "ranking": picture(figures.ranking, leading, has_importance, height=rows_height(len(leading), 0.45)),
        "distributions": [
            _figure(panels[at : at + figures.COLUMNS]) for at in range(0, len(panels), figures.COLUMNS)
        ],
    }


def _ranked(report: Report, features: pd.DataFrame) -> pd.DataFrame:
    """Shifted features, then those with a slight but real change, then the rest; each lot by importance."""
    metrics = report.metrics
    shares = [metrics.get(f"importance.share.{name}") for name in features["feature"]]
    table = features.assign(
        label=[report.label(name) for name in features["feature"]],
        shifted=[has_shifted(row) for row in records(features)],
        importance=pd.Series([share and share.value for share in shares], dtype=float),
    )
    # Importances that differ by under a point are as good as tied.
    order = ["shifted", "beyond_chance", "importance", "psi"]
    return table.loc[table.round({"importance": 2}).sort_values(order, ascending=False).index]


def _bands(table: pd.DataFrame, key: str, name: str) -> pd.DataFrame:
    """One column's bands. Of too many, those that differ least or are smallest are merged."""
    bands = table.loc[table[key] == name, ["band", "reference", "current"]]
    if len(bands) <= MOST_BANDS + 1:
        return bands
    interest = (bands["current"] - bands["reference"]).abs() + bands["current"] / 4
    kept = interest.rank(ascending=False, method="first") < MOST_BANDS
    rest = bands.loc[~kept, ["reference", "current"]].sum()
    return pd.concat([bands[kept], pd.DataFrame([{"band": "(all the rest)", **rest}])])


def _figure(panels: list[Panel]) -> dict[str, Any]:
    bands = max(figures.FEWEST_BANDS, *(len(table) for _, table in panels))
    # A panel with few bands gives each room for a label of two lines.
    image = picture(figures.distributions, panels, height=0.65 + 0.135 * max(bands, 9))
    return {"image": image, "titles": [title for title, _ in panels]}
