"""What a run found, and its JSON form: the waist between computing and rendering."""

import html
import json
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, Self

import pandas as pd
import yaml

from reportgen.assumptions import Assumption, Omission, Reading
from reportgen.errors import ExitStatus
from reportgen.results.breach import BREACHES, Breach
from reportgen.results.cohorts import Cohorts
from reportgen.results.encoding import json_text, table_columns, table_from_columns
from reportgen.results.finding import SEVERITIES as SEVERITIES
from reportgen.results.finding import Finding as Finding
from reportgen.results.finding import Severity as Severity
from reportgen.results.metric import Measured as Measured
from reportgen.results.metric import Metric as Metric
from reportgen.results.override import Override
from reportgen.results.problems import Problem, problems_of
from reportgen.results.statistic import Statistic
from reportgen.unit import Unit

if TYPE_CHECKING:
    from reportgen.authored.reading import StoredText

SCHEMA_VERSION = 8

Status = Literal["ok", "not_applicable", "error"]
Outcome = Literal["pass", "fail", "inconclusive", "not_run", "waived"]
CheckStatus = Literal["found", "not_found", "inconclusive", "not_checked", "error"]


@dataclass
class Result:
    """One method's evidence. The run itself fills in `assumed`, `omissions` and `variants`."""

    metrics: dict[str, Metric] = field(default_factory=dict)
    tables: dict[str, pd.DataFrame] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    options: dict[str, Any] = field(default_factory=dict)
    status: Status = "ok"
    # The keys of the open assumptions that it depends on, and the rows that its metrics left out.
    assumed: list[str] = field(default_factory=list)
    omissions: list[Omission] = field(default_factory=list)
    # What it would be otherwise. The rules are judged on these too, and they are not stored.
    variants: "list[Variant]" = field(default_factory=list, repr=False, compare=False)

    def records(self, table: str) -> list[dict[str, Any]]:
        """The rows of one of its tables, or none if it lacks that table."""
        return records(self.tables[table]) if table in self.tables else []

    def to_dict(self) -> dict[str, Any]:
        return {
            "status": self.status,
            "options": self.options,
            "metrics": {name: asdict(metric) for name, metric in self.metrics.items()},
            "tables": {name: table_columns(table) for name, table in self.tables.items()},
            "notes": self.notes,
            "assumed": self.assumed,
            "omissions": [asdict(omission) for omission in self.omissions],
        }

    @classmethod
    def from_dict(cls, stored: dict[str, Any]) -> Self:
        return cls(
            status=stored["status"],
            options=stored["options"],
            metrics={name: Metric(**metric) for name, metric in stored["metrics"].items()},
            tables={name: table_from_columns(columns) for name, columns in stored["tables"].items()},
            notes=stored["notes"],
            assumed=stored["assumed"],
            omissions=[Omission(**_with_tuples(omission)) for omission in stored["omissions"]],
        )


@dataclass(frozen=True)
class Variant:
    """A method's result under one `reading` of the open assumptions, with some blanks `filled` in."""

    reading: Reading
    filled: tuple[Omission, ...]
    result: Result


@dataclass(frozen=True)
class Checked:
    """What came of looking for one finding. `reason` says why it could not be settled."""

    code: str
    title: str
    section: str
    about: str
    status: CheckStatus
    reason: str
    # The numbers on which it decided. A check of a plain condition has none.
    statistics: tuple[Statistic, ...] = ()

    @classmethod
    def from_dict(cls, stored: dict[str, Any]) -> Self:
        fields: dict[str, Any] = stored | {
            "statistics": tuple(map(Statistic.from_dict, stored["statistics"]))
        }
        return cls(**fields)


@dataclass(frozen=True)
class Verdict:
    """One policy rule, judged."""

    id: str
    outcome: Outcome
    # Whether this verdict fails the run, after warnings, waivers and strictness are weighed.
    blocking: bool
    requirement: str
    message: str
    section: str | None = None
    warning_only: bool = False
    checks: list[dict[str, Any]] = field(default_factory=list)
    waiver: dict[str, Any] | None = None
    # In words, the rows left out that could change its outcome.
    limited_by: list[str] = field(default_factory=list)
    # How the rule differs from the one that a house file wrote.
    overrides: list[Override] = field(default_factory=list)


@dataclass(repr=False)
class Report:
    """A whole run: its `findings`, `verdicts`, `checks`, `results`, `provenance` and `config` as
    results.json has them, and the `folder` in which it is stored."""

    provenance: dict[str, Any]
    config: dict[str, Any]
    model: dict[str, Any]
    data: Result
    results: dict[str, Result]
    changes: Result = field(default_factory=lambda: Result(status="not_applicable"))
    findings: list[Finding] = field(default_factory=list)
    verdicts: list[Verdict] = field(default_factory=list)
    branding: dict[str, Any] = field(default_factory=dict)
    folder: Path | None = None
    checks: list[Checked] = field(default_factory=list)
    # For each method of a plug-in: its title, its metrics' labels and its section, ready to be set.
    plugins: dict[str, dict[str, Any]] = field(default_factory=dict)
    assumptions: list[Assumption] = field(default_factory=list)
    # The format in which it was stored. Only the migration has a use for this.
    stored_version: int = SCHEMA_VERSION
    # Set on loading, where the run was or may have been rejected since. It is no part of the stored run.
    review_warning: str | None = field(default=None, compare=False)

    @property
    def evidence(self) -> dict[str, Result]:
        """Everything whose metrics a rule can name."""
        return {"data": self.data, **self.results, "changes": self.changes}

    def ok(self, name: str) -> Result | None:
        """The named evidence, if it was computed."""
        result = self.evidence.get(name)
        return result if result is not None and result.status == "ok" else None

    @property
    def tables(self) -> dict[str, pd.DataFrame]:
        """Every table by its full name, such as "pdp.curves"."""
        parts = self.evidence.items()
        return {f"{method}.{name}": table for method, part in parts for name, table in part.tables.items()}

    @property
    def metrics(self) -> dict[str, Metric]:
        """Every metric by its full name, such as "performance.roc_auc"."""
        parts = self.evidence.items()
        return {f"{method}.{name}": value for method, part in parts for name, value in part.metrics.items()}

    @property
    def judged_metrics(self) -> list[str]:
        """The full names of the metrics that the policy's rules judged, in the order of the rules."""
        return [part["metric"] for verdict in self.verdicts for part in verdict.checks if part.get("metric")]

    @property
    def problems(self) -> list[Problem]:
        """The findings grouped by cause, the gravest first. Each has a `cause`, `symptoms` and `severity`."""
        return problems_of(self.findings)

    @property
    def breaches(self) -> list[Breach]:
        """The failures of rules that were open after this run, each with the date on which it began."""
        return [Breach(**breach) for breach in self.provenance.get(BREACHES, ())]

    @property
    def cohorts(self) -> Cohorts | None:
        """The newest cohorts' estimates and measurements, for the history to pair."""
        stored = (
            result.options.get("cohorts") for name, result in self.results.items() if name not in self.plugins
        )
        return next((Cohorts.from_dict(cohorts) for cohorts in stored if cohorts), None)

    def left_out(self, metric: str) -> list[Omission]:
        """The rows that the metric of this full name left out, by cause."""
        method, _, name = metric.partition(".")
        result = self.evidence.get(method)
        return [omission for omission in result.omissions if omission.affects(name)] if result else []

    def label(self, column: str) -> str:
        """What the reader calls a column."""
        return str(self.config["data"].get("labels", {}).get(column, column))

    def class_name(self, value: Any) -> Any:
        """What the reader calls a class. Anything else stands for itself."""
        return self.config["data"].get("class_names", {}).get(str(value), value)

    @property
    def unit(self) -> Unit:
        """What the reader calls a row of the data."""
        return Unit(*self.config["report"]["unit"])

    @property
    def features(self) -> list[str]:
        """The model's inputs. Empty for a run that was stopped before its data was described."""
        return list(self.data.tables["features"]["feature"]) if "features" in self.data.tables else []

    @property
    def authored(self) -> "list[StoredText]":
        """The files of `report.text`, as the run stored them."""
        return list(self.branding.get("text", ()))

    @property
    def texts(self) -> str:
        """Every name, level and remark that a document could show, run together."""
        columns = (column for table in self.tables.values() for _, column in table.items())
        cells = {cell for column in columns if column.dtype.kind == "O" for cell in column.unique()}
        described = [(result.options, result.notes) for result in self.evidence.values()]
        written = [(text["name"], text["file"], text["title"], text["markdown"]) for text in self.authored]
        return json.dumps(
            [self.config, self.model, described, written, list(map(str, cells))],
            ensure_ascii=False,
            default=str,
        )

    @property
    def crashed(self) -> list[str]:
        """The methods that stopped with an error, and the codes of the checks that did."""
        methods = [name for name, result in self.evidence.items() if result.status == "error"]
        return methods + [check.code for check in self.checks if check.status == "error"]

    @property
    def verdict(self) -> Literal["pass", "fail", "inconclusive", "not_judged"]:
        """`pass`, `fail`, `inconclusive` or `not_judged`. A warning-only rule never changes it."""
        if not self.verdicts:
            return "not_judged"
        if any(verdict.blocking for verdict in self.verdicts):
            return "fail"
        undecided = any(v.outcome == "inconclusive" and not v.warning_only for v in self.verdicts)
        return "inconclusive" if undecided else "pass"

    @property
    def exit_status(self) -> ExitStatus:
        """What the command would exit with."""
        if self.crashed:
            return ExitStatus.CRASHED
        return ExitStatus.FAILED if self.verdict == "fail" else ExitStatus.OK

    @property
    def html_path(self) -> Path | None:
        """The HTML report, if one was written."""
        return self._written("report.html")

    @property
    def pdf_path(self) -> Path | None:
        """The PDF report, if one was written."""
        return self._written("report.pdf")

    @property
    def docx_path(self) -> Path | None:
        """The Word report, if one was written."""
        return self._written("report.docx")

    def _written(self, name: str) -> Path | None:
        return self.folder / name if self.folder and (self.folder / name).is_file() else None

    def __repr__(self) -> str:
        facts = f"{self.config['title']!r}: {self.verdict}, {len(self.findings)} findings"
        return f"<Report {facts}. {self.review_warning}>" if self.review_warning else f"<Report {facts}>"

    def _repr_html_(self) -> str:
        if self.html_path is None:
            metrics = pd.DataFrame({name: asdict(metric) for name, metric in self.metrics.items()})
            return f"<p>{html.escape(repr(self))}</p>{metrics.T.to_html()}"
        # A frame keeps the report's style sheet away from the notebook's.
        page = html.escape(self.html_path.read_text(encoding="utf-8"))
        frame = f'<iframe title="Audit report" srcdoc="{page}" style="width:100%;height:80vh"></iframe>'
        return f"<p><b>{html.escape(self.review_warning)}</b></p>{frame}" if self.review_warning else frame

    def config_yaml(self) -> str:
        """The resolved config, which runs as it stands."""
        note = "# report.text is left out. results.json holds the authored text.\n" if self.authored else ""
        return note + yaml.safe_dump(self.config, sort_keys=False, allow_unicode=True)

    def to_json(self) -> str:
        stored = {
            "schema_version": SCHEMA_VERSION,
            "provenance": self.provenance,
            "config": self.config,
            "model": self.model,
            "data": self.data.to_dict(),
            "results": {name: result.to_dict() for name, result in self.results.items()},
            "changes": self.changes.to_dict(),
            "findings": [finding.to_dict() for finding in self.findings],
            "verdicts": [asdict(verdict) for verdict in self.verdicts],
            "branding": self.branding,
            "checks": [asdict(check) for check in self.checks],
            "plugins": self.plugins,
            "assumptions": [asdict(assumption) for assumption in self.assumptions],
        }
        return json_text(stored)

    @classmethod
    def from_dict(cls, stored: dict[str, Any], folder: Path | None = None) -> Self:
        """From a parsed results.json of the current format. `reportgen.load` opens earlier formats too."""
        return cls(
            provenance=stored["provenance"],
            config=stored["config"],
            model=stored["model"],
            data=Result.from_dict(stored["data"]),
            results={name: Result.from_dict(result) for name, result in stored["results"].items()},
            changes=Result.from_dict(stored["changes"]),
            findings=[Finding.from_dict(finding) for finding in stored["findings"]],
            verdicts=[Verdict(**verdict) for verdict in stored["verdicts"]],
            branding=stored["branding"],
            folder=folder,
            checks=[Checked.from_dict(check) for check in stored["checks"]],
            plugins=stored["plugins"],
            assumptions=[Assumption(**_with_tuples(assumption)) for assumption in stored["assumptions"]],
            stored_version=stored["schema_version"],
        )


def _with_tuples(stored: dict[str, Any]) -> dict[str, Any]:
    return {key: tuple(value) if isinstance(value, list) else value for key, value in stored.items()}


def records(table: pd.DataFrame) -> list[dict[str, Any]]:
    """A table's rows as plain Python values, with None for a missing one."""
    columns = table_columns(table)
    return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]
