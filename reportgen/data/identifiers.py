"""Recognising the columns that identify people, by their names and by what they hold."""

import re

import numpy as np
import pandas as pd

from reportgen.data.cells import is_missing_word
from reportgen.data.dataset import level_name
from reportgen.data.dates import DATE_NUMBER, looks_like_date, unix_unit
from reportgen.data.numbers import looks_numeric

_VALUES_READ = 500
# So many of the commonest values are examined for ways of writing a blank, such as "n/a".
_BLANK_SPELLINGS = 50
# A column with fewer values than this, such as "has a phone", describes groups, unless it has few rows too.
_MANY_VALUES = 20
# A column is nearly unique from this many distinct values, if they are this share of its cells that
# are not blank. A column of text needs only this many rows, since it may be blank in most.
_FEWEST_UNIQUE, _UNIQUE_SHARE = 30, 0.8

_PERSON = (
    r"(customer|cust|client|borrower|applicant|patient|member|user|employee|person|student|subscriber|owner"
    r"|(policy|card|account) ?holder|insured|claimant|driver|passenger|contact|spouse|household)"
)
_NUMBER = r"(number|num|nbr|no|nr|id)"
# Each matches the end of a name, so that "email domain" and "phone type" do not.
_TEXT_NAMES = {
    "names": rf"(^|(first|last|full|given|family|middle|maiden|legal|display|sur|fore|nick|{_PERSON}) ?)name"
    rf"|[fl]name|(vor|nach)name|^(nom|pr[eé]nom|nombre|apellidos?|login|{_PERSON})",
    "email addresses": r"e ?mail( addr(ess)?)?",
    "addresses": r"(address|addr|adresse|street|stra(ss|ß)e|direcci[oó]n)( line)?",
    "dates of birth": r"dob|birth ?(date|day)|date of birth|geburtsdatum",
}
_NUMBER_NAMES = {
    "national identity numbers": r"(ssn|nino|bsn|cpf|dni|pesel|aadhaa?r|itin|passport|social security"
    rf"|national insurance)( {_NUMBER})?|(national|tax|nhs|licen[cs]e) {_NUMBER}",
    "phone numbers": rf"((tele|cell|mobile)?phone|telefon|mobile|tel|fax|msisdn)( ?{_NUMBER})?",
    "card or account numbers": rf"iban|credit card|(card|cc|account|acct) ?{_NUMBER}",
    "dates of birth": _TEXT_NAMES["dates of birth"],
}
_PERSON_ID = re.compile(rf"\b({_PERSON} ?({_NUMBER}|key|ref|code)|id {_PERSON}|mrn)$")
_ANY_ID = re.compile(rf"\b({_NUMBER}|uuid|guid|key|ref|serial)$|^id\b")
# A date with a short year, a month, a quarter, a week, a time of day or a duration.
_PARTIAL_DATE = re.compile(
    r"\d\d?[-/. ]?(\d\d?[-/.]|[A-Za-z]{3}[- ]?)\d{2,4}([ :].*)?|\d{4}[-/ ]?[QWM]?\d\d?"
    r"|(?i:jan|feb|ma[ry]|apr|ju[nl]|aug|sep|oct|nov|dec)[a-z]*[- ]\d{2,4}|(-?\d+ days?,? )?\d\d?:\d\d.*"
)
_CONTENTS = {
    "email addresses": r".*[\w.+-]@[\w-]+\.[\w.-]*[^\W\d]{2}.*",
    "national identity numbers": r"\d{3}[- ]\d\d[- ]\d{4}|[A-Z]{2} ?(\d\d ?){3}[A-D]|(\d{3}\.){2}\d{3}-\d\d",
    "phone numbers": r"\+\d[\d ().-]{7,18}\d|(1[-. ])?(\(\d{3}\) ?|\d{3}[-. ])\d{3}[-. ]\d{4}( ?x\d+)?"
    r"|0\d{2,4}[ /-]\d{3,4}[ -]?\d{3,4}|0\d([ .]\d\d){4}",
    "card or account numbers": r"(\d{4}[ -]){3}\d{1,7}|[A-Z]{2}\d\d( ?[A-Z\d]{4}){3,7}( ?[A-Z\d]{1,3})?",
    "network addresses": r"(\d{1,3}\.){3}\d{1,3}|([\da-f]{0,4}:){5,7}[\da-f]{1,4}",
    "addresses": r"(?i)\d+\w? .*\b(street|st|road|rd|avenue|ave|lane|ln|drive|dr|boulevard|blvd|way|rue)\b.*"
    r"|.*(stra(ss|ß)e|str\.|weg|gasse|platz) \d+.*",
}


def identifier_kind(name: str, column: pd.Series) -> str | None:
    """What an untyped column holds that identifies people, such as "email addresses", or else None."""
    words = " ".join(re.findall(r"[^\W\d_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower()))
    if column.dtype.kind in "bm" or (column.dtype.kind == "f" and _has_fractions(column.head(100))):
        return None
    try:
        distinct = column.dropna().unique()
        commonest = column.value_counts().head(_BLANK_SPELLINGS) if column.dtype.kind == "O" else pd.Series()
    except (TypeError, NotImplementedError):
        # Lists or objects, which are refused when the column is typed.
        return None
    read = (str(level_name(value)).strip() for value in distinct[:: max(len(distinct) // _VALUES_READ, 1)])
    texts = [text for text in read if not _is_blank(text)]
    if not texts:
        return None
    blanks = [cells for value, cells in commonest.items() if cells and _is_blank(str(value).strip())]
    filled, values = int(column.count()) - sum(blanks), len(distinct) - len(blanks)
    is_varied = len(texts) > 2 and values >= min(_MANY_VALUES, filled / 2)
    is_unique = values >= _UNIQUE_SHARE * filled and len(column) >= _FEWEST_UNIQUE
    are_numbers = sum(map(looks_numeric, texts)) >= 0.8 * len(texts)
    if column.dtype.kind == "O" and (found := _by_content(texts, are_numbers)):
        return found
    # One or two remarks are free text too, unlike a flag that is seldom set.
    if not is_varied and not (is_unique and any(" " in text for text in texts)):
        return None
    if are_numbers:
        return _among_numbers(words, texts, is_unique and values >= _FEWEST_UNIQUE)
    if found := _by_name(words, _TEXT_NAMES) or _by_name(words, _NUMBER_NAMES):
        return found
    if _PERSON_ID.search(words):
        return "ids"
    are_dates = column.dtype.kind == "M" or np.mean([_is_time(text) for text in texts]) >= 0.8
    return "a different text in nearly every filled cell" if is_unique and not are_dates else None


def _is_blank(text: str) -> bool:
    return not text or is_missing_word(text)


def _has_fractions(column: pd.Series) -> bool:
    numbers = column.to_numpy(dtype=float, na_value=0)
    return bool((numbers != np.floor(numbers)).any())


def _is_time(text: str) -> bool:
    return looks_like_date(text) or _PARTIAL_DATE.fullmatch(text) is not None


def _by_name(words: str, patterns: dict[str, str]) -> str | None:
    return next((kind for kind, pattern in patterns.items() if re.search(rf"\b({pattern})$", words)), None)


def _by_content(texts: list[str], are_numbers: bool) -> str | None:
    for kind, pattern in _CONTENTS.items():
        # 1.234.567.890 and +1234567.89 are amounts.
        if are_numbers and kind != "phone numbers":
            continue
        matching = [text for text in texts if re.fullmatch(pattern, text[:300])]
        if len(matching) >= 0.3 * len(texts) and not (are_numbers and any("." in text for text in matching)):
            return kind
    return None


def _among_numbers(words: str, texts: list[str], is_unique: bool) -> str | None:
    """Amounts differ from row to row too, so a number needs a telling name, or the form of a long id."""
    digits = [text for text in texts if text.isascii() and text.isdigit()]
    if len(digits) < 0.8 * len(texts):
        return None
    lengths = np.array([len(text) for text in digits])
    if np.median(lengths) >= 6 and (found := _by_name(words, _NUMBER_NAMES)):
        return found
    if lengths.min() >= 13 and np.mean([_has_check_digit(text) for text in digits]) >= 0.9:
        return "card or account numbers"
    if _PERSON_ID.search(words) or (is_unique and _ANY_ID.search(words)):
        return "ids"
    width = np.bincount(lengths).argmax()
    is_long_code = width >= 9 and np.mean(lengths == width) >= 0.85
    is_rounded = np.mean([text.endswith("0") for text in digits]) > 0.5
    is_time = all(map(DATE_NUMBER.fullmatch, digits)) or _are_unix_times(digits)
    return "ids" if is_unique and is_long_code and not is_rounded and not is_time else None


def _are_unix_times(digits: list[str]) -> bool:
    """Times lie within a few decades, and phone numbers of as many digits do not."""
    numbers = np.array(digits, dtype=float)
    return unix_unit(pd.Series(digits)) is not None and bool(numbers.max() < 2 * numbers.min())


def _has_check_digit(digits: str) -> bool:
    """Whether a number passes Luhn's test, as a payment card's does."""
    doubled = (int(digit) * (1 + place % 2) for place, digit in enumerate(reversed(digits)))
    return sum(value // 10 + value % 10 for value in doubled) % 10 == 0
