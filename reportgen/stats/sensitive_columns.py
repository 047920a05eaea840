"""Recognising a sensitive attribute of a person by a column's name and values."""

import re

import numpy as np

from reportgen.config.schema import Config
from reportgen.data.dataset import Dataset
from reportgen.data.identifiers import identifier_kind
from reportgen.stats.bands import name_words
from reportgen.stats.coding import Coded

_NAMES = {
    "sex": r"sex|gender|female|male|geschlecht|sexe|sexo",
    "race or ethnicity": r"race(?! (track|course|car|horse))|racial"
    r"|ethnic\w*|hispanic|latino|caste|skin colou?r",
    "marital status": r"marital\w*|marriage|married|divorced|widowed|civil status|familienstand",
    "religion": r"religion|religious affiliation|faith|denomination",
    "national origin": r"nationality|citizen\w*|(native|birth) ?(country|place)|(country|place) of birth"
    r"|national origin|foreign (worker|born)|immigra\w+",
    "disability": r"disability|handicap\w+",
    "pregnancy": r"pregnant|pregnancy",
    "sexual orientation": r"sexuality|sexual orientation",
}
# Two of a kind among a column's levels give it away, whatever it is called.
_LEVELS = {
    "sex": r"male|female|man|woman|men|women",
    "race or ethnicity": r"asian|hispanic|latino|caucasian|african american|white|black",
    "marital status": r"married|divorced|widowed|husband|wife",
    "religion": r"christian|catholic|protestant|muslim|jewish|hindu|buddhist|sikh|atheist",
}
# A number with more values than this is an amount, such as the time of a race.
_MOST_CODES = 250
_MOST_LEVELS_READ = 50
# What has an age that is no person's.
_THINGS = {"vehicle", "veh", "car", "building", "house", "property", "machine", "account", "loan", "policy"}


def sensitive_attribute(column: Coded) -> str | None:
    """What a feature plainly says of a person, such as "sex" or "age"."""
    named = sensitive_name(column.feature.name)
    if column.present < 2:
        return None
    may_be_levels = not column.feature.is_numeric or column.present <= 3 or _is_coded(column.numbers)
    if named not in (None, "age") and may_be_levels:
        return named
    if not column.feature.is_numeric and column.present <= _MOST_LEVELS_READ:
        levels = [" ".join(name_words(str(level))) for level in column.values.iloc[: column.present]]
        for attribute, pattern in _LEVELS.items():
            found = {word for level in levels for word in re.findall(rf"\b(?:{pattern})\b", level)}
            # Cars and wines are black or white too.
            if len(found) >= 2 and found != {"white", "black"}:
                return attribute
    return named if named == "age" else None


def sensitive_name(name: str) -> str | None:
    """The attribute of a person that a column's name suggests, whatever the column holds."""
    words = name_words(name)
    for attribute, pattern in _NAMES.items():
        if re.search(rf"\b({pattern})\b", " ".join(words)):
            return attribute
    if _THINGS & set(words):
        return None
    return "age" if {"age", "dob", "birthdate"} & set(words) or "of birth" in " ".join(words) else None


def identifies_people(config: Config, data: Dataset, name: str) -> bool:
    """Whether a column's values identify people, whether or not the model takes it."""
    if name == config.data.id:
        return True
    if name in data.features:
        return data.features[name].identifying
    stated = config.data.identifiers.get(name)
    return identifier_kind(name, data.column(name)) is not None if stated is None else stated


def _is_coded(distinct: np.ndarray) -> bool:
    return len(distinct) <= _MOST_CODES and bool((distinct.round() == distinct).all())
