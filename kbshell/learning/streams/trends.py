"""Monotone constraints on a stream's rules: which sign a premise's weight may have."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from kbshell.data.sheet import find_header, value_key
from kbshell.errors import KbshellError
from kbshell.learning.parts.encoding import Case, Schema, SchemaColumn
from kbshell.learning.parts.selectors import Selector
from kbshell.learning.streams.premises import Premise
from kbshell.learning.streams.sums import WeightedSum
from kbshell.model import Ask, Column, Comment, Exclude, Monotone, Proposition, Rule, Statement, Theory, Value
from kbshell.model.terms import TRUTH_OR_BIT
from kbshell.scoring.weighting import NONE, recorded_option

EITHER, POSITIVE, NEGATIVE, NEITHER = 0, 1, 2, 3  # what a weight must be; `|` joins two demands


class Trend(NamedTuple):
    """That more of a column never lowers the belief in a class or, if not `increasing`, never raises it.

    The column and the class are spelt as the user gave them, since they may not have turned up yet.
    """

    name: str
    increasing: bool
    toward: Value
    order: tuple[Value, ...] = ()  # of the column's categories, unless they are yes and no

    def rank(self, value: Value) -> int:
        keys = [*map(_key, self.order or ("no", "yes"))]
        if _key(value) not in keys:
            raise KbshellError(f"`{self.name}` must be monotone, but its value `{value}` is in no order.")
        return keys.index(_key(value))

    def repeats(self, other: "Trend") -> bool:
        same = find_header(self.name, [other.name]) and _key(self.toward) == _key(other.toward)
        if same and self.increasing != other.increasing:
            raise KbshellError(f"`{self.name}` cannot be both increasing and decreasing.")
        return bool(same)

    def check(self, case: Case, schema: Schema) -> None:
        """Refuse a case with a category that has no rank."""
        name = find_header(self.name, case)
        value = None if name is None else case[name]
        if value is not None and (isinstance(value, str) or name in schema.categorical):
            self.rank(value)

    def column(self, schema: Schema) -> SchemaColumn | None:
        columns = {each.name: each for each in schema.attributes}
        return columns.get(find_header(self.name, columns) or "")

    def favoured(self, schema: Schema) -> Value | None:
        """The class, as the stream spells it."""
        alike = (value for value in schema.classes if _key(value) == _key(self.toward))
        return self.toward if self.toward in schema.classes else next(alike, None)


class Signs:
    """For the rules of one class. A belief rises if its own score can only rise and the others only fall."""

    def __init__(self, trends: Sequence[Trend], schema: Schema, label: int) -> None:
        self.schema = schema
        self.trends: dict[int, list[tuple[Trend, bool]]] = {}  # each with whether the score is to rise
        for trend in trends:
            if (column := trend.column(schema)) and trend.favoured(schema) is not None:
                rises = trend.increasing == (trend.favoured(schema) == schema.classes[label])
                self.trends.setdefault(schema.attributes.index(column), []).append((trend, rises))

    def of(self, premise: Premise) -> int:
        if isinstance(premise, WeightedSum):
            premise = tuple(Selector(place, ">" if factor > 0 else "<=") for place, factor in premise.terms)
        sign = EITHER
        for test in premise:
            for trend, rises in self.trends.get(test.attribute, ()):
                for upward in self._directions(test, trend):
                    sign |= POSITIVE if upward == rises else NEGATIVE
        return sign

    def allow(self, premise: Premise, weight: float) -> bool:
        return not self.of(premise) & (NEGATIVE if weight > 0 else POSITIVE)

    def _directions(self, test: Selector, trend: Trend) -> list[bool]:
        """True if more of the column can make the test hold, and False if it can make it fail."""
        if test.operator not in ("=", "!="):
            return [] if test.operator == "unknown" else [test.operator == ">"]
        rank = trend.rank(list(self.schema.attributes[test.attribute].codes or ())[int(test.value)])
        steps = [True] * (rank > 0) + [False] * (rank < (len(trend.order) or 2) - 1)
        return [step == (test.operator == "=") for step in steps]


def promises_of(theory: Theory, target: str) -> tuple[list[Trend], list[str]]:
    """A base's trends toward the classes of a target and its excluded columns, as its data spell them."""
    columns = {each.name: each for each in theory.all(Column)}

    def header(name: str) -> str:
        return columns[name].header if name in columns else name

    def spelt(name: str, value: Value) -> Value:
        return dict(columns[name].values).get(value, value) if name in columns else value

    trends = []
    for each in theory.all(Monotone):
        goal, value = each.target.name, "yes" if each.target.value is None else each.target.value
        if target and not find_header(header(goal), [target]):
            continue
        symbol = theory.vocabulary.get(each.name)
        order = tuple(spelt(each.name, own) for own in symbol.values) if symbol else ()
        trends.append(Trend(header(each.name), each.increasing, spelt(goal, value), order))
    weights = [name for name in recorded_option(theory, "weights") if name != NONE]  # they are no input
    return trends, [*(header(name) for each in theory.all(Exclude) for name in each.names), *weights]


def with_trends(theory: Theory, trends: Sequence[Trend], schema: Schema) -> Theory:
    """With a statement for each trend before the rules, and its categories listed in their order."""
    statements: list[Statement] = []
    for trend in trends:
        column = trend.column(schema)
        name = column.name if column else trend.name
        if (value := trend.favoured(schema)) is not None:
            statements.append(Monotone(name, trend.increasing, Proposition(schema.target, value)))
        else:
            statements.append(Comment(f"# The class {trend.toward!r} has not turned up yet."))
        for ask in (each for each in theory.all(Ask) if each.name == name and each.domain.values):
            domain = ask.domain._replace(values=tuple(sorted(ask.domain.values, key=trend.rank)))
            theory = theory.replaced({ask.id: [replace(ask, domain=domain)]})
    first = theory.all(Rule)[0]
    return theory.replaced({first.id: [*dict.fromkeys(statements), first]}) if statements else theory


def _key(value: Value) -> object:
    key = value_key(value)
    return TRUTH_OR_BIT.get(key, key)
