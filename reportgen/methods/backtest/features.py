"""The A/E ratio by each feature, named column and protected group."""

from collections.abc import Iterator

from reportgen.methods.backtest.extremes import Groups
from reportgen.methods.backtest.materiality import MATERIAL_BREACHES
from reportgen.methods.backtest.sample import Sample
from reportgen.methods.backtest.tables import Band
from reportgen.plugin import Metric, frames
from reportgen.stats.bands import MOST_NAMED_LEVELS, Bands, banded, named_bands, without_spaces
from reportgen.stats.blank_bands import completed_bands, why_no_breakdown
from reportgen.stats.experience import ActualOverExpected, factor_off
from reportgen.stats.extremes import STRICT_TAIL
from reportgen.stats.result_builder import ResultBuilder

# The factor, either way, by which a band must be off to stand out.
MATERIAL = 1.1


def by_feature(sample: Sample, result: ResultBuilder) -> None:
    if not sample.experiences:
        return
    table, totals = [], []
    for name, role, bands in banded_columns(sample):
        for output, experience in sample.experiences.items():
            groups = Groups(experience, bands.codes, len(bands.names))
            of_class, other = sample.judged[output]
            judged = groups.totals if of_class == output else other.by(bands.codes, len(bands.names))
            rivals = sample.challenger_cells(output, bands.codes, len(bands.names))
            for at, (band, total) in enumerate(zip(bands.names, groups.totals, strict=True)):
                if total.count >= sample.fewest:
                    row = {"feature": name, "role": role, "output": output, "band": band, **total.cells()}
                    table.append(row | {"too_small": at not in groups.judged} | rivals[at])
                    totals.append((output, judged[at]))
            if sample.model.task != "multiclass":
                if (completed := completed_bands(sample.data, name, sample.data.labelled, bands)) is not None:
                    groups = Groups(experience, completed.codes, len(bands.names))
                _add_extremes(sample, name, groups, why_no_breakdown(bands), result)
    if table:
        overall = {output: rarer.overall().value for output, (_, rarer) in sample.judged.items()}
        tail, material = STRICT_TAIL / len(table), MATERIAL_BREACHES if sample.model.quantile else MATERIAL
        flags = [
            not row["too_small"] and _stands_out(total, overall[output], tail, material)
            for row, (output, total) in zip(table, totals, strict=True)
        ]
        if any(flags) and _blanks_explain_level(sample):
            # Blanks that distort the whole level distort the bands too, and not all by the same factor.
            flags, result.options["blanks_hide_bands"] = [False] * len(flags), True
            result.options.setdefault("blanks_displace", "caution")
        result.tables["features"] = frames({Band: table})["features"].assign(stands_out=flags)


def is_named(sample: Sample, name: str) -> bool:
    """Whether the config asks for this column's bands by name, in a method's options or in a rule."""
    config = sample.audit.config
    segments, fairness = map(config.chosen_methods.get, ("segments", "fairness"))
    columns = *sample.options.columns, *getattr(segments, "columns", ()), *getattr(fairness, "groups", ())
    return name in columns or any(str(rule.metric).endswith(f"_ratio.{name}") for rule in config.policy)


def _add_extremes(
    sample: Sample, name: str, groups: Groups, cause: str | None, result: ResultBuilder
) -> None:
    """A column of one band has no ratios. Unless it is named, a rule on every column passes over it."""
    if cause is None or is_named(sample, name):
        ratios = (Metric(None), Metric(None)) if cause else groups.highest_and_lowest()
        for end, ratio in zip(("highest", "lowest"), ratios, strict=True):
            result.add(f"{end}_ratio.{name}", ratio, cause or groups.counts("band", sample.unit))


def _blanks_explain_level(sample: Sample) -> bool:
    """Whether the level of all the rows is off, and their blank outcomes could account for that."""
    by_scale = sample.scored is not None and not sample.scored.has_experience
    levels = ((name, experience.overall()) for name, experience in sample.judged.values())
    return any(
        total.differs_from(1, STRICT_TAIL) and sample.blanks(name, by_scale=by_scale).could_explain(total)
        for name, total in levels
    )


def _stands_out(total: ActualOverExpected, overall: float, tail: float, material: float) -> bool:
    """Where the whole level is wrong, a band that is only as wrong as the rest does not."""
    return total.expected > 0 < overall and all(
        factor_off(total.value / ratio) >= material and total.differs_from(ratio, tail)
        for ratio in (1, overall)
    )


def banded_columns(sample: Sample, *, only_named: bool = False) -> Iterator[tuple[str, str, Bands]]:
    """Each column with its role and its bands: those of the method that names it, if one does."""
    audit, rows = sample.audit, sample.data.labelled
    segments, fairness = map(audit.config.chosen_methods.get, ("segments", "fairness"))
    edges = getattr(segments, "bands", {}) | getattr(fairness, "bands", {})
    features = {feature.name: feature for feature in audit.features(sample.options.features)}
    roles = dict.fromkeys([*sample.options.columns, *getattr(segments, "columns", ())], "column")
    roles |= dict.fromkeys(features, "feature") | dict.fromkeys(getattr(fairness, "groups", ()), "group")
    for name, role in roles.items():
        if only_named and not is_named(sample, name):
            continue
        if role == "feature" and name not in edges:
            column = without_spaces(sample.data.frame[name])
            column = column if len(rows) == len(column) else column.take(rows)
            bands = banded(column, features[name], bands=sample.options.bands, most_levels=MOST_NAMED_LEVELS)
        else:
            bands = named_bands(audit, name, rows, edges.get(name))
        # Levels of too few rows to be shown share a band.
        yield name, role, bands if bands.ranges else bands.pooled(bands.totals() < sample.fewest)
