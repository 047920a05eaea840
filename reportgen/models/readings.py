"""Choosing between the readings of a model's predictions, where the config states none."""

from reportgen.assumptions import Value
from reportgen.errors import ModelError


class UnsettledMeaning(ModelError):
    """The run cannot go on until the config says what the predictions mean."""

    def __init__(self, whose: str, settings: dict[str, Value], basis: str, advice: str) -> None:
        super().__init__(f"{basis} {advice}")
        self.key = f"{whose}.{next(iter(settings))}"
        # The keys of the model's section, with the values that fit best.
        self.settings = settings
        self.basis = basis
