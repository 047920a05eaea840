"""The methods, views, tables and checks that a run can use: the built-in ones, and those of plug-ins."""

import fnmatch
import pkgutil
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cache, cached_property
from importlib import import_module
from types import ModuleType, SimpleNamespace
from typing import TYPE_CHECKING, Any, NoReturn, TypeVar

from reportgen.contract.declaration import Method, MetricInfo, View, imported
from reportgen.contract.placement import in_order, placed
from reportgen.contract.tracking import Tracking, Trend
from reportgen.errors import NotApplicable
from reportgen.kinds import KINDS
from reportgen.unit import ROWS, Unit

if TYPE_CHECKING:
    from reportgen.contract.check import Check
    from reportgen.contract.stored_table import StoredTable
    from reportgen.results import Finding, Report

Declared = TypeVar("Declared")
Source = ModuleType | SimpleNamespace

# Joins two attributes in the name of their intersection, as in "sex+race".
JOIN = "+"
NOT_INSTALLED = "This method is not installed."
# The parts of a `Report` that every run has, whatever its config chooses.
_UNCHOSEN = ("data", "changes")


@dataclass(frozen=True, eq=False)
class Registry:
    """What these modules declare. A package also declares in `tables.py`, `checks.py` and `*_checks.py`."""

    sources: tuple[Source, ...]
    # Each plug-in's name, with its version or its file's SHA-256.
    plugins: tuple[dict[str, Any], ...] = ()

    def declared(self, kind: type[Declared]) -> list[Declared]:
        return [found for source in self.sources for found in _instances(vars(source).values(), kind)]

    @cached_property
    def evidence(self) -> dict[str, Method]:
        """Everything whose metrics a rule can name, in running order."""
        methods = {method.name: method for method in self.declared(Method)}
        after = {name: method.after for name, method in methods.items()}
        needs = {name: method.needs for name, method in methods.items()}
        return {name: methods[name] for name in in_order(after, needs)}

    @cached_property
    def methods(self) -> dict[str, Method]:
        """What a config can choose from."""
        return {
            name: method for name, method in self.evidence.items() if method.compute and name not in _UNCHOSEN
        }

    @cached_property
    def not_installed(self) -> list[Method]:
        """The standard methods whose folders this installation lacks."""
        return [method for method in self.evidence.values() if method.compute is _not_installed]

    @cached_property
    def metrics(self) -> dict[str, MetricInfo]:
        evidence = self.evidence.values()
        return {f"{method.name}.{name}": info for method in evidence for name, info in method.metrics.items()}

    @cached_property
    def views(self) -> dict[str, View]:
        return placed(self.declared(View))

    @cached_property
    def tables(self) -> dict[str, "StoredTable"]:
        return {table.name: table for source in self.sources for table in tables_in(source)}

    @cached_property
    def checks(self) -> dict[str, "Check"]:
        """By code: the run's own, and then those of each method in running order."""
        checks = {check.code: check for check in self.declared_checks()}
        for method in self.evidence.values():
            for code in method.remarks.keys() & checks.keys():
                checks[code] = replace(checks[code], remarks=(method.remarks[code], *checks[code].remarks))
        return checks

    @property
    def checks_on_rules(self) -> set[str]:
        """The codes of the checks that read the verdicts."""
        return {code for code, check in self.checks.items() if check.reads_verdicts}

    def declared_checks(self) -> list["Check"]:
        running = list(self.evidence)

        def first_method(source: Source) -> int:
            own = (running.index(method.name) for method in _instances(vars(source).values(), Method))
            return min(own, default=len(running))

        sources = (import_module("reportgen.review"), *sorted(self.sources, key=first_method))
        return [check for source in sources for check in checks_in(source)]

    def offering(self, contribution: str) -> dict[str, Any]:
        """The methods whose `PolicyInfo` has this field set, in running order, with its value."""
        offers = {name: getattr(method.policy, contribution) for name, method in self.evidence.items()}
        return {name: offer for name, offer in offers.items() if offer}

    @cached_property
    def tracking(self) -> Tracking:
        """What all the methods declare, with the metrics' full names."""
        roles: dict[str, Any] = Tracking().names
        for method in self.evidence.values():
            for role, names in method.tracking.names.items():
                roles[role] += tuple(f"{method.name}.{name}" for name in names)
        return Tracking(**roles, lacks_threshold=self._lacks_threshold)

    @cached_property
    def trends(self) -> list[Trend]:
        """The history's charts in the order of their titles, with the metrics' full names."""
        trends = [
            replace(
                trend, stem=f"{name}.{trend.stem}", overall=tuple(f"{name}.{key}" for key in trend.overall)
            )
            for name, method in self.evidence.items()
            if (trend := method.tracking.trend)
        ]
        return sorted(trends, key=lambda trend: trend.title)

    def _lacks_threshold(self, report: "Report") -> bool:
        tests = (method.tracking.lacks_threshold for name, method in self.evidence.items() if report.ok(name))
        return any(imported(test)(report) for test in tests if test)

    def for_other_models(self, report: "Report") -> set[str]:
        """The specialised methods that are for other models, unless the report's kind expects them."""
        tests, expected = self.offering("could_run"), KINDS[report.config["report"]["kind"]].leading
        specialised = (name for name in tests if self.evidence[name].specialised and name not in expected)
        return {name for name in specialised if not imported(tests[name])(report)}

    def title(self, name: str) -> str:
        return self.evidence[name].title if name in self.evidence else name

    def is_compared(self, metric: str) -> bool:
        """Whether a metric is set against its value in earlier runs."""
        method = self.evidence.get(metric.partition(".")[0])
        return method is not None and method.compared

    def find_metric(self, name: str) -> tuple[MetricInfo, str | None] | None:
        """A full metric name's declaration, and what stands in its placeholder."""
        if name in self.metrics and split_placeholder(name)[1] is None:
            return self.metrics[name], None
        for declared, info in self.metrics.items():
            stem, placeholder = split_placeholder(declared)
            if placeholder is not None and name.startswith(stem) and name != stem:
                return info, name.removeprefix(stem)
        return None

    def metric_label(
        self,
        name: str,
        column_label: Callable[[str], str] = str,
        class_name: Callable[[str], str] = str,
        unit: Unit = ROWS,
        quantile: float | None = None,
    ) -> str:
        """What the reader calls a metric. A name that is not declared stands for itself."""
        found = self.find_metric(name)
        if found is None:
            return name
        info, subject = found
        label = unit.fill(info.label_for(quantile))
        if subject is None:
            return label
        if self.find_metric(subject):
            return label.format(self.metric_label(subject, column_label, class_name, unit, quantile))
        if f"{name.removesuffix(subject)}CLASS" in self.metrics:
            return label.format(class_name(subject))
        if f"{name.removesuffix(subject)}ATTRIBUTE" in self.metrics and JOIN in subject.strip(JOIN):
            return label.format(" and ".join(map(column_label, subject.split(JOIN))) + " together")
        return label.format(column_label(subject))


@cache
def built_in() -> Registry:
    methods = import_module("reportgen.methods")
    folders = (found.name for found in pkgutil.iter_modules(methods.__path__) if found.ispkg)
    found = Registry(tuple(import_module(f"{methods.__name__}.{folder}") for folder in folders))
    # A stand-in takes the place of each standard method that is missing, so that a run says what it lacks.
    stand_ins = {
        name: Method(name, title, _not_installed, needs_model=False)
        for name, title in methods.STANDARD.items()
        if name not in found.evidence
    }
    return Registry((*found.sources, SimpleNamespace(**stand_ins)))


def _not_installed(audit: object, options: object) -> NoReturn:
    raise NotApplicable(NOT_INSTALLED)


def registry_of(report: "Report") -> Registry:
    """What a stored run is read with: the built-in declarations, and what it recorded of its plug-ins."""
    stored = {
        name: Method(
            name,
            plugin["title"],
            None,
            metrics={key: MetricInfo(*info) for key, info in plugin["metrics"].items()},
            tracking=Tracking.of_names(plugin.get("tracking", {})),
        )
        for name, plugin in report.plugins.items()
    }
    return Registry((*built_in().sources, SimpleNamespace(**stored))) if stored else built_in()


@cache
def split_placeholder(declared: str) -> tuple[str, str | None]:
    """ "drift.psi.FEATURE" gives ("drift.psi.", "FEATURE"); a plain name gives (name, None)."""
    found = re.fullmatch(r"(.*\.)([A-Z]+)", declared)
    return (found[1], found[2]) if found else (declared, None)


def checks_in(source: Source) -> list["Check"]:
    from reportgen.contract.check import Check

    return _instances(_members(source, "checks", "*_checks"), Check)


def tables_in(source: Source) -> list["StoredTable"]:
    declared = (vars(row).get("__table__") for row in _members(source, "tables") if isinstance(row, type))
    return [table for table in declared if table is not None]


def _members(source: Source, *patterns: str) -> Iterator[Any]:
    """What a module holds and, for a package, what its modules that fit each pattern in turn hold."""
    yield from vars(source).values()
    modules = [module.name for module in pkgutil.iter_modules(getattr(source, "__path__", ()))]
    for name in (name for pattern in patterns for name in fnmatch.filter(modules, pattern)):
        yield from vars(import_module(f"{source.__name__}.{name}")).values()


def _instances(members: Iterable[Any], kind: type[Declared]) -> list[Declared]:
    return list({id(member): member for member in members if isinstance(member, kind)}.values())


def metric_label(report: "Report", name: str) -> str:
    """What a run's reader calls a metric, with that run's names for columns and classes."""
    quantile = report.model.get("quantile")
    return registry_of(report).metric_label(name, report.label, report.class_name, report.unit, quantile)


def tracking_of(report: "Report") -> Tracking:
    """The parts that a run's metrics play in a comparison, by their full names."""
    return registry_of(report).tracking


def repeats_a_failed_rule(finding: "Finding") -> bool:
    """Whether it only says that a rule now fails, which is no further problem beside that rule."""
    check = built_in().checks.get(finding.code)
    return bool(check and check.reads_verdicts) and (finding.severity, finding.section) == (
        "serious",
        "changes",
    )
