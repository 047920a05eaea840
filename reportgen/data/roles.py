"""Which of a table's columns are the model's inputs, and which column each name in the config means."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace

from reportgen.config.schema import Config
from reportgen.data.dataset import level_name
from reportgen.data.expectations import Expectations, ExpectedColumn
from reportgen.data.identifiers import identifier_kind
from reportgen.data.table import ColumnSelection, RawTable, folded, trimmed, underscored
from reportgen.errors import DataError, KeyPath, Problem, suggestion
from reportgen.wording import listing, plural, quoted

# For each input, in the model's order and under its name in the frame: its header, and what is expected.
Inputs = dict[str, tuple[str, ExpectedColumn]]


class MissingInputs(DataError):
    """The table lacks columns that a model takes."""

    def __init__(self, message: str, whose: str, lacking: Sequence[str], header: Sequence[str]) -> None:
        super().__init__(message)
        self.whose, self.lacking, self.header = whose, list(lacking), list(header)


def role_columns(config: Config) -> dict[KeyPath, str]:
    """The columns that have a role, and so are no inputs unless the model names them, by their keys."""
    roles = ("target", "weight", "id", "timestamp", "exposure", "cluster")
    named: dict[KeyPath, str | None] = {("data", role): getattr(config.data, role) for role in roles}
    named |= {(whose, "column"): name for whose, name in score_columns(config).items()}
    offsets = {whose: getattr(getattr(config, whose), "offset", None) for whose in ("model", "challenger")}
    named |= {(whose, "offset"): name for whose, name in offsets.items() if name != "none"}
    return {key: name for key, name in named.items() if name is not None}


def score_columns(config: Config) -> dict[str, str]:
    """The columns of recorded scores, under "model" and "challenger"."""
    named = {whose: getattr(getattr(config, whose), "column", None) for whose in ("model", "challenger")}
    return {whose: name for whose, name in named.items() if name is not None}


def option_columns(config: Config) -> Iterator[tuple[KeyPath, str]]:
    """The columns that the methods' options need, with their keys."""
    for method, options in config.chosen_methods.items():
        for key, name in options.named_columns():
            yield ("methods", method, *key), name


def _mentions(config: Config) -> Iterator[tuple[KeyPath, str]]:
    """Every name in the config that must be a column."""
    data = config.data
    yield from role_columns(config).items()
    for key in ("features", "categorical", "dates"):
        yield from ((("data", key, index), name) for index, name in enumerate(getattr(data, key) or ()))
    for key in ("levels", "labels", "spelling", "missing", "identifiers"):
        if isinstance(by_column := getattr(data, key), dict):
            yield from ((("data", key, name), name) for name in by_column)
    yield from option_columns(config)


def wanted_columns(config: Config, models: Sequence[Expectations]) -> ColumnSelection:
    data = config.data
    expected = [column for model in models for column in model.columns or ()]
    named = [column for model in models if model.named for column in model.columns or ()]
    needed = [*role_columns(config).values(), *(name for _, name in option_columns(config))]
    verbatim = [c.name for c in named if c.kind == "text" or c.levels] + [*data.categorical, *data.levels]
    verbatim += [data.id] if data.outcomes and data.id else []
    levels = [level for column in expected for level in column.levels or ()]
    levels += [*(config.model.classes or ()), *(level for order in data.levels.values() for level in order)]
    return ColumnSelection(
        names=frozenset([*(column.name for column in named), *(data.features or ()), *needed]),
        everything=not data.features and not all(model.named and model.columns for model in models),
        verbatim=frozenset(map(underscored, verbatim)),
        numbers=frozenset(map(underscored, [c.name for c in named if c.kind == "number"] + needed)),
        levels=frozenset(trimmed(str(level_name(level))) for level in levels),
    )


class Headers:
    """Finds a name among a table's headers: as it is, else in another letter case or with other spaces."""

    def __init__(self, config: Config, table: RawTable) -> None:
        self.config, self.table = config, table
        self._identifiers: dict[str, str | None] = {}
        self._by_key: dict[tuple[object, str], list[str]] = defaultdict(list)
        for header in dict.fromkeys(table.header):
            for spelling in (str, folded, underscored):
                self._by_key[spelling, spelling(header)].append(header)

    def find(self, name: str, *, loosely: bool = False) -> str | None:
        for spelling in (str, folded, underscored) if loosely else (str, folded):
            found = self._by_key.get((spelling, spelling(name)), [])
            if len(found) > 1:
                rivals = listing(map(quoted, found))
                raise self.table.error(f'has the columns {rivals}, and "{name}" could be either. Rename one.')
            if found:
                return found[0]
        return None

    def identifier(self, header: str) -> str | None:
        """What a column holds that identifies people, such as "names". None if nothing does."""
        stated = {self.find(name): is_one for name, is_one in self.config.data.identifiers.items()}
        if header in stated:
            return "listed in data.identifiers" if stated[header] else None
        if header not in self._identifiers:
            self._identifiers[header] = identifier_kind(header, self.table.columns[header])
        return self._identifiers[header]

    def hint(self, name: str) -> str:
        return suggestion(name, self.table.header)

    def overview(self) -> str:
        table = self.table
        if len(table.header) == 1 and table.facts["format"] == "CSV":
            return (
                f"It has only one column, so {table.key}.separator or {table.key}.header_row may be needed."
            )
        if not table.tidying.quotes_values or not all(header.isprintable() for header in table.header):
            return f"It has {plural(len(table.header), 'column')}."
        return f"Its columns are {listing((quoted(header[:40]) for header in table.header), most=12)}."


def check_names(headers: Headers) -> None:
    """Refuse, all at once, the names in the config that are not columns."""
    config, table = headers.config, headers.table
    source = table.name.replace("The ", "the ", 1)

    def problem(key: KeyPath, name: str) -> Problem:
        fault = f'"{name}" is not a column of {source}.'
        return Problem(key, fault + (headers.hint(name) or " " + headers.overview()), without_values=fault)

    problems = [
        problem(key, name)
        for key, name in _mentions(config)
        if headers.find(name) is None and not (config.data.outcomes and name == config.data.target)
    ]
    if problems:
        raise config.error(problems)


def find_inputs(model: Expectations, headers: Headers, whose: str = "model") -> Inputs:
    if model.columns and model.named:
        return _named_inputs(model, headers, whose)
    config, left_out = headers.config, identifiers_left_out(model, headers)
    offered = config.data.features or _without_roles(headers).values()
    names = [name for name in dict.fromkeys(offered) if name not in left_out]
    if not names and whose not in score_columns(config):
        advice = left_out_advice(left_out, whose) or headers.overview()
        raise headers.table.error(f"has no column for the {whose} to take. {advice}")
    if model.columns and len(names) != len(model.columns):
        offer = "data.features lists" if config.data.features else "the data offers"
        raise DataError(
            f"The {whose} takes {plural(len(model.columns), 'column')} and does not name them, but "
            f"{offer} {len(names)}: {listing(map(quoted, names), most=12)}. "
            + (
                left_out_advice(left_out, whose)
                or "List its inputs in data.features, in the order of fitting."
            )
        )
    columns = model.columns or [ExpectedColumn(name) for name in names]
    renamed = tuple(replace(column, name=name) for name, column in zip(names, columns, strict=True))
    return _named_inputs(Expectations(renamed), headers, whose)


def _without_roles(headers: Headers) -> dict[str, str]:
    """The headers of the columns that have no role, each with its name as the config spells it."""
    spelled = {headers.find(name): name for _, name in _mentions(headers.config)}
    taken = {headers.find(name) for name in role_columns(headers.config).values()}
    free = (header for header in headers.table.columns if header not in taken)
    return {header: spelled.get(header, trimmed(header)) for header in free}


def identifiers_left_out(model: Expectations, headers: Headers) -> dict[str, str]:
    """The columns that would be inputs by default but identify people, with what each holds."""
    if headers.config.data.features or (model.columns and model.named):
        return {}
    offered = _without_roles(headers)
    if model.columns and len(model.columns) == len(offered):
        # The number of its inputs shows that the model was fitted on them all.
        return {}
    asked_for = {headers.find(name) for name in _named_as_features(headers.config)}
    found = {name: headers.identifier(header) for header, name in offered.items() if header not in asked_for}
    return {name: kind for name, kind in found.items() if kind}


def _named_as_features(config: Config) -> Iterator[str]:
    data = config.data
    yield from (*data.categorical, *data.levels, *data.dates, *data.spelling)
    for options in config.chosen_methods.values():
        yield from (name for _, name in options.named_features())
    yield from (name for rule in config.policy for name in (rule.unused, rule.monotonic) if name)


def left_out_advice(identifiers: Collection[str], whose: str = "model") -> str:
    """What to tell the user whose model may need the identifiers that it was not given."""
    if not identifiers:
        return ""
    return (
        f"The {whose} is not given columns that identify people: {listing(map(quoted, identifiers), 12)}. "
        "If it takes any of them, list all its inputs in data.features, in the order of fitting."
    )


def _named_inputs(model: Expectations, headers: Headers, whose: str) -> Inputs:
    inputs: Inputs = {}
    lacking = []
    for column in model.columns or ():
        if column.optional:
            continue
        header = headers.find(column.name, loosely=model.underscored)
        if header is None:
            lacking.append(column.name)
        else:
            respelled = folded(header) != folded(column.name)
            inputs[trimmed(header) if respelled else column.name] = (header, column)
    if lacking:
        raise _lacking(lacking, headers, whose)
    used = [header for header, _ in inputs.values()]
    if len(set(used)) < len(used):
        shared = max(used, key=used.count)
        raise headers.table.error(
            f'has one column, "{shared}", for two inputs of the {whose}. Add the other.'
        )
    return inputs


def _lacking(names: list[str], headers: Headers, whose: str) -> DataError:
    listed = "".join(f'\n  "{name}".{headers.hint(name)}' for name in names[:20])
    advice = "Add or rename the missing columns."
    stems = tuple(f"{header}_" for header in headers.table.header)
    if all(name.startswith(stems) for name in names):
        advice = (
            "The missing columns look as if pandas.get_dummies or other code made them. Export the table "
            f"as the {whose} takes it, or set {whose}.callable to a function that makes them and then "
            "predicts."
        )
    fault = f"{headers.table.name} lacks {plural(len(names), 'column')} that the {whose} takes:"
    message = fault + listed + "\n  and more." * (len(names) > 20) + f"\n{headers.overview()} {advice}"
    error = MissingInputs(message, whose, names, headers.table.header)
    error.without_values = f"{fault} {listing(map(quoted, names), most=12)}."
    return error
