"""The whole config."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

from pydantic import Field, NonNegativeInt, create_model

from reportgen import catalogue
from reportgen.catalogue.declaration import MethodOptions, Name, Section
from reportgen.config.compute import ComputeConfig
from reportgen.config.data import DataConfig
from reportgen.config.model import ModelConfig, ModelSource
from reportgen.config.notify import NotifyConfig
from reportgen.config.output import OutputConfig
from reportgen.config.policy import Rule
from reportgen.config.report import ReportConfig
from reportgen.errors import ConfigError, Problem

if TYPE_CHECKING:
    Methods = Section
else:
    Methods = create_model(
        "Methods",
        __base__=Section,
        __doc__="The methods to run. Left out: every method that applies. Given: only those named.",
        **{name: (module.Options | None, None) for name, module in catalogue.METHODS.items()},
    )


class Config(Section):
    """A reportgen audit."""

    title: Name = "Model audit"
    """The report's title."""
    seed: NonNegativeInt = 0
    """The same inputs and seed give the same numbers."""
    model: ModelConfig = Field(default={}, validate_default=True)
    challenger: ModelSource | None = None
    """A second model to compare performance with."""
    data: DataConfig = Field(default={}, validate_default=True)
    methods: Methods | None = None
    policy: list[Rule] = []
    """The rules that decide the verdict."""
    report: ReportConfig = Field(default={}, validate_default=True)
    compute: ComputeConfig = Field(default={}, validate_default=True)
    output: OutputConfig = Field(default={}, validate_default=True)
    notify: NotifyConfig = Field(default={}, validate_default=True)

    @property
    def chosen_methods(self) -> dict[str, MethodOptions]:
        """The methods to run, in running order, with their options."""
        return {
            name: getattr(self.methods, name, None) or module.Options()
            for name, module in catalogue.METHODS.items()
            if self.methods is None or name in self.methods.model_fields_set
        }

    def resolved(self) -> dict[str, Any]:
        """The config with every default filled in and no secret, as a run stores it."""
        methods = {name: options.model_dump(mode="json") for name, options in self.chosen_methods.items()}
        return self.model_dump(mode="json") | {"methods": methods}

    def error(self, problems: Iterable[Problem]) -> ConfigError:
        """One error that lists the problems, each with its key and its line in the config's file."""
        return ConfigError("\n".join(f"{'.'.join(map(str, p.key))}: {p.message}" for p in problems))
