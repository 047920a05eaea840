"""The `model` and `challenger` sections."""

import re
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field, ValidationInfo, field_validator, model_validator

from reportgen.catalogue.declaration import Name, Section
from reportgen.config.paths import ConfigPath, config_folder
from reportgen.limits import MAX_CLASSES

Task = Literal["regression", "binary", "multiclass"]
ModelFormat = Literal["joblib", "pickle", "skops", "xgboost", "lightgbm", "catboost", "onnx", "mlflow"]


def _digest(text: str) -> str:
    if not re.fullmatch(r"[0-9a-fA-F]{64}", text):
        raise ValueError("A SHA-256 is 64 hexadecimal digits, as sha256sum prints it")
    return text.lower()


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
    callable: Annotated[str, AfterValidator(_locate)] | None = None
    """`file.py:function` or `module:function`, taking a DataFrame and returning an array. It is run."""
    format: ModelFormat | None = None
    """The file's format. Default: what the end of its name says."""
    sha256: Annotated[Name, AfterValidator(_digest)] | None = None
    """The SHA-256 that the model's file must have. It is checked before the file is loaded."""
    trusted_types: list[str] = Field(default=[])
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
    returns: Literal["probabilities", "scores"] | None = None
    """`scores` is for a classifier whose outputs are not probabilities. Default: what the model says,
    or else probabilities."""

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
        return self


class ModelConfig(ModelSource):
    """The audited model, and what it is for."""

    scale: Literal["probability", "log_odds"] = "probability"
    """The scale on which a classifier is explained."""
    owner: Name | None = None
    """Who answers for the model."""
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
