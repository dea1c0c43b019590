"""The inverse of reading a table: the rules for one name as a header and rows of cells."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import suppress
from datetime import date
from typing import TypeAlias

from kbshell.language.spelling import Speller, format_condition, format_value
from kbshell.language.tables.cells import ColumnReader
from kbshell.language.tables.headers import is_special_header
from kbshell.language.tables.literals import CellError, spelling_key
from kbshell.model import (
    Among,
    Assignment,
    Between,
    Comparison,
    Conclusion,
    Condition,
    Consequent,
    Factors,
    Fuzzy,
    Kind,
    Not,
    Notes,
    Proposition,
    Rule,
    Symbol,
    Unknown,
    Value,
    Vocabulary,
    all_of,
    conjuncts,
    names_tested,
)

Cell: TypeAlias = str | int | float | date

_POLICIES = {"=": "any", "+=": "sum", "min": "min", "max": "max"}
_PLAIN_WORD = re.compile(r"[^\W\d_][\w ]*(?<! )")
_MEANINGFUL = re.compile(
    r"(?i)yes|no|true|false|y|n|any|known|unknown|otherwise|else|(?:not|under|below|less|before|up|at|over|above|more|after|from)\b.*"
)


def policy_for(symbol: Symbol) -> str:
    return "collect" if symbol.kind is Kind.ANY_OF else _POLICIES[symbol.operator]


def rows_for(symbol: Symbol, rules: list[Rule], vocabulary: Vocabulary) -> list[list[Cell]]:
    """A header, and a row for each of a name's priors and for each conclusion of some rules about it."""
    writer = RowWriter(vocabulary)
    rows = [*writer.priors(symbol, rules), *(row for rule in rules for row in writer.rows(rule))]
    used = Counter(key for row in rows for key in row)
    tested = [key for key, _ in used.most_common() if key[0] == "test"]
    trailing = [key for key in ("weight", *Notes._fields) if ("trailing", key) in used]
    keys = [*tested, *[("if", "if")] * (("if", "if") in used or not tested), ("output", symbol.name)]
    header = [name if role == "if" else header_text(name) for role, name in keys]
    taken = {*map(spelling_key, vocabulary)}
    for key in ("note" if key == "source" else key for key in trailing):
        header.append(f"rule {key}" if key in taken else key)
    keys += (("trailing", key) for key in trailing)
    for row in rows:
        if row.pop(("otherwise", ""), None):
            row[keys[0]] = "otherwise"
    return [[*header], *([row.get(key, "") for key in keys] for row in rows)]


def header_text(name: str) -> str:
    return _quoted(name) if is_special_header(name) or " ".join(name.split()) != name else name


def value_text(value: Value) -> str:
    """In quotes, wherever a reader that lacks the declarations could take it for something else."""
    text = str(value)
    is_plain = _PLAIN_WORD.fullmatch(text) and not _MEANINGFUL.fullmatch(text)
    return text if is_plain or isinstance(value, date) else _quoted(text)


def _quoted(text: str) -> str:
    return '"' + text.replace('"', '""') + '"'


class RowWriter:
    """A row has its cells by the role and the name of their columns."""

    def __init__(self, vocabulary: Vocabulary) -> None:
        self.vocabulary = vocabulary
        self._spellings: dict[str, Counter[str]] = {}

    def priors(self, symbol: Symbol, rules: list[Rule]) -> Iterator[dict[tuple[str, str], Cell]]:
        """A value that no row mentions gets a row that only lists it, since it has its share of belief."""
        concluded = {getattr(each, "target", None) for rule in rules for each in rule.conclusions}
        for value in symbol.outcomes if not symbol.kind.numeric else ():
            target, prior = Proposition(symbol.name, value), symbol.declared_priors.get(value)
            if prior is not None or not (target in concluded or symbol.is_defined):
                weight = "prior" if prior is None else f"prior {format_value(prior)}"
                yield {
                    ("output", symbol.name): self._result(Conclusion(target)),
                    ("trailing", "weight"): weight,
                }

    def rows(self, rule: Rule) -> Iterator[dict[tuple[str, str], Cell]]:
        cells, notes = self._premise(rule), rule.notes
        for conclusion in rule.conclusions:
            name = conclusion.name
            row = cells | {("output", name): self._result(conclusion)}
            if isinstance(weight := conclusion.weight, Factors):
                row["trailing", "weight"] = "ls {}, ln {}".format(*map(format_value, weight))
            elif weight is not None:
                row["trailing", "weight"] = weight
            for key, note in notes._asdict().items():
                if note != Notes._field_defaults[key]:
                    row["trailing", key] = "yes" if note is True else note
            yield row
            notes = notes._replace(doubt=0)  # a rule's doubt counts once

    def _premise(self, rule: Rule) -> dict[tuple[str, str], Cell]:
        if rule.premise is None:
            return {("otherwise", ""): "otherwise"}
        by_name: dict[str | None, list[Condition]] = defaultdict(list)
        for test in conjuncts(rule.premise):
            names = names_tested(test)
            by_name[names.pop() if len(names) == 1 and not rule.notes.context else None].append(test)
        cells: dict[tuple[str, str], Cell] = {}
        rest = by_name.pop(None, [])
        for name, tests in by_name.items():
            if name and (cell := self._checked_test(self.vocabulary[name], tests)):
                cells["test", name] = cell
            else:
                rest += tests
        return cells | ({("if", "if"): format_condition(all_of(rest))} if rest else {})

    def _checked_test(self, symbol: Symbol, tests: list[Condition]) -> str | None:
        """The cell for some tests on one name, if there is one that reads back as just those."""
        with suppress(CellError):
            parts = [self._test(symbol, each) for each in tests]
            cell = _interval(tests) or " and ".join(filter(None, parts))
            reader = ColumnReader(symbol.name, symbol.kind, ())
            if all(parts) and {*conjuncts(reader.test(cell))} == {*tests}:
                return cell
        return None

    def _test(self, symbol: Symbol, test: Condition) -> str | None:
        match test:
            case Proposition(_, None) | Not(Proposition(_, None)):
                return "no" if isinstance(test, Not) else "yes"
            case Not(operand):
                return (inner := self._test(symbol, operand)) and f"not({inner})"
            case Unknown():
                return "unknown"
            case Proposition(_, value) if value is not None:
                return self._value(symbol, value)
            case Among(_, values):
                return ", ".join(self._value(symbol, value) for value in values)
            case Comparison(str(), operator, right):
                return f"{operator} {Speller().term(right)}".removeprefix("= ")
            case Between(str()) | Fuzzy(str()):
                return (
                    format_condition(test).removeprefix(f"{Speller().term(symbol.name)} ").removeprefix("in ")
                )
        return None

    def _result(self, conclusion: Consequent) -> Cell:
        if isinstance(conclusion, Assignment):
            amount = conclusion.expression
            return amount if isinstance(amount, (int, float, date)) else Speller().term(amount)
        name, value = conclusion.name, conclusion.value
        if value is None:
            return "no" if conclusion.negated else "yes"
        cell = self._value(self.vocabulary[name], value)
        return f"not({cell})" if conclusion.negated else cell

    def _value(self, symbol: Symbol, value: Value) -> str:
        if symbol.name not in self._spellings:
            self._spellings[symbol.name] = Counter(map(spelling_key, symbol.values))
        has_twin = self._spellings[symbol.name][spelling_key(value)] > 1  # it differs only in letter case
        return _quoted(str(value)) if has_twin else value_text(value)


def _interval(tests: list[Condition]) -> str | None:
    match sorted(tests, key=lambda test: getattr(test, "operator", "")):
        case [Comparison(_, "<" | "<=" as upper, high), Comparison(_, ">" | ">=" as lower, low)]:
            if "=" not in lower or "=" not in upper:
                opening, closing = "[" if "=" in lower else "(", "]" if "=" in upper else ")"
                return f"{opening}{Speller().term(low)}..{Speller().term(high)}{closing}"
    return None
