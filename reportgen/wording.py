"""Numbers and lists as a reader wants them, for findings, captions and tables alike."""

import math
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from decimal import Decimal
from typing import Any

ABSENT = "–"


def is_missing(value: Any) -> bool:
    return value is None or (isinstance(value, float) and math.isnan(value))


def fixed(value: float | None, decimals: int, *, signed: bool = False) -> str:
    """`decimals` places, with thousands separated, a real minus sign, and no sign on zero."""
    if value is None or not math.isfinite(value):
        return ABSENT
    text = f"{abs(round(value, decimals)):,.{max(decimals, 0)}f}"
    if round(value, decimals) == 0:
        return text
    return ("−" if value < 0 else "+" if signed else "") + text


def decimals_for(value: float, digits: int = 3) -> int:
    """The decimal places that show `digits` significant digits; negative for large values."""
    if value == 0 or not math.isfinite(value):
        return 0
    return digits - 1 - Decimal(f"{value:.{digits - 1}e}").adjusted()


def number(value: float | None, digits: int = 3, *, signed: bool = False) -> str:
    """A measured value to `digits` significant digits. Whole units are never rounded away."""
    if value is None or not math.isfinite(value):
        return ABSENT
    if value != 0 and not 1e-6 <= abs(value) < 1e15:
        return f"{value:{'+' if signed else ''}.{digits - 1}e}".replace("-", "−")
    return fixed(value, max(decimals_for(value, digits), 0), signed=signed)


def about(value: float, digits: int = 2) -> str:
    """A rough size for a sentence: 2,437 reads 2,400."""
    return number(round(value, decimals_for(value, digits)), digits)


def count(value: float | None) -> str:
    return fixed(value, 0)


def percent(share: float | None, decimals: int = 0) -> str:
    """A share as a percentage, which never rounds "a few" to 0% or "nearly all" to 100%."""
    if share is None or not math.isfinite(share):
        return ABSENT
    step = 10.0**-decimals
    if 0 < 100 * share <= step / 2:
        return f"<{fixed(step, decimals)}%"
    if 100 - step / 2 <= 100 * share < 100:
        return f">{fixed(100 - step, decimals)}%"
    return f"{fixed(100 * round(share, decimals + 2), decimals)}%"


def gain_text(gain: Any) -> str:
    """A `Metric` that is a share of the loss, as "24.1% (95% interval 21.0% to 27.3%)"."""
    value, interval = interval_texts((gain.value, gain.lower, gain.upper), percent=True)
    return f"{value} (95% interval {interval})" if interval else value


def percentile(quantile: float) -> str:
    """0.9 as "90th percentile", and 0.5 as "median"."""
    rank = f"{100 * quantile:.6g}"
    ending = {"1": "st", "2": "nd", "3": "rd"}.get(rank[-1], "th") if rank.isdigit() else "th"
    return (
        "median" if quantile == 0.5 else f"{rank}{'th' if rank in ('11', '12', '13') else ending} percentile"
    )


def value_text(value: Any, digits: int = 4) -> str:
    """A feature's value: a level as typed, a number without trailing zeros, or "(missing)"."""
    if is_missing(value):
        return "(missing)"
    if isinstance(value, str):
        return value
    text = number(value, digits)
    if "." in text and "e" not in text:
        text = text.rstrip("0").rstrip(".")
    # Four digits go without a separator, because they are so often a year.
    return text.replace(",", "") if abs(value) < 10_000 else text


def distinct_texts(values: Sequence[Any], digits: int = 3) -> list[str]:
    """`value_text` of each, with as many digits as it takes to tell different values apart."""
    different = len({None if is_missing(value) else value for value in values})
    while len(set(texts := [value_text(value, digits) for value in values])) < different and digits < 17:
        digits += 1
    if any("," in text for value, text in zip(values, texts, strict=True) if not isinstance(value, str)):
        return [
            text if isinstance(value, str) else separated(text)
            for value, text in zip(values, texts, strict=True)
        ]
    return texts


def separated(text: str) -> str:
    """A `value_text` that is known to be no year, with its separator back: 2500 reads 2,500."""
    return re.sub(r"^(−?\d)(\d{3})\b", r"\1,\2", text)


def split_unit(label: str) -> tuple[str, str]:
    """ "Temperature (°C)" gives ("Temperature", "°C"). "1,000 km" cannot follow a number, so is none."""
    found = re.fullmatch(r"(.+?)\s*\(([^()\d][^()]{0,11})\)", label)
    return (found[1], found[2]) if found else (label, "")


def with_unit(text: str, unit: str) -> str:
    text = separated(text) if unit else text
    if unit in ("$", "£", "€", "¥"):
        return f"−{unit}{text[1:]}" if text.startswith("−") else unit + text
    return text + unit if unit in ("", "%") else f"{text}\u00a0{unit}"


def listing(items: Iterable[str], most: int = 4, conjunction: str = "and") -> str:
    """ "a, b and c"; past `most` items, "a, b, c and 5 more"."""
    names = list(items)
    if len(names) > most:
        names = [*names[: most - 1], f"{len(names) - most + 1:,} more"]
    return f" {conjunction} ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))


def plural(amount: float, noun: str, several: str | None = None) -> str:
    """ "1 row", "1,200 rows"."""
    return f"{count(amount)} {noun if amount == 1 else several or noun + 's'}"


def quoted(text: str) -> str:
    """In quotation marks. Any within it, as in a finding's title, become single ones."""
    return f"“{str(text).replace('“', '‘').replace('”', '’')}”"


def interval_texts(
    estimate: Sequence[float | None], percent: bool = False, signed: bool = False
) -> tuple[str, str]:
    """(value, lower, upper) as "0.912" and "0.905 to 0.919", all to the decimals that the largest
    deserves."""
    value, lower, upper = (None if is_missing(part) else part for part in estimate)
    if value is None:
        return ABSENT, ""
    scale, suffix = (100, "%") if percent else (1, "")
    largest = scale * max(abs(part) for part in (value, lower, upper) if part is not None)
    # A score whose interval reaches 1 keeps its three decimals, or 0.998 would read as perfect.
    decimals = 1 if percent else 3 if 0.9995 <= largest <= 1 else min(max(decimals_for(largest), 0), 12)
    first, low, high = (
        None
        if part is None
        else fixed(scale * round(part, decimals + 2 * percent), decimals, signed=signed) + suffix
        for part in (value, lower, upper)
    )
    return first or ABSENT, f"{low} to {high}" if low and high else ""


def shortened(text: Any, width: int = 34, lines: int = 1) -> str:
    """A user's text for a figure: printable, and at most `lines` lines of about `width` letters.

    What is too long loses its middle, since names that are alike mostly differ at their ends.
    """
    clean = re.sub(r"[\s\x00-\x1f\x7f-\x9f]", " ", value_text(text))
    if not clean.strip():
        return "(blank)"
    # East Asian letters are twice as wide.
    width = max(4, round(width / (1 + sum(letter >= "\u2e80" for letter in clean) / len(clean))))
    if len(clean) <= width:
        return clean
    head: list[str] = []
    rest = clean
    while len(head) < lines - 1 and len(rest) > width:
        # After the last space or joining sign that fits, or else within the word.
        found = re.match(rf".{{{width // 3},{width - 1}}}(?:[_/-]|.? )", rest)
        end = found.end() if found else width
        head, rest = [*head, rest[:end].rstrip()], rest[end:].lstrip()
    if len(rest) > width:
        tail = width // 3
        rest = f"{rest[: width - tail - 1].rstrip()}…{rest[-tail:].lstrip()}"
    return "\n".join([*head, rest]).rstrip()


def all_shortened(texts: Sequence[Any], width: int = 34, lines: int = 1) -> list[str]:
    """`shortened` for the labels of one axis or legend; those that shortening made equal are numbered."""
    fitted = [shortened(text, width, lines) for text in texts]
    originals = Counter(short for short, _ in set(zip(fitted, map(str, texts), strict=True)))
    return [short if originals[short] == 1 else f"{short} [{at + 1}]" for at, short in enumerate(fitted)]
