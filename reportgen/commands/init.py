"""Writing a first config from a model and its data: short, commented, and ready to run."""

import json
import math
import os
import re
import secrets
from collections.abc import Iterator, Sequence
from datetime import date
from pathlib import Path
from typing import Any

import pandas as pd
import yaml

from reportgen.archive.writing import writing_to
from reportgen.audit.inputs import Inputs
from reportgen.audit.preflight import checked_inputs
from reportgen.commands.proposals import Proposals, open_assumptions, proposals
from reportgen.commands.validate import summary
from reportgen.config.loading import load_config
from reportgen.config.schema import Config
from reportgen.config.substitution import escaped, map_texts
from reportgen.errors import ConfigError
from reportgen.models.outputs import UnnamedClasses
from reportgen.models.quiet import each_warning_once
from reportgen.models.readings import UnsettledMeaning
from reportgen.wording import listing

_FIRST_RULE = {"id": "nothing-serious", "no_finding": "serious"}
_COMMENT_COLUMN = 40
# A column of whole numbers with no more values than this may well be a coded category.
_FEW_CODES = 12
_PLAIN = re.compile(r"(?!(yes|no|on|off|true|false|null)$)(\.\./)*[^\W\d][\w./ ()-]*(?<! )", re.IGNORECASE)
_SETTABLE = re.compile(r"(model|data)\.(?!(reference\.)?(url|query)=)")


def write_starter(
    out: Path,
    model: str | None,
    data: str,
    target: str | None,
    *,
    reference: str | None = None,
    overrides: Sequence[str] = (),
    overwrite: bool = False,
) -> list[str]:
    """Try the model on the data, write their config to `out`, and say in a few lines what was found."""
    if out.exists() and not overwrite:
        raise ConfigError(f"{out} exists already. Give --out another name, or add --force to replace it.")
    if strays := [setting.partition("=")[0] for setting in overrides if not _SETTABLE.match(setting)]:
        raise ConfigError(
            f"init sets only the keys of a model and its data files. Add {strays[0]} afterwards."
        )
    if not model and not any(setting.startswith("model.") for setting in overrides):
        raise ConfigError("Give --model a model's file or, for recorded scores, add --set model.column=NAME.")
    is_code = model and not Path(model).exists() and re.fullmatch(r".+:[\w.]+", model)
    given = {"path": data, "target": target, "reference": reference}
    tree: dict[str, Any] = {
        "model": {"callable" if is_code else "path": model} if model else {},
        "data": {key: value for key, value in given.items() if value is not None},
        "policy": [_FIRST_RULE],
    }
    # A sentence for each key that had to be filled in before the config would run.
    guesses: dict[str, str] = {}
    config, inputs = _made_to_run(tree, overrides, guesses)
    proposed = proposals(config, inputs, lambda setting: _try(tree, [*overrides, setting])[1])
    offer, is_omitted = proposed.data.get("exposure"), inputs.model.description["omits_offset"]
    if offer and (is_omitted or _fits_with_exposure(inputs, tree, overrides, offer[0])):
        # Without it, rates would be scored against counts, and a sound model would fail.
        tree["data"]["exposure"], _ = proposed.data.pop("exposure")
        config, inputs = _made_to_run(tree, overrides, guesses)
        evidence = "was fitted with" if is_omitted else "seems to need"
        guesses["exposure"] = f"the model {evidence} an exposure; {config.data.exposure} is assumed"
    text = "\n".join(_lines(config, inputs, out.absolute().parent, proposed, guesses)) + "\n"
    with writing_to(out):
        out.parent.mkdir(parents=True, exist_ok=True)
        out.write_text(text, encoding="utf-8")
    doubts = [*(f"{guess}." for guess in guesses.values()), *proposed.doubts]
    if open_keys := [f"model.{key}" for key, _, _ in open_assumptions(config, inputs)]:
        doubts.append(f"The config leaves {listing(open_keys, 8)} open. See its lines marked CHECK.")
    if config.data.target is None:
        doubts.append("Without --target, a run cannot tell whether the predictions are right.")
    return summary(config, inputs) + [f"Check:     {doubt}" for doubt in doubts]


def _fits_with_exposure(inputs: Inputs, tree: dict[str, Any], overrides: Sequence[str], column: str) -> bool:
    """Whether a count model that keeps no record of its offset fits the outcomes with this exposure."""
    if inputs.model.link != "log" or not inputs.model.description.get("offset_unknown"):
        return False
    # The column was proposed because the inputs open with it.
    _, exposed = _try(tree | {"data": tree["data"] | {"exposure": column}}, overrides)
    doubts = [assumption for assumption in exposed.model.assumptions if assumption.in_doubt]
    return all((doubt.key, doubt.value) == ("model.base_margin", True) for doubt in doubts)


def _made_to_run(
    tree: dict[str, Any], overrides: Sequence[str], guesses: dict[str, str]
) -> tuple[Config, Inputs]:
    """Add to `tree` each key of the model without which a run would stop, and to `guesses` the reason."""
    while True:
        try:
            config, inputs = _try(tree, overrides)
        except UnnamedClasses as unnamed:
            if "classes" in guesses:
                raise
            tree["model"]["classes"], guesses["classes"] = list(unnamed.labels), ""
        except UnsettledMeaning as unsettled:
            if unsettled.settings.keys() <= guesses.keys():
                raise
            tree["model"] |= unsettled.settings
            reason = unsettled.basis.rstrip(".")
            guesses |= {
                key: f"{key}: {_flow(value)} is assumed, as the run stops without it ({reason})"
                for key, value in unsettled.settings.items()
            }
        else:
            if "classes" in guesses and _scores_point_the_other_way(config, inputs):
                tree["model"]["classes"].reverse()
                config, inputs = _try(tree, overrides)
            if "classes" in guesses:
                guesses["classes"] = _guessed_classes(config, inputs)
            return config, inputs


def _scores_point_the_other_way(config: Config, inputs: Inputs) -> bool:
    """Whether the outcomes show that the guessed order of two classes reads recorded scores backwards."""
    model, data = inputs.model, inputs.data
    if not model.recorded or model.task != "binary" or data.target is None:
        return False
    scores, is_last = data.recorded["model"][data.labelled], data.target[data.labelled] == 1
    if is_last.all() or not is_last.any():
        return False
    ranks = pd.Series(scores if config.model.positive_when != "low" else -scores).rank(pct=True)
    # The difference of the mean ranks is the ROC AUC less a half.
    return bool(ranks[is_last].mean() - ranks[~is_last].mean() < -0.15)


def _guessed_classes(config: Config, inputs: Inputs) -> str:
    classes, source = inputs.model.classes, config.model
    if inputs.model.recorded:
        return f"a {source.positive_when or 'high'} {source.column} is assumed to mean {classes[-1]}"
    return f"the model does not name the classes of its outputs; the order {listing(classes, 6)} is assumed"


def _try(tree: dict[str, Any], overrides: Sequence[str]) -> tuple[Config, Inputs]:
    config = load_config(map_texts(tree, lambda text, key: escaped(text)), overrides=overrides)
    with each_warning_once():
        return config, checked_inputs(config, as_of=date.today())


def _lines(
    config: Config, inputs: Inputs, folder: Path, proposed: Proposals, guesses: dict[str, str]
) -> Iterator[str]:
    notes = {key: f"CHECK: {guess}" for key, guess in guesses.items()}
    yield '# Run this file with `reportgen run`. Paths start at its folder. To use a line, remove its "# ".'
    yield _entry("title", f"Audit of the {config.data.target} model" if config.data.target else config.title)
    yield "\nmodel:"
    yield from _model_lines(config, inputs, folder, notes)
    yield "\ndata:"
    yield from _data_lines(config, inputs, folder, notes)
    yield from (_entry(f"  # {key}", *offer) for key, offer in proposed.data.items())
    yield "\nmethods:"
    yield _entry("  others", True, "run every method that applies, and not only those named here")
    yield from ("# " + _entry(f"  {name}", *offer) for name, offer in proposed.methods.items())
    yield "\n# A failed rule gives exit status 1. The limits are examples: set your own."
    yield "policy:"
    yield f"  - {_flow(_FIRST_RULE)}"
    yield from (f"  # - {_flow(rule)}" for rule in (*proposed.rules, *_example_rules(config, inputs)))
    yield "\noutput:"
    yield _entry("  dir", "reports", "each run gets a new folder here")
    name = "-".join(re.findall(r"[^\W_]+", (config.data.target or "model").lower()))[:30] or "model"
    series = f"{name}-{secrets.token_hex(4)}"
    yield _entry("  series", series, "this config's runs; give a copy of the file a new name here")


def _model_lines(config: Config, inputs: Inputs, folder: Path, notes: dict[str, str]) -> Iterator[str]:
    model = inputs.model
    stated = _stated(config, "model", folder)
    notes = notes | {"path": model.description["kind"]}
    offers = [(key, value, f"CHECK: {note}") for key, value, note in open_assumptions(config, inputs)]
    if (model.estimator is None or "classes" in stated) and all(key != "task" for key, _, _ in offers):
        # Written down, what was worked out from tonight's rows holds for every later night.
        stated.setdefault("task", model.task)
    yield from (_entry(f"  {key}", value, notes.get(key, "")) for key, value in stated.items())
    if model.task == "binary":
        offers.append(("positive_class", model.outputs[0], f"the classes are {listing(model.classes)}"))
        even = 0.5 if model.gives_probabilities else 0.0
        cut = even if model.threshold is None else round(model.threshold, 6)
        side = "below" if config.model.positive_when == "low" and model.recorded else "above"
        cut = model.description.get("median_cut", cut)
        offers.append(("threshold", cut, f"the positive class is chosen at or {side} this"))
    if not model.recorded:
        offers.append(("sha256", model.description["sha256"], "refuses any other file"))
    offers.append(("purpose", "What the model is for", "shown in the report"))
    yield from (_entry(f"  # {key}", value, note) for key, value, note in offers if key not in stated)


def _data_lines(config: Config, inputs: Inputs, folder: Path, notes: dict[str, str]) -> Iterator[str]:
    data, expected = inputs.data, inputs.model.expectations
    stated = _stated(config, "data", folder)
    offers: list[tuple[str, Any, str]] = []
    notes = notes | {"path": f"{len(data):,} rows, {len(data.features):,} features"}
    if "features" not in stated and not inputs.model.recorded and not (expected.columns and expected.named):
        order = "CHECK: the model does not name its inputs, and gets these in this order"
        columns = [name for name in data.frame if name != inputs.model.offset]
        if inputs.model.description.get("takes_columns_by_position") and len(columns) > 1:
            # Stated, a guessed order would silence the caution about it.
            offers.append(("features", columns, order))
        else:
            stated["features"], notes["features"] = columns, order
    yield from (_entry(f"  {key}", value, notes.get(key, "")) for key, value in stated.items())
    first = next(iter(data.explained), "column")
    offers += [
        ("reference", "train.csv", "the training data, to measure drift against"),
        ("categorical", _likely_codes(inputs), "whole numbers that may be codes, and not amounts"),
        ("labels", {first: f"{first} (unit)"}, "what the report calls a column"),
    ]
    yield from (
        _entry(f"  # {key}", value, note) for key, value, note in offers if value and key not in stated
    )


def _likely_codes(inputs: Inputs) -> list[str]:
    frame = inputs.data.frame
    return [
        name
        for name, feature in inputs.data.features.items()
        if feature.is_numeric and frame[name].dtype.kind in "iu" and 1 < frame[name].nunique() <= _FEW_CODES
    ]


def _example_rules(config: Config, inputs: Inputs) -> Iterator[dict[str, Any]]:
    """A rule of each kind that asks the model about altered rows, where a method could settle it."""
    if inputs.model.recorded:
        return
    if inputs.data.target is not None and config.registry.offering("shares"):
        yield {"id": "no-dominant-input", "max_importance_share": 0.8}
    numeric = [name for name in inputs.data.explained if inputs.data.features[name].is_numeric]
    if numeric and inputs.model.task != "multiclass" and config.registry.offering("curve"):
        yield {"id": "expected-direction", "monotonic": numeric[0], "direction": "increasing"}


def _stated(config: Config, section: str, folder: Path) -> dict[str, Any]:
    """The keys that the command was given, with paths as seen from `folder`."""
    stated: dict[str, Any] = getattr(config, section).model_dump(mode="json", exclude_unset=True)
    if stated.get("path"):
        stated["path"] = _relative(stated["path"], folder)
    if ".py:" in (stated.get("callable") or ""):
        stated["callable"] = _relative(stated["callable"], folder)
    for key in ("reference", "outcomes"):
        if (source := stated.get(key)) and source.get("path"):
            path = _relative(source["path"], folder)
            stated[key] = source | {"path": path} if len(source) > 1 else path
    return stated


def _relative(path: str | list[str], folder: Path) -> Any:
    if isinstance(path, list):
        return [_relative(each, folder) for each in path]
    # Links are resolved in the folders only: `..` follows them, but the file may be a link that is moved on.
    return Path(os.path.relpath(Path(path).parent.resolve() / Path(path).name, folder.resolve())).as_posix()


def _entry(key: str, value: Any, note: str = "") -> str:
    line = f"{key}: {_flow(value)}"
    return f"{line:<{_COMMENT_COLUMN - 2}}  # {' '.join(note.split())}" if note else line


def _flow(value: Any) -> str:
    """A value on one line of YAML, in quotes wherever a text could be taken for anything else."""
    if isinstance(value, dict):
        return "{" + ", ".join(f"{_flow(key)}: {_flow(inner)}" for key, inner in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ", ".join(map(_flow, value)) + "]"
    if not isinstance(value, str):
        return json.dumps(value)
    if _PLAIN.fullmatch(value):
        return value
    return yaml.safe_dump(escaped(value), default_style='"', allow_unicode=True, width=math.inf).strip()
