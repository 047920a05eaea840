"""The diagram of the surrogate tree: its splits and leaves, its layout, and its place on paper."""

import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, softmax
from sklearn.tree import DecisionTreeRegressor

import reportgen
from reportgen.methods.surrogate.view_tree import tree_view
from reportgen.plugin import Branch, Column, Row, Table, Tree
from reportgen.render.figures import tree as layout
from reportgen.render.figures.shapes import Areas, Label
from reportgen.render.html import report_draft
from reportgen.render.paper import for_paper
from tests.render.inspection import label_faults
from tests.support import audit

WARNING = "Low fidelity: do not rely on this tree to explain the model"
STORED = sorted((Path(__file__).parents[2] / "stored").glob("version-*/*-0002"))


@pytest.fixture(scope="module")
def frame():
    rng = np.random.default_rng(0)
    return pd.DataFrame({name: rng.integers(0, 40, 900) for name in "abc"})


def score(rows):
    return (rows["a"] / 10 + np.sin(rows["b"] / 7) * 2 + rows["c"] / 15 - 3).to_numpy()


def three_classes(rows):
    return softmax(np.column_stack([score(rows), rows["b"] / 20, 1 - rows["c"] / 15]), axis=1)


def meeting(frame, title, text):
    """The rows that meet a box's condition, such as "over 6 and up to 20"."""
    meets = pd.Series(True, frame.index)
    for part in text.split(" and "):
        word, _, number = part.rpartition(" ")
        compare = {"over": frame[title].gt, "up to": frame[title].le, "": frame[title].eq}[word]
        meets &= compare(float(number))
    return frame[meets]


def groups(branch, frame):
    """The rows that reach each leaf of the diagram."""
    if not branch.children:
        return [frame]
    return [
        rows for child in branch.children for rows in groups(child, meeting(frame, child.title, child.text))
    ]


def on_paper(report):
    return " ".join(for_paper(report_draft(report).filled.html).split())


@pytest.mark.parametrize("depth", [3, 6])
@pytest.mark.parametrize(
    ("model", "classes"),
    [(score, None), (lambda rows: expit(score(rows)), ["no", "yes"]), (three_classes, ["x", "y", "z"])],
)
def test_the_diagram_has_the_splits_and_leaves_of_scikit_learns_tree(frame, model, classes, depth):
    options = {"surrogate": {"holdout": 0, "max_depth": depth}}
    report = audit(model, frame, options, **({"model": {"classes": classes}} if classes else {}))
    diagram, predictions = tree_view(report).diagram, model(frame)
    peer, whole = (
        DecisionTreeRegressor(max_depth=levels, min_samples_leaf=5).fit(frame, predictions)
        for levels in (3, depth)
    )
    reached = peer.apply(frame)
    assert diagram.title.endswith(f"R² = {r2(predictions, whole.predict(frame)):.3f}")
    for rows, leaf, drawn in zip(
        groups(diagram.root, frame), np.unique(reached), diagram.leaves.rows, strict=True
    ):
        assert list(rows.index) == list(np.flatnonzero(reached == leaf))
        cells = dict(zip((column.title for column in diagram.leaves.columns), drawn.cells, strict=True))
        expected = peer.tree_.value[leaf].ravel()
        assert drawn.cells[1 + (len(expected) > 1)].number.value == pytest.approx(expected.max())
        assert cells["Share of rows"].number.value == pytest.approx(len(rows) / len(frame))
        if len(expected) > 1:
            assert cells["Most likely class"].text == classes[expected.argmax()]
        if depth > 3:
            assert cells["Leaves"].number.value == len(set(whole.apply(rows)))


def r2(predictions, imitation):
    return 1 - np.square(predictions - imitation).sum() / np.square(predictions - predictions.mean(0)).sum()


def test_the_rules_are_on_paper_only_where_the_diagram_is_abridged(frame):
    shallow, deep = (on_paper(audit(score, frame, {"surrogate": {"max_depth": depth}})) for depth in (3, 5))
    assert "Diagram of a surrogate tree with 8 leaves" in shallow
    assert "The surrogate tree as rules" not in shallow
    assert "Only the top 3 of its 5 levels are drawn" in deep
    assert "The surrogate tree as rules" in deep


@pytest.mark.parametrize(("depth", "is_low"), [(1, True), (2, False)])
def test_low_fidelity_is_a_warning_in_the_picture_and_in_its_caption(depth, is_low):
    # Of two equal and independent steps, one split reproduces half of the variance.
    frame = pd.DataFrame({"a": [0, 0, 1, 1] * 50, "b": [0, 1] * 100})
    methods = {"surrogate": {"max_depth": depth, "holdout": 0}}
    report = audit(lambda rows: 1.0 * rows["a"] + rows["b"], frame, methods)
    texts = label_faults(layout.for_a_page(tree_view(report).diagram).sheet)[1]
    assert f"Surrogate tree: fidelity R² = {depth / 2:.3f}" in texts
    assert (WARNING in {" ".join(text.split()) for text in texts}) == is_low
    assert ("Its fidelity is low" in on_paper(report)) == is_low


@pytest.mark.parametrize("run", STORED, ids=lambda run: run.parent.name)
def test_a_stored_run_of_every_version_has_the_diagram_on_paper(run):
    assert 'alt="Diagram of a surrogate tree with' in on_paper(reportgen.load(run))


def awkward_report(name):
    rng = np.random.default_rng(1)
    long = "The applicant’s total of revolving balances in the last twelve months " * 2
    frame = pd.DataFrame({"x": rng.integers(0, 60, 900) * 1e9 + 0.5, "z": rng.normal(size=900)})
    if name == "single leaf":
        # No leaf may be as small as the one row that differs.
        return audit(
            lambda rows: 1.0 * rows["x"], pd.DataFrame({"x": [0] * 39 + [1]}), {"surrogate": {"holdout": 0}}
        )
    if name == "unbalanced":
        return audit(lambda rows: 9.0 ** np.minimum(rows["x"] // 1e10, 3), frame, {"surrogate": {}})
    if name == "missing values":
        frame = frame.mask(rng.random(frame.shape) < 0.2)
        return audit(lambda rows: rows["z"].fillna(4) + rows["x"].fillna(0) / 2e10, frame, {"surrogate": {}})
    frame["kind"] = [f"Category {at % 45} of $many$ 年" for at in range(900)]
    classes = [f"{long}{at}" for at in range(3)]

    def model(rows):
        kind = rows["kind"].str.split().str[1].astype(float)
        return softmax(np.column_stack([np.sin(kind) * 2, rows["z"], rows["x"] / 2e10]), axis=1)

    labels = {column: long + column for column in frame}
    return audit(
        model, frame, {"surrogate": {"max_depth": 8}}, model={"classes": classes}, data={"labels": labels}
    )


@pytest.mark.parametrize("name", ["single leaf", "unbalanced", "missing values", "long and deep"])
def test_no_label_or_box_of_an_awkward_tree_is_clipped_or_overlaps(name):
    view = tree_view(awkward_report(name))
    assert (view.depth == 0) == (name == "single leaf")
    for laid_out in (layout.for_a_page(view.diagram), layout.for_a_phone(view.diagram)):
        faults, texts = label_faults(laid_out.sheet)
        assert faults == []
        assert ("missing" in " ".join(texts)) == (name == "missing values")
        assert view.is_abridged or "…" not in "".join(texts)
        # No number is split between lines.
        assert not any(re.search(r"[\d,]\n[\d,]", text) for text in texts if "…" not in text)
        shapes = laid_out.sheet.shapes
        boxes = np.array([box for shape in shapes if isinstance(shape, Areas) for box in shape.polygons])
        is_before = (boxes[:, None, 2] <= boxes[None, :, 0]).any(axis=2)
        assert (is_before | is_before.T | np.eye(len(boxes), dtype=bool)).all()
        assert laid_out.sheet.height < 9


def test_each_leafs_values_are_written_beside_it_and_placed_there():
    root = Branch("All", "", [Branch("Left"), Branch("Right", "", [Branch("Upper"), Branch("Lower")])])
    values = {"Left": 111, "Upper": 222, "Lower": 333}
    tree = Tree(root, Table([Column("Rule"), Column("Value")], [Row.of(*item) for item in values.items()]))
    for laid_out in (layout.for_a_page(tree), layout.for_a_phone(tree)):
        labels = {shape.text: shape for shape in laid_out.sheet.shapes if isinstance(shape, Label)}
        [(_, _, [numbers])] = laid_out.panels
        for (leaf, value), [point] in zip(values.items(), numbers.points, strict=True):
            assert tuple(point) == pytest.approx((labels[str(value)].x, labels[leaf].y), abs=0.01)


def test_mistakes_in_a_tree_are_named_where_it_is_made():
    one_leaf = Table([Column("Rule")], [Row.of("All")])
    with pytest.raises(ValueError, match="each of its 2 leaves"):
        Tree(Branch("All", "", [Branch("a"), Branch("b")]), one_leaf)
    with pytest.raises(ValueError, match="room for 3 levels"):
        Tree(Branch("", "", [Branch("", "", [Branch("", "", [Branch("", "", [Branch("")])])])]), one_leaf)
