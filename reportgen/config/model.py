"""The `model` and `challenger` sections."""

from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field, PositiveInt, ValidationInfo, field_validator, model_validator

from reportgen.config.paths import IN_OWN_FOLDER, ConfigPath, config_folder
from reportgen.contract.section import Name, Section, matching
from reportgen.contract.span import Span
from reportgen.limits import MAX_CLASSES

Task = Literal["regression", "binary", "multiclass"]
Digest = Annotated[
    Name,
    matching("[0-9a-fA-F]{64}", "A SHA-256 is 64 hexadecimal digits, as sha256sum prints it"),
    AfterValidator(lambda digits: digits.lower()),
]


def _locate(text: str, info: ValidationInfo) -> str:
    """Give code that lies beside the config its whole path, so that the resolved config runs anywhere."""
    home, _, name = text.rpartition(":")
    if not home or not all(part.isidentifier() for part in name.split(".")):
        raise ValueError("Name the file or module, a colon and the function, as in scoring.py:predict")
    folder = config_folder(info).absolute()
    if home.endswith(".py"):
        return f"{folder / Path(home).expanduser()}:{name}"
    stem = home.replace(".", "/")
    beside = [file for file in (folder / f"{stem}.py", folder / stem / "__init__.py") if file.is_file()]
    return f"{beside[0]}:{name}" if beside else text


class ModelSource(Section):
    """Where a model comes from, and what its outputs mean."""

    path: ConfigPath | None = None
    """The model's file, or its MLflow folder. Loading a pickle or a joblib file runs the code in it."""
    callable: Annotated[str, AfterValidator(_locate), IN_OWN_FOLDER] | None = None
    """`file.py:function` or `module:function`, taking a DataFrame and returning an array. It is run."""
    column: Name | None = None
    """The data's column of recorded predictions. Alone, they are audited in place of a model. Beside a
    model, they are reconciled with its own."""
    positive_when: Literal["high", "low"] | None = None
    """Which end of `column` means the positive class. With `low`, as for a credit score, `threshold` is the
    value at or below which it is chosen. Default: high; the run stops if the outcomes show the opposite."""
    format: str | None = None
    """The file's format: `joblib`, `pickle`, `skops`, `xgboost`, `lightgbm`, `catboost`, `onnx`, `mlflow`, or
    one that a plug-in adds. Default: what the end of its name says."""
    sha256: Digest | None = None
    """The SHA-256 that the model's file must have. It is checked before the file is loaded."""
    files: list[ConfigPath] = []
    """The other files and folders that the model loads, such as a callable's weights. They are hashed with
    it."""
    definitions: ConfigPath | None = None
    """The training script, for a pickle whose classes or functions were defined in it. Only those
    definitions are run, with the statements that they depend on."""
    batch_rows: PositiveInt | None = None
    """The most rows in one call to the model. It turns the engine's shortcuts off."""
    rounds: PositiveInt | Literal["best", "all"] | None = None
    """How many of an XGBoost model's rounds predict. Default: up to the best of early stopping."""
    base_margin: bool | None = None
    """Whether an XGBoost model was fitted with the exposure's logarithm as its `base_margin`. Default: the
    reading that fits the outcomes; the run stops if neither does. With `offset`, the default is true."""
    trusted_types: list[str] = []
    """The full names of the types that a skops file may hold, besides those trusted by default."""
    name: Name | None = None
    """What the report calls the model."""
    task: Task | None = None
    """What the model predicts. Default: what the model says, or what its outputs and the target show."""
    classes: list[Name] | None = None
    """The classes in the order of the model's outputs, for a model that does not name them or only
    numbers them from 0. A single column of output belongs to the last."""
    positive_class: Name | None = None
    """The class whose probability is explained. Default: the last."""
    threshold: float | None = None
    """The positive class is chosen at or above this value. Default: the model's own rule."""
    returns: Literal["probabilities", "scores", "labels", "rates", "totals"] | None = None
    """What the outputs are. A classifier gives `probabilities`, other `scores`, or only `labels`. With
    `data.exposure`, a model gives `rates`, or `totals` for each row's exposure. Default: what the model
    says, or its outputs show."""
    quantile: Annotated[float, Field(gt=0, lt=1)] | Literal["mean"] | None = None
    """The quantile that a regression predicts, such as 0.9; or `mean`. Default: what the model states, and
    otherwise the mean."""
    offset: Name | None = None
    """The column that is added to the prediction on the link scale, as it was in fitting: an `offset`,
    `init_score`, `baseline` or `base_margin`. `none` states that there is none besides `data.exposure`."""

    @field_validator("classes")
    @classmethod
    def _distinct(cls, classes: list[str] | None) -> list[str] | None:
        if classes is not None and not 2 <= len(set(classes)) == len(classes) <= MAX_CLASSES:
            raise ValueError(f"List from 2 to {MAX_CLASSES} classes, each of them once")
        return classes

    @model_validator(mode="after")
    def _one_source(self) -> Self:
        if self.path and self.callable:
            raise ValueError("Give either path or callable, not both")
        if self.positive_when and self.column is None:
            raise ValueError("positive_when describes recorded predictions. Name their column, or remove it")
        return self


class ModelConfig(ModelSource):
    """The audited model, and what it is for."""

    favourable: Name | None = None
    """The outcome that people want: a class, or `high` or `low` predictions. Fairness, reasons, grades and
    swap sets go by it. Without it, a rule on them passes only if it passes whichever outcome is meant."""
    scale: Literal["probability", "log_odds"] = "probability"
    """The scale on which a classifier is explained."""
    owner: Name | None = None
    """Who answers for the model."""
    review_every: Span | None = None
    """How long after the last approval the next review is due, such as `12 months`."""
    version: Name | None = None
    """The model's own version."""
    purpose: str | None = None
    """What the model is for."""
    intended_use: str | None = None
    """Who uses it, on whom, and for which decisions."""
    limitations: str | None = None
    """Where it is known not to apply."""
    notes: str | None = None
    """Anything else that the reviewer should know."""
