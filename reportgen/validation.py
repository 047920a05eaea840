"""Finding in seconds what would stop a run, without writing anything."""

from collections.abc import Sequence
from datetime import date

from reportgen.archive.writing import check_writable
from reportgen.config.loading import ConfigSource, load_config
from reportgen.config.schema import Config
from reportgen.engine import Engine
from reportgen.inputs import Inputs
from reportgen.models.libraries import version_changes
from reportgen.models.quiet import each_warning_once
from reportgen.preflight import checked_inputs
from reportgen.progress import Progress
from reportgen.render.branding import read_branding
from reportgen.render.pdf import weasyprint_if_usable
from reportgen.review.policy.needs import unmet_needs
from reportgen.wording import listing, plural


def validate(source: ConfigSource, *, overrides: Sequence[str] = (), as_of: date | None = None) -> list[str]:
    """Take every step of a run that can refuse its input, and say in a few lines what was found."""
    as_of = as_of or date.today()
    config = load_config(source, overrides=overrides, as_of=as_of)
    check_writable(config.output.dir)
    read_branding(config)
    with each_warning_once():
        inputs = checked_inputs(config, as_of=as_of)
        # A run goes ahead regardless, and records these rules as not run.
        if problems := list(unmet_needs(config, inputs.data.features)):
            raise config.error(problems)
        if config.compute.scheduler:
            with Engine(inputs.model, inputs.data.frame, config.compute, Progress()) as engine:
                engine.predict(inputs.data.frame.head())
    lines = summary(config, inputs)
    if "pdf" in config.output.formats and weasyprint_if_usable() is None:
        lines.append("Caution:   Pango is not installed, so a run will write the HTML report and no PDF.")
    return lines


def summary(config: Config, inputs: Inputs) -> list[str]:
    model, data = inputs.model, inputs.data
    about = model.description
    classes = f", classes {listing(model.classes, 6)}" if model.classes else ""
    positive = f"; the positive one is {model.outputs[0]}" if model.task == "binary" else ""
    lines = [
        f"Model:     {about['kind']}, from {about['source']}",
        f"Task:      {model.task}{classes}{positive}",
        f"Data:      {plural(len(data), 'row')} and {plural(len(data.features), 'feature')}",
    ]
    if inputs.reference is not None:
        lines.append(f"Reference: {plural(len(inputs.reference), 'row')}")
    lines.append(f"Policy:    {plural(len(config.policy), 'rule')}")
    lines += [f"Tidied:    {sentence}" for sentence in data.tidied]
    if inputs.reference is not None:
        lines += [f"Tidied:    (reference) {sentence}" for sentence in inputs.reference.tidied]
    lines += [f"Caution:   {sentence}" for sentence in version_changes(about["libraries"])]
    return lines
