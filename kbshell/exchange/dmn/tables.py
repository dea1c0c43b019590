"""DMN's decision tables, as tables of the rule language."""

from contextlib import suppress
from typing import NamedTuple

from kbshell.exchange.dmn.operators import choose, compare
from kbshell.exchange.dmn.statements import BaseBuilder
from kbshell.exchange.dmn.values import Feel, Quantity, Refusal, Truth, Word, is_constant, term_of, type_of
from kbshell.language import format_condition
from kbshell.language.spelling import format_term, format_value
from kbshell.language.tables.cells import ColumnReader
from kbshell.language.tables.literals import CellError
from kbshell.model import (
    Among,
    And,
    Between,
    Comparison,
    Condition,
    Kind,
    Not,
    Or,
    Proposition,
    Unknown,
    all_of,
    any_of,
    conjuncts,
)
from kbshell.model.tables import DecisionTable

_POLICIES = {"UNIQUE": "unique", "ANY": "any", "FIRST": "first", "PRIORITY": "first"}
_POLICIES |= dict.fromkeys(("COLLECT", "RULE ORDER", "OUTPUT ORDER"), "collect")


class TableRule(NamedTuple):
    tests: list[Condition | bool]
    results: list[Feel]
    note: str


class OutputClause(NamedTuple):
    name: str  # in the base
    order: list[Feel]  # its values, from the highest priority down
    default: Feel


class TableWriter:
    """`subjects` are what the columns test, and each rule has a condition for each of them."""

    def __init__(
        self, builder: BaseBuilder, subjects: list[Feel], outputs: list[OutputClause], rules: list[TableRule]
    ) -> None:
        self.builder, self.subjects, self.outputs = builder, subjects, outputs
        self.rules = [rule for rule in rules if False not in rule.tests]

    def values(self, hit_policy: str, aggregation: str) -> list[Feel]:
        """Write the table, and give the value of each output."""
        policy = aggregation.lower() if hit_policy == "COLLECT" and aggregation else _POLICIES.get(hit_policy)
        if policy not in (*_POLICIES.values(), "sum", "min", "max", "count"):
            raise Refusal(f"there is no hit policy `{f'{hit_policy} {aggregation}'.strip()}`")
        if hit_policy == "PRIORITY":
            self.rules.sort(key=self._rank)
        defaults = [each.default for each in self.outputs]
        if not self.rules:
            return [0] if policy == "count" else defaults
        if policy in ("sum", "min", "max", "count"):
            return [self._aggregate(policy)]
        results = [each for rule in self.rules for each in rule.results] + defaults
        if policy == "collect" or all(map(_fits_a_cell, results)):
            return self._write(
                policy, [each.name for each in self.outputs], [rule.results for rule in self.rules], defaults
            )
        return self._by_number("unique" if policy == "unique" else "first", defaults)

    def _rank(self, rule: TableRule) -> list[int]:
        ranked = [(each.order, result) for each, result in zip(self.outputs, rule.results) if each.order]
        if not ranked or not all(is_constant(result) for _, result in ranked):
            raise Refusal("the PRIORITY policy needs constant outputs, and a list of their values")
        return [order.index(result) if result in order else len(order) for order, result in ranked]

    def _aggregate(self, policy: str) -> Feel:
        """Where no rule matches, DMN gives the default or null, while a sum of rules gives 0."""
        [output, *others] = self.outputs
        if others and policy != "count":
            raise Refusal("a table that aggregates has more than one output")
        results = [[1] if policy == "count" else rule.results for rule in self.rules]
        if any(type_of(each) not in ("number", "date") or not _fits_a_cell(each) for [each] in results):
            raise Refusal(f"`{policy}` is taken of what is not a number")
        always = any(all(test is True for test in rule.tests) for rule in self.rules)
        if always or (policy != "sum" and output.default is None):
            return self._write(policy, [output.name], results)[0]
        name = self.builder.unused(f"{output.name}.{policy}")
        if policy == "sum":
            total, hits = self._write(
                policy, [name, self.builder.unused(f"{output.name}.hits")], [[*each, 1] for each in results]
            )
            return choose(compare(hits, 0, ">"), total, output.default)
        matches = any_of(
            all_of(each for each in rule.tests if not isinstance(each, bool)) for rule in self.rules
        )
        return choose(Truth(matches), self._write(policy, [name], results)[0], output.default)

    def _by_number(self, policy: str, defaults: list[Feel]) -> list[Feel]:
        """Where results fit no cell, the table gives a rule's number, and rules outside it do the rest."""
        name, numbers = self.builder.unused(f"{self.outputs[0].name}.rule"), range(1, len(self.rules) + 1)
        [number] = self._write(policy, [name], [[each] for each in numbers], [0])
        values, tests = defaults, [compare(number, each, "=") for each in numbers]
        for test, rule in zip(tests[::-1], self.rules[::-1]):
            values = [choose(test, result, rest) for result, rest in zip(rule.results, values)]
        return values

    def _write(
        self, policy: str, names: list[str], results: list[list[Feel]], defaults: list[Feel] | None = None
    ) -> list[Feel]:
        columns = [column for at in range(len(self.subjects)) for column in self._columns(at)]
        columns = [each for each in columns if set(each[1:]) != {"-"}] or [["if", *["-"] * len(self.rules)]]
        rows = [list(row) for row in zip(*columns)]
        notes = [rule.note for rule in self.rules]
        if defaults and any(each is not None for each in defaults):
            rows.append(
                ["-"] * len(columns) if policy == "first" else ["otherwise", *[""] * (len(columns) - 1)]
            )
            results, notes = [*results, defaults], [*notes, ""]
        used = [at for at in range(len(names)) if any(row[at] is not None for row in results)]
        values = {
            at: self.builder.declare(names[at], [row[at] for row in results] * 2, policy == "collect")
            for at in used
        }
        rows[0] += [_header(names[at]) for at in used] + ["note"] * any(notes)
        for row, own, note in zip(rows[1:], results, notes):
            row += [_result_cell(own[at]) for at in used] + [note] * any(notes)
        if used:
            outputs, roles = tuple(names[at] for at in used), (("note", "note"),) * any(notes)
            self.builder.statements.append(DecisionTable(outputs, policy, (*map(tuple, rows),), roles=roles))
        return [values.get(at) for at in range(len(names))]

    def _columns(self, at: int) -> list[list[str]]:
        """A header with its cells. Where null is a case of its own, a column before it says `known`."""
        tests = [rule.tests[at] for rule in self.rules]
        if reader := self._reader(self.subjects[at]):
            guard, header = Not(Unknown(str(reader.subject))), _header(str(reader.subject))
            parts = {test: conjuncts(test) for test in tests if not isinstance(test, bool)}
            rests = {test: all_of(own[1:]) for test, own in parts.items() if own[0] == guard and own[1:]}
            cells = {test: _checked_cell(rests.get(test, test), reader) for test in parts}
            if None not in cells.values():
                return [
                    [header, *("known" if test in rests else "-" for test in tests)],
                    [header, *("-" if isinstance(test, bool) else cells[test] or "" for test in tests)],
                ]
        # No cell reads back as some test, so the column holds whole conditions.
        return [["if", *("-" if isinstance(test, bool) else format_condition(test) for test in tests)]]

    def _reader(self, subject: Feel) -> ColumnReader | None:
        names = {*self.builder.questions, *self.builder.declarations, "today"}
        match subject:
            case Word(name):
                return ColumnReader(name, Kind.ONE_OF, names)
            case Quantity(str() as name, is_date):
                return ColumnReader(name, Kind.DATE if is_date else Kind.NUMBER, names)
            case Truth(Proposition(name, None)):
                return ColumnReader(name, Kind.YES_NO, names)
        return None


def _header(name: str) -> str:
    return name if name.isidentifier() and name not in ("if", "note") else "'" + name.replace("'", "''") + "'"


def _checked_cell(test: Condition, reader: ColumnReader) -> str | None:
    with suppress(CellError):
        if (cell := _test_cell(test)).isprintable() and reader.test(cell) == test:
            return cell
    return None


def _test_cell(test: Condition) -> str:
    match test:
        case Proposition(_, None) | Not(Proposition(_, None)):
            return "yes" if isinstance(test, Proposition) else "no"
        case Proposition(_, value):
            return _quoted(value)
        case Unknown() | Not(Unknown()):
            return "unknown" if isinstance(test, Unknown) else "known"
        case Among(_, values):
            return ", ".join(map(_quoted, values))
        case Comparison(_, sign, limit):
            return f"{sign} {format_term(limit)}".removeprefix("= ")
        case Between(_, low, high):
            return f"{format_term(low)}..{format_term(high)}"
        case And((Comparison(_, opening, low), Comparison(_, closing, high))):
            ends = f"{format_term(low)}..{format_term(high)}"
            return f"{'[' if opening == '>=' else '('}{ends}{']' if closing == '<=' else ')'}"
        case Or(tests):
            return ", ".join(map(_test_cell, tests))
        case Not(inner):
            return f"not({_test_cell(inner)})"
    raise CellError("No cell says this.")


def _fits_a_cell(value: Feel) -> bool:
    return (
        value.isprintable() if isinstance(value, str) else is_constant(value) or isinstance(value, Quantity)
    )


def _result_cell(value: Feel) -> str:
    if value is None or isinstance(value, bool):
        return {None: "-", True: "yes", False: "no"}[value]
    return _quoted(value) if isinstance(value, str) else format_term(term_of(value))


def _quoted(value: Feel) -> str:
    return '"' + value.replace('"', '""') + '"' if isinstance(value, str) else format_value(value)
