"""Finding in seconds what would stop a run, without writing anything."""

from collections.abc import Iterator, Sequence
from datetime import date

from reportgen.archive.writing import check_writable
from reportgen.audit.inputs import Inputs
from reportgen.audit.plan import describe_plan
from reportgen.audit.preflight import checked_inputs
from reportgen.config.loading import ConfigSource, load_config
from reportgen.config.schema import Config
from reportgen.models.quiet import each_warning_once
from reportgen.privacy.messages import guarding_log
from reportgen.render.branding import read_branding
from reportgen.render.documents import check_formats
from reportgen.render.pdf import weasyprint_if_usable
from reportgen.results import Report, Result
from reportgen.results.override import named_override_text
from reportgen.review.findings import model_findings
from reportgen.review.policy.needs import unmet_needs
from reportgen.wording import listing, plural


def validate(source: ConfigSource, *, overrides: Sequence[str] = (), as_of: date | None = None) -> list[str]:
    """Take every step of a run that can refuse its input, and say in a few lines what was found."""
    as_of = as_of or date.today()
    config = load_config(source, overrides=overrides, as_of=as_of)
    check_writable(config.output.dir)
    check_formats(config.output.formats)
    read_branding(config)
    with each_warning_once(), guarding_log(config.output.include_rows):
        inputs = checked_inputs(config, as_of=as_of)
        # A run goes ahead regardless, and records these rules as not run.
        if problems := list(unmet_needs(config, inputs.data.features)):
            raise config.error(problems)
        plan = [] if inputs.model.recorded else [f"Plan:      {describe_plan(config, inputs)}"]
    lines = summary(config, inputs) + plan
    if "pdf" in config.output.formats and weasyprint_if_usable() is None:
        lines.append("Caution:   Pango is not installed, so a run will write the HTML report and no PDF.")
    return lines


def summary(config: Config, inputs: Inputs) -> list[str]:
    """What was opened, what was tidied, and the findings that the trial prediction already shows."""
    model, data = inputs.model, inputs.data
    about = model.description
    classes = f", classes {listing(model.classes, 6)}" if model.classes else ""
    positive = f"; the positive class is {model.outputs[0]}" if model.task == "binary" else ""
    lines = [
        f"Model:     {about['kind']}, from {about['source']}",
        f"Task:      {model.task}{classes}{positive}",
        f"Data:      {plural(len(data), 'row')} and {plural(len(data.features), 'feature')}",
    ]
    if left_out := data.source.get("identifiers_left_out"):
        lines.append(f"Left out:  {listing(left_out, len(left_out))}, as columns that identify people")
    lines += _joined(inputs)
    if inputs.reference is not None:
        lines.append(f"Reference: {plural(len(inputs.reference), 'row')}")
    lines += _policy_lines(config)
    if model.task == "binary" and model.favourable(config).source == "open":
        lines.append("Open:      model.favourable is not set, so rules on fairness or grades may not run")
    if model.quantile is not None:
        lines.append(f"Quantile:  {model.quantile:g}, so it is judged by coverage, and has no A/E ratio")
    lines += [f"Tidied:    {sentence}" for sentence in data.tidied]
    if inputs.reference is not None:
        lines += [f"Tidied:    (reference) {sentence}" for sentence in inputs.reference.tidied]
    opened = Report({}, config.resolved(), about | {"task": model.task}, Result(), {})
    opened.assumptions = list(model.assumptions)
    for finding in model_findings(opened):
        lines.append(f"{finding.severity.capitalize() + ':':<10} {finding.message} {finding.advice}")
    return lines


def _policy_lines(config: Config) -> Iterator[str]:
    if houses := config.origin.house_digests():
        yield f"Extends:   {', '.join(file['name'] for file in houses)}"
    yield f"Policy:    {plural(len(config.policy), 'rule')}"
    for rule, overrides in config.origin.house_overrides.items():
        yield f"Override:  {named_override_text(rule, overrides)}"


def _joined(inputs: Inputs) -> Iterator[str]:
    source = inputs.data.source
    if outcomes := source.get("outcomes"):
        matched = f"{source['matched_rows']:,} of {plural(len(inputs.data), 'row')} matched"
        yield f"Outcomes:  {matched}; no row for {plural(outcomes['unmatched_outcomes'], 'outcome')}"
        if alike := source["lookalike_ids"]:
            yield f"Caution:   Only the format of the id keeps {plural(alike, 'row')} from matching."
