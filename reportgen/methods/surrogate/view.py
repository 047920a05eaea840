"""The simple models that imitate the audited one, and which of them is the simplest with high fidelity."""

from dataclasses import dataclass

from reportgen.methods.surrogate import CLOSE_R2, FAITHFUL_R2
from reportgen.methods.surrogate.tables import AdditiveTerm, Depth, LinearTerm, ShapePoint
from reportgen.methods.surrogate.view_tree import R2, TreeView, tree_view
from reportgen.plugin import (
    PERCENT,
    Axis,
    Cell,
    Chart,
    Column,
    Guide,
    NumberFormat,
    Panel,
    Report,
    Row,
    Scale,
    Series,
    Table,
    frame,
    rows,
)
from reportgen.plugin.wording import number, quoted, split_unit, value_text

MOST_TERMS = 15
MOST_SHAPES = 6
MOST_LEVELS = 8
MOST_CLASSES = 20
# From the simplest: a linear model or a small tree, then a curve for each feature, then those with pairs.
SURROGATES = ("linear", "tree", "main_effects", "additive")


@dataclass(frozen=True)
class SurrogateView:
    # For each surrogate that was fitted: its R², which is stated as 0 where it is negative.
    r2: dict[str, float]
    faithful: list[str]
    # The R² from which a surrogate has high fidelity, the simplest that reaches it, and the leaves of the
    # smallest tree that does.
    close: float
    simplest: str | None
    rules_needed: int | None
    best_tree_r2: float
    tree: TreeView
    pairs: list[list[str]]
    fidelity: Chart | None
    measures: Table
    shapes: Chart | None
    shape_noun: str
    terms: Table
    all_terms: int
    subject: str
    change_unit: str


def build(report: Report) -> SurrogateView:
    result, scale, outputs = report.results["surrogate"], Scale.of(report), report.model["outputs"]
    r2 = {
        kind: max(metric.value or 0, 0) for kind in SURROGATES if (metric := result.metrics.get(f"{kind}_r2"))
    }
    depths, additive = rows(report, Depth), rows(report, AdditiveTerm)
    pairs = [
        [report.label(term["feature_1"]), report.label(term["feature_2"])]
        for term in additive
        if term["feature_2"]
    ]
    shaped = [term["feature_1"] for term in additive if not term["feature_2"]][:MOST_SHAPES]
    shapes = [panel for name in shaped if (panel := _shape(report, name))]
    terms = _strongest_terms(report)
    return SurrogateView(
        r2=r2,
        faithful=[kind for kind in r2 if r2[kind] >= FAITHFUL_R2],
        close=CLOSE_R2,
        simplest=next((kind for kind in r2 if r2[kind] >= CLOSE_R2), None),
        rules_needed=next(
            (depth["leaves"] for depth in depths if (depth["r2"].value or 0) >= CLOSE_R2), None
        ),
        best_tree_r2=max([0, *(depth["r2"].value or 0 for depth in depths)]),
        tree=tree_view(report),
        pairs=pairs,
        fidelity=_fidelity(report, r2, has_pairs=bool(pairs)) if depths else None,
        measures=_measures(report, r2),
        shapes=Chart(shapes, across=3, height=0.85) if shapes else None,
        shape_noun=scale.on_link(result.options["link"]).noun if shapes else "",
        terms=_terms(report, terms[:MOST_TERMS]),
        all_terms=len(terms),
        subject=scale.subject(None if outputs[1:] else outputs[0]),
        change_unit=scale.change_unit,
    )


def _fidelity(report: Report, r2: dict[str, float], *, has_pairs: bool) -> Chart:
    """The tree's R² by its depth, against a level line for each other surrogate."""
    others = {"linear": "Linear", "main_effects": "Additive", "additive": "Additive, with pairs"}
    guides = [
        Guide(r2[kind], f"{name}: {R2.text(r2[kind])}", look=look)
        for look, (kind, name) in enumerate(others.items(), start=1)
        if has_pairs or kind != "additive"
    ]
    tree = Series.of("Tree", frame(report, Depth), "depth", ("r2", "lower", "upper"), mark="connected")
    depth = Axis("Depth of the tree")
    fidelity = Axis("Fidelity (R²)", includes=(1,), limits=(0, 1))
    return Chart([Panel("", depth, fidelity, [tree], guides=guides)], height=0.85)


def _measures(report: Report, r2: dict[str, float]) -> Table:
    titles = {"tree": "Tree", "linear": "Linear", "additive": "Additive"}
    kinds, metrics = [kind for kind in titles if kind in r2], report.results["surrogate"].metrics
    fidelity = Row.of("Fidelity (R²)", *(Cell.of(metrics[f"{kind}_r2"], format=R2) for kind in kinds))
    agreements = [
        Row.of(
            f"Agreement on {quoted(report.class_name(name))}",
            *(metrics[f"{kind}_agreement.{name}"] for kind in kinds),
        )
        for name in report.model["classes"][:MOST_CLASSES]
    ]
    return Table(
        [Column("Measure"), *(Column(titles[kind], format=PERCENT) for kind in kinds)],
        [fidelity, *agreements],
        tuple(f"surrogate.{kind}_agreement" for kind in kinds),
    )


def _shape(report: Report, name: str) -> Panel | None:
    """A feature's curve in the additive surrogate, for the output that it moves most."""
    points = frame(report, ShapePoint).query("feature == @name")
    if points.empty:
        return None
    output = points.groupby("output")["estimate"].agg(lambda curve: curve.max() - curve.min()).idxmax()
    title = report.label(name) + (f" ({report.class_name(output)})" if report.model["outputs"][1:] else "")
    points, added = points[points["output"] == output], Axis("Contribution", NumberFormat(signed=True))
    if len(present := points["value"].dropna()) > 1 and not isinstance(present.iloc[0], str):
        return Panel(
            title, Axis("Value"), added, [Series.of("", points, "value", "estimate")], guides=[Guide(0)]
        )
    largest = points.loc[points["estimate"].abs().nlargest(MOST_LEVELS).index].sort_values("estimate")[::-1]
    bars = Series.of("", largest, "value", "estimate", mark="bars", look="pale")
    return Panel(title, Axis("Value"), added, [bars], "rows")


def _strongest_terms(report: Report) -> list[LinearTerm]:
    """Each term of the linear surrogate once, for the output that it moves most."""
    terms: dict[tuple[object, ...], LinearTerm] = {}
    for term in sorted(rows(report, LinearTerm), key=lambda term: -abs(term["effect"])):
        terms.setdefault((term["feature"], term["term"], term["value"]), term)
    return [term for term in terms.values() if term["term"] != "intercept"]


def _terms(report: Report, terms: list[LinearTerm]) -> Table:
    style = NumberFormat("points" if Scale.of(report).is_probability else "number")

    def change(value: float, digits: int, *, signed: bool) -> Cell:
        # Each feature has its own unit, so no one number of decimals suits them all.
        return Cell.of(
            value, shown_as=number(value * (100 if style.is_fraction else 1), digits, signed=signed)
        )

    return Table.of(
        terms,
        Column.feature(report),
        Column("Term", lambda term: _term_text(report, term)),
        Column("Class most affected", lambda term: report.class_name(term["output"]))
        if report.model["outputs"][1:]
        else None,
        Column("Coefficient", lambda term: change(term["coefficient"], 3, signed=True), style),
        Column("Standardised", lambda term: change(abs(term["effect"]), 2, signed=False), style),
    )


def _term_text(report: Report, term: LinearTerm) -> str:
    unit, base = split_unit(report.label(term["feature"] or ""))[1], quoted(value_text(term["value_base"]))
    return {
        "slope": f"per unit ({unit})" if unit else "per unit",
        "missing": "when missing",
        "level": f"{quoted(value_text(term['value']))} against {base}",
        "other_levels": f"rare categories against {base}",
    }[term["term"]]
