"""The whole config."""

from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Self

from pydantic import BeforeValidator, Field, NonNegativeInt, PrivateAttr, create_model

from reportgen.config.compute import ComputeConfig
from reportgen.config.data import DataConfig
from reportgen.config.model import ModelConfig, ModelSource
from reportgen.config.needs import compares, reads
from reportgen.config.notify import NotifyConfig
from reportgen.config.origin import Origin
from reportgen.config.output import OutputConfig
from reportgen.config.paths import ConfigPath
from reportgen.config.policy import Policy
from reportgen.config.report import ReportConfig
from reportgen.config.substitution import escaped, map_texts
from reportgen.contract.declaration import MethodOptions
from reportgen.contract.registry import Registry, built_in
from reportgen.contract.section import Name, Section
from reportgen.errors import ConfigError, KeyPath, Problem
from reportgen.kinds import KINDS
from reportgen.unit import Unit


def _methods_section(registry: Registry) -> type[Section]:
    others = Field(False, description="Whether to run the other methods of `report.kind` too.")
    fields: dict[str, Any] = {
        name: (method.options | None, None) for name, method in registry.methods.items()
    }
    about = "The methods to run. Left out: those of `report.kind` that apply. Given: only those named."
    return create_model("Methods", __base__=Section, __doc__=about, others=(bool, others), **fields)


if TYPE_CHECKING:
    Methods = Section
else:
    Methods = _methods_section(built_in())


class Config(Section):
    """A reportgen audit."""

    # A run stores the merged config, which needs these files no more.
    extends: Annotated[list[Path], BeforeValidator(list, json_schema_input_type=str | list[str])] = Field(
        [], exclude=True
    )
    """A house file whose keys this config takes, or a list of them. This file's keys win, and a later file's
    win over an earlier one's. Rules are merged by `id`."""
    title: Name = "Model audit"
    """The report's title."""
    seed: NonNegativeInt = 0
    """The seed of every random draw. The same inputs and seed give the same numbers."""
    model: ModelConfig = Field(default={}, validate_default=True)
    challenger: ModelSource | None = None
    """A second model, whose performance on the same rows is set beside the audited model's."""
    data: DataConfig = Field(default={}, validate_default=True)
    methods: Methods | None = None
    policy: Policy = []
    """The rules that decide the verdict."""
    report: ReportConfig = Field(default={}, validate_default=True)
    compute: ComputeConfig = Field(default={}, validate_default=True)
    output: OutputConfig = Field(default={}, validate_default=True)
    notify: NotifyConfig = Field(default={}, validate_default=True)
    plugins: list[ConfigPath] = []
    """Python files with methods, checks or model formats of your own. They are run."""

    _origin: Origin = PrivateAttr(default_factory=Origin)
    _registry: Registry = PrivateAttr(default_factory=built_in)

    @property
    def registry(self) -> Registry:
        """The methods and checks that this config can use, those of its plug-ins included."""
        return self._registry

    @property
    def origin(self) -> Origin:
        """Where the config came from: its file, the overrides and the environment."""
        return self._origin

    @property
    def own_title(self) -> str | None:
        """The title, if this config gave it. A house file's tells no model from another."""
        is_own = "title" in self.model_fields_set and not self._origin.place(("title",)).house
        return self.title if is_own else None

    @property
    def label(self) -> str:
        """What a message calls this audit: the title, and the model's name after a house file's title."""
        path, is_shared = self._origin.path, self._origin.place(("title",)).house
        name = self.output.series or self.model.name or (path and path.stem)
        return f"{self.title} ({name})" if is_shared and name else self.title

    @property
    def unit(self) -> Unit:
        """What the reader calls a row of the data."""
        return Unit(*self.report.unit)

    @property
    def variables(self) -> list[str]:
        """The environment variables that the config uses."""
        return sorted(self._origin.variables)

    @property
    def chosen_methods(self) -> dict[str, MethodOptions]:
        """The methods to run, in running order, with their options."""
        every = self.methods is None or getattr(self.methods, "others", False)
        named = set() if self.methods is None else self.methods.model_fields_set
        defaults = {name for name in self.registry.methods if every and self._runs_by_default(name)}
        return {
            name: getattr(self.methods, name, None) or method.options()
            for name, method in self.registry.methods.items()
            if name in named | defaults and method not in self.registry.not_installed
        }

    def _runs_by_default(self, method: str) -> bool:
        if method not in KINDS[self.report.kind].leaves_out:
            return True
        return any(uses(rule, method, self.registry) for rule in self.policy for uses in (reads, compares))

    def lacking_for_kind(self) -> list[Problem]:
        """The options that this kind of report cannot do without, and that are not set."""
        kind = self.report.kind
        return [
            Problem(("report", "kind"), f"A {kind} report needs methods.{method}.{option}.")
            for method, option in KINDS[kind].requires
            if not getattr(self.chosen_methods.get(method), option, None)
        ]

    def stating(self, settings: Iterable[tuple[str, Any]]) -> Self:
        """A copy in which each of these keys, such as "model.returns", has the value beside it."""
        config = self
        for key, value in settings:
            section, _, name = key.partition(".")
            changed = getattr(config, section).model_copy(update={name: value})
            config = config.model_copy(update={section: changed})
        return config

    def resolved(self) -> dict[str, Any]:
        """The config with every default filled in and no secret, as a run stores it. It loads again."""
        methods = {name: options.model_dump(mode="json") for name, options in self.chosen_methods.items()}
        return map_texts(self.model_dump(mode="json") | {"methods": methods}, self._stored_text)

    def _stored_text(self, text: str, key: KeyPath) -> str:
        stand_ins = self._origin.stand_ins
        # The schema may have moved a value one level down, as it does a bare path to `reference.path`.
        bare = tuple(step for step in key if step != "path")
        return stand_ins.get(key) or stand_ins.get(key[:-1]) or stand_ins.get(bare) or escaped(text)

    def redact(self, text: str) -> str:
        """A message with every secret of the config's blanked."""
        return self._origin.redact(text)

    def error(self, problems: Iterable[Problem]) -> ConfigError:
        """One error that lists the problems, each with its key and its line in the config's file."""
        return self._origin.error(problems)


def config_schema(registry: Registry) -> type[Config]:
    """`Config`, with a key for each method of the plug-ins."""
    if registry is built_in():
        return Config
    methods: Any = _methods_section(registry) | None
    return create_model("Config", __base__=Config, methods=(methods, None))
