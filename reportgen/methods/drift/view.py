"""Whether the data has moved."""

from collections.abc import Iterator
from typing import Any

import pandas as pd

from reportgen.methods.drift import MODERATE_PSI, figures, has_shifted
from reportgen.methods.drift.tables import Band, Carrier, Feature, Output, OutputBand, Pair, Rate, Sample
from reportgen.plugin import Headline, Report, frame, rows
from reportgen.plugin.wording import count
from reportgen.render.charts import rows_height
from reportgen.render.picture import picture
from reportgen.results import records

MOST_RANKED = 15
MOST_TABULATED = 60
MOST_BANDS = 11
STEADY_BESIDE = 3
FIGURES_IN_SECTION = 1
Panel = tuple[str, pd.DataFrame]


def build(report: Report) -> dict[str, Any]:
    features = _ranked(report, frame(report, Feature))
    has_importance = bool(features["importance"].notna().any())
    shifted = features[features["shifted"]]
    leading = features.head(min(len(shifted) + STEADY_BESIDE, MOST_RANKED) if len(shifted) else MOST_RANKED)
    found = {finding.code: finding.severity for finding in report.findings}
    outputs = [
        {**row, "shifted": f"{row['subject']}_drift" in found}
        for row in rows(report, Output)
        if row["psi"] is not None
    ]
    predicted = "Predicted class" if report.model["task"] == "multiclass" else "Prediction"
    titles = {"prediction": predicted, "target": "True outcome"}
    output_bands = frame(report, OutputBand)
    output_bands = output_bands.assign(band=output_bands["band"].map(report.class_name))
    # What moved is drawn, up to the report's limit; where nothing did, the predictions and outcomes are.
    moved = [row["subject"] for row in outputs if row["shifted"]]
    anything_moved = bool(moved or len(shifted))
    # A rate can shift, as from 3% to 5%, with no change that a chart of shares would show.
    visible = [row["subject"] for row in rows(report, Output) if (row["psi"] or 0) >= MODERATE_PSI]
    rates = [row for row in rows(report, Rate, optional=True) if "target_drift" in found][:MOST_BANDS]
    subjects = [name for name in moved if name in visible or name != "target" or not rates]
    subjects = subjects if anything_moved else [row["subject"] for row in outputs]
    panels = [(titles[str(name)], _bands(output_bands, "subject", str(name))) for name in subjects]
    panels += [
        (row.label, _bands(frame(report, Band), "feature", row.feature))
        for row in shifted.head(report.config["report"]["panels"]).itertuples()
    ]
    height = rows_height(len(leading), 0.45)
    return {
        "rows": {row["sample"]: row["count"] for row in rows(report, Sample)},
        "features": len(features),
        "shifted": shifted["label"].tolist(),
        "unmeasured": features.loc[features["psi"].isna(), "label"].tolist(),
        "anything_moved": anything_moved,
        "ranked": len(leading),
        "listed": features.head(MOST_TABULATED),
        "in_section": FIGURES_IN_SECTION,
        "has_importance": has_importance,
        "outputs": outputs,
        "rates": rates,
        "moderate_psi": MODERATE_PSI,
        "joint": report.metrics.get("drift.joint_auc"),
        "pairs": [row for row in rows(report, Pair, optional=True) if has_shifted(row)],
        "carriers": rows(report, Carrier, optional=True),
        "ranking": picture(figures.ranking, leading, has_importance, height=height) if len(leading) else None,
        "distributions": [
            _figure(panels[at : at + figures.COLUMNS]) for at in range(0, len(panels), figures.COLUMNS)
        ],
    }


def _ranked(report: Report, features: pd.DataFrame) -> pd.DataFrame:
    """Shifted features, then those with a slight but real change, then the rest; each lot by importance."""
    metrics = report.metrics
    shares = [metrics.get(f"importance.share.{name}") for name in features["feature"]]
    table = features.astype(dict.fromkeys(("psi", "psi_lower", "psi_upper"), float)).assign(
        label=[report.label(name) for name in features["feature"]],
        shifted=pd.Series([has_shifted(row) for row in records(features)], dtype=bool),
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
    bands = max(len(table) for _, table in panels)
    # A panel with few bands gives each room for a label of two lines.
    image = picture(figures.distributions, panels, height=0.65 + 0.135 * max(bands, min(2 * bands, 9)))
    return {"image": image, "titles": [title for title, _ in panels]}


def headlines(report: Report) -> Iterator[Headline]:
    if features := rows(report, Feature):
        unmeasured = sum(row["psi"] is None for row in features)
        detail = f"{count(unmeasured)} could not be measured" if unmeasured else "against the reference data"
        value = f"{count(sum(map(has_shifted, features)))} of {count(len(features))}"
        yield Headline("Features that drifted", value, detail, "drift.psi", prominence="key")
