"""How a method is declared: its options, its metrics and its section of the report."""

import math
import pkgutil
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field, replace
from typing import TYPE_CHECKING, Any, Literal, TypeVar

from pydantic import PositiveInt

from reportgen.assumptions import Omission
from reportgen.contract.section import Section
from reportgen.contract.tracking import Tracking
from reportgen.errors import KeyPath, Problem
from reportgen.wording import interval_texts

if TYPE_CHECKING:
    from reportgen.audit.context import Audit
    from reportgen.contract.check import Observation
    from reportgen.contract.remedy import Remedy
    from reportgen.data.dataset import Dataset
    from reportgen.results import Report, Result

Function = TypeVar("Function", bound=Callable[..., Any])

Rows = PositiveInt | Literal["all"]
# The figure by which the model is judged; other main figures; something that was found and that a reviewer
# must see; and what is shown only if there is room.
Prominence = Literal["lead", "key", "notable", "extra"]
# What the reader calls a kind of evidence, and a test of whether a run has it. None: wherever its view is.
ClauseEvidence = tuple[str, Callable[["Report"], object] | None]


class MethodOptions(Section):
    """A method's keys in the config."""

    def may_be_cut(self) -> bool:
        """Whether `compute.budget` may shrink the method's samples."""
        return True

    def named_features(self) -> Iterator[tuple[KeyPath, str]]:
        """Each model input that these options name, with its key, to be checked before work starts."""
        for index, name in enumerate(getattr(self, "features", None) or ()):
            yield ("features", index), name
        pairs = getattr(self, "pairs", "auto")
        for index, pair in enumerate(() if pairs == "auto" else pairs):
            for side, name in enumerate(pair):
                yield ("pairs", index, side), name

    def named_columns(self) -> Iterator[tuple[KeyPath, str]]:
        """Each column that these options need read, whether or not the model uses it."""
        yield from ()

    def subjects(self, outputs: Sequence[str]) -> Mapping[str, Iterable[str]]:
        """By placeholder, the names that these options add to those that may end the method's metrics."""
        return {}

    def lacking(self) -> str | None:
        """What the config must add before the method can measure anything, to follow "The rule needs"."""
        return None

    def implied_task(self) -> Literal["regression", "binary", "multiclass"] | None:
        """The only task for which these options make sense, if there is one."""
        return None


@dataclass(frozen=True)
class MetricInfo:
    """A metric as readers meet it.

    A metric's name may end in one placeholder in capitals, as in "psi.FEATURE"; `label` then has a
    `{}` for it.
    """

    label: str
    meaning: str
    better: Literal["higher", "lower"] | None = None
    # The lowest and highest values that it can take, where a rule's limit could be mistaken.
    bounds: tuple[float, float] = (-math.inf, math.inf)
    # In place of `label` for a quantile model, where the metric then measures something else.
    quantile_label: str = ""
    # Whether it is 1 for yes and 0 for no, so that its label says more than its value.
    is_yes_or_no: bool = False

    def label_for(self, quantile: float | None) -> str:
        return self.quantile_label if self.quantile_label and quantile is not None else self.label

    @staticmethod
    def bounded(metrics: dict[str, "MetricInfo"], *names: str, lowest: float = 0) -> dict[str, "MetricInfo"]:
        """The metrics of these names, with any placeholder, declared to lie between `lowest` and 1."""
        named = (name for name in metrics if name.partition(".")[0] in names)
        return {name: replace(metrics[name], bounds=(lowest, 1)) for name in named}


@dataclass(frozen=True)
class Gap:
    """Rows that a method leaves out for a blank, and the most telling ways to fill the blanks in.

    Each completion is the audited data, with the same rows and the same inputs to the model. The method is
    run again on each, and a rule passes only if it passes on them all.
    """

    omission: Omission
    completions: "Callable[[], Iterable[Dataset]]"


@dataclass(frozen=True)
class PolicyInfo:
    """What a method contributes to the rules, besides its metrics."""

    # `monotonic`: what the reader calls the curves in its table `curves`, and whether the steps of a numeric
    # feature's curve come from different rows. Of several methods with curves, the last to run is preferred.
    curve: str | None = None
    independent_steps: bool = False
    # `unused`: if it varied this feature, a size that is 0 only if no prediction moved, and a clause for it.
    trial: "Callable[[Report, str], tuple[float, str] | None] | str | None" = None
    # `unused`: the inputs through which a column that is no input may still reach the model.
    proxies: "Callable[[Report, str], Iterable[str]] | str | None" = None
    # `max_importance_share`: the features whose metrics `share.FEATURE` make up the whole importance.
    # Runs are compared by the column `difference` of such a method's table `features`.
    shares: "Callable[[Report], Iterable[str]] | str | None" = None
    # `no_finding` with a severity cannot pass without a method that `scores_outcomes`, or while one names a
    # `blind_spot`. It can pass without one that `needs_reference`, where there is no reference data.
    scores_outcomes: bool = False
    blind_spot: "Callable[[Report], str | None] | str | None" = None
    needs_reference: bool = False
    # It can also pass without one for which this says that the run's model or data would not have allowed it.
    could_run: "Callable[[Report], bool] | str | None" = None
    # `metric`: given the name of one of its metrics, without the method's, whom that describes in this run,
    # such as "Female against Male". A rule's message has it after the label. A notification leaves it out.
    subject: "Callable[[Report, str], str | None] | str | None" = None
    # `no_finding: serious` can pass without a method for which this says that it could raise only cautions.
    could_be_serious: "Callable[[Report], bool] | None" = None
    # `metric`: a word such as "challenger", which marks metrics that are not the model's own. A wildcard
    # matches a metric with this word in its method's name, or in the first part of its own, only if the
    # pattern has the word too.
    only_if_named: str | None = None
    # `metric`: the method whose metrics of the same names this one estimates. Where its result has the option
    # `superseded`, a rule on an estimate is judged on that method's measurement. No such rule passes while
    # `caveat` gives a sentence on why the estimates are in doubt.
    estimates: str | None = None
    caveat: "Callable[[Report], str | None] | str | None" = None


@dataclass(frozen=True)
class Proposal:
    """What `reportgen init` offers: a `rule`; or the method's `options` with a `note` beside them, of which
    the first that works is taken; or only a `note`, on something that the user should check."""

    rule: dict[str, Any] | None = None
    options: dict[str, Any] | None = None
    note: str = ""


@dataclass(frozen=True)
class Method:
    """A way of measuring a model. A function may be given as "module:name", to be imported when needed."""

    name: str
    title: str
    # None for evidence that the run gathers by itself, and that the config cannot choose.
    compute: "Callable[[Audit, Any], Result] | str | None"
    options: type[MethodOptions] = MethodOptions
    metrics: Mapping[str, MetricInfo] = field(default_factory=dict)
    # False if it needs predictions only, and so works on recorded scores too.
    needs_model: bool = True
    # The methods whose results it reads from `audit.results`, where they ran. It runs after them.
    needs: tuple[str, ...] = ()
    # False if its metrics restate curves or importances, which runs are compared by in other ways.
    compared: bool = True
    # Given the config, its options, the model and the data: the mistakes in the options.
    problems: Callable[..., Iterable[Problem]] | str | None = None
    _: KW_ONLY
    # The method that it follows in the run. Default: the built-in ones.
    after: str | None = None
    # Patterns of the metrics that go without the rows that have no outcome. Default: all the metrics of a
    # plug-in, or of a method that asks for `labelled` rows.
    outcome_metrics: tuple[str, ...] | None = None
    # Given the audit and its options: the rows that it leaves out for a blank in a column of its own.
    gaps: Callable[..., Iterable[Gap]] | str | None = None
    policy: PolicyInfo = PolicyInfo()
    # True if it is for one kind of model. The report then misses it only where `policy.could_run` holds.
    specialised: bool = False
    tracking: Tracking = field(default_factory=Tracking)
    # Given the audit and the names of the data's columns that have no role: what `reportgen init` offers.
    starter: "Callable[[Audit, list[str]], Iterable[Proposal]] | str | None" = None
    # By the code of a finding, which may be another method's: what this method can add to it. The gravest
    # remark follows the finding's message and may raise its severity. Of equals, the last method's is used.
    remarks: "Mapping[str, Callable[[Report], Iterable[Observation]] | str]" = field(default_factory=dict)
    # Given the audit of a bounded sample and the report with its findings: the remedies that it can offer for
    # those findings, which may be another method's.
    remedies: "Callable[[Audit, Report], Iterable[Remedy]] | str | None" = None
    # For a method that needs no model, but whose samples `compute.budget` may cut: given the audit and its
    # options, roughly the seconds that it takes. The plan uses this in place of a dry run.
    seconds: "Callable[[Audit, Any], float] | str | None" = None
    # True if a budget cuts only an optional part of it. Its other results then stand as they are, and its own
    # section and checks must state the cut, which `report.provenance["reductions"]` records.
    states_cuts: bool = False


@dataclass(frozen=True)
class Headline:
    """A figure for page one, which links to what `shows` names.

    There is room for few. Those of the metrics that the policy judges come first. The others are taken by
    `prominence`, and then in the order of the sections.
    """

    label: str
    value: str
    detail: str = ""
    shows: str = ""
    prominence: Prominence = "extra"
    # Whether the value is written as a percentage, as a rule's limit beside it must then be.
    percent: bool = False

    @classmethod
    def of(
        cls,
        report: "Report",
        name: str,
        label: str,
        *,
        percent: bool = False,
        remark: str = "",
        prominence: Prominence = "extra",
    ) -> "Headline":
        """The metric of this full name, with its interval."""
        metric = report.metrics[name]
        value, interval = interval_texts((metric.value, metric.lower, metric.upper), percent)
        lines = [interval and f"95% interval {interval}", remark]
        return cls(label, value, "\n".join(filter(None, lines)), name, prominence, percent)


@dataclass(frozen=True)
class View:
    """A section of the report. `build` gives what its template sees as `view`, or None to leave it out."""

    name: str
    build: "Callable[[Report], Any] | str"
    # The methods of which at least one must have run. Default: the one of its own name.
    needs: tuple[str, ...] | None = None
    # Jinja text, in place of templates/sections/NAME.html.j2. A plug-in without any gets the plain section.
    template: str | None = None
    _: KW_ONLY
    # The section that it follows. Default: those of the built-in methods.
    after: str | None = None
    # For page one: its headline figures; and the features that clearly matter most, with their shares.
    headlines: "Callable[[Report], Iterable[Headline]] | str | None" = None
    drivers: "Callable[[Report], list[tuple[str, float]]] | str | None" = None
    # The lines of text that templates/summaries/NAME.html.j2 adds to page one.
    summary_lines: "Callable[[Report], int] | None" = None
    # The kinds of evidence that it holds, by the names that the maps of regulations use.
    clause_evidence: Mapping[str, ClauseEvidence] = field(default_factory=dict)

    @property
    def sources(self) -> tuple[str, ...]:
        return (self.name,) if self.needs is None else self.needs


def imported(function: Function | str) -> Function:
    return pkgutil.resolve_name(function) if isinstance(function, str) else function
