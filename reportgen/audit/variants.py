"""Running a method again under each reading of the open assumptions, and with its blanks filled in."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack
from dataclasses import replace
from itertools import product

from reportgen.assumptions import FAVOURABLE, Omission, Reading
from reportgen.audit.context import Audit
from reportgen.audit.gaps import common_gaps, own_gaps
from reportgen.audit.inputs import Inputs
from reportgen.audit.running import run_method
from reportgen.config.needs import reads
from reportgen.config.schema import Config
from reportgen.contract.declaration import Method
from reportgen.engine import Engine
from reportgen.errors import ReportgenError
from reportgen.results import Result, Variant
from reportgen.review.policy.needs import rests_on


class Variants:
    """Makes the variants that the policy and the checks will ask for, and no others."""

    def __init__(self, audit: Audit, open_inputs: Callable[[Config], Inputs], resources: ExitStack) -> None:
        self.audit, self.open_inputs, self.resources = audit, open_inputs, resources
        self._reopened: dict[Reading, Audit | None] = {}

    def of_method(self, name: str, given: Audit, result: Result) -> Iterator[Variant]:
        """`given` is the audit from which the method computed `result`."""
        config, method = given.config, given.config.registry.methods[name]
        if not result.assumed:
            yield from _completed(method, given, result, ())
        elif not method.needs_model or any(reads(rule, name, config.registry) for rule in config.policy):
            choices = {assumption.key: assumption.readings for assumption in given.assumptions}
            for values in product(*(choices[key] for key in result.assumed)):
                reading = tuple(zip(result.assumed, values, strict=True))
                if (audit := self._under(reading, given)) is not None:
                    other = run_method(method, audit, config.chosen_methods[name])
                    yield Variant(reading, (), other)
                    yield from _completed(method, audit, other, reading)

    def _under(self, reading: Reading, given: Audit) -> Audit | None:
        """The audit of a config that states this reading. None if the inputs cannot be read so."""
        used = {assumption.key: assumption.value for assumption in given.assumptions}
        of_predictions = tuple((key, value) for key, value in reading if key != FAVOURABLE)
        audit: Audit | None = given
        if any(value != used[key] for key, value in of_predictions):
            if of_predictions not in self._reopened:
                self._reopened[of_predictions] = self._reopen(self.audit.config.stating(of_predictions))
            audit = self._reopened[of_predictions]
        config = given.config.stating(reading)
        return audit and replace(audit, config=config, results=given.results, share=given.share)

    def _reopen(self, config: Config) -> Audit | None:
        try:
            inputs = self.open_inputs(config)
        except ReportgenError:
            return None
        if unused := self.audit.model.description.get("unused_columns"):
            inputs.model.description["unused_columns"] = unused
        engine = Engine(inputs.model, inputs.data.frame, config.compute, self.audit.engine.progress)
        self.resources.enter_context(engine)
        audit = Audit(config, inputs.model, engine, inputs.data, inputs.reference, inputs.challenger)
        return replace(audit, _once=self.audit._once)


def _completed(method: Method, audit: Audit, result: Result, reading: Reading) -> Iterator[Variant]:
    """The method's result on each completion of the gaps that a rule rests on.

    A row may lack both its outcome and its grade, so the method's own gaps are also filled in on top of each
    completion of the common ones.
    """
    config, options = audit.config, audit.config.chosen_methods[method.name]

    def matters(omission: Omission) -> bool:
        return any(rests_on(rule, method.name, result, omission, config.registry) for rule in config.policy)

    def filling_own(given: Audit, filled: tuple[Omission, ...]) -> Iterator[Variant]:
        for gap in own_gaps(method, given, options):
            for data in gap.completions() if matters(gap.omission) else ():
                yield Variant(
                    reading, (*filled, gap.omission), run_method(method, given.with_data(data), options)
                )

    if result.status != "ok" or not any(reads(rule, method.name, config.registry) for rule in config.policy):
        return
    yield from filling_own(audit, ())
    omitted = {omission.cause: omission for omission in result.omissions}
    for gap in common_gaps(audit):
        omission = omitted.get(gap.omission.cause)
        if omission is not None and matters(omission):
            for completed in map(audit.with_data, gap.completions()):
                yield Variant(reading, (omission,), run_method(method, completed, options))
                yield from filling_own(completed, (omission,))
