"""Writes the clauses that were found on tables as a base that names their columns, and has a goal.

The search sees a narrow relation for each column, aggregate and part of a date. The result reads the tables
whole.
"""

import math
import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import chain, count
from typing import NamedTuple

from kbshell.engine.relations.facts import Tables
from kbshell.engine.relations.literals import variables_in
from kbshell.engine.relations.translation import substitute, substitute_in, terms_of, visible
from kbshell.learning.ilp.aggregates import RowAggregate
from kbshell.learning.ilp.dates import DateFormula
from kbshell.learning.parts.rulebase import weight_of
from kbshell.model import (
    TRUE,
    And,
    Ask,
    Atom,
    Between,
    Column,
    Comparison,
    Compound,
    Conclusion,
    Condition,
    Domain,
    Fuzzy,
    Goal,
    Kind,
    Not,
    Prior,
    Proposition,
    Relation,
    Rule,
    Statement,
    Term,
    Value,
    Variable,
    Where,
    all_of,
    conjuncts,
    leaves,
    map_atoms,
)
from kbshell.model.terms import subterms

_ANY = Variable("_")
_TESTS = Comparison, Between, Fuzzy


class View(NamedTuple):
    """Some columns of a table. If it is `keyed`, the first is the table's key."""

    table: str
    columns: tuple[str, ...]
    keyed: bool


@dataclass(frozen=True)
class TableSchema:
    """The first of `tables` has the cases, which `inputs` tell apart, by their names and their headers."""

    tables: Tables
    views: Mapping[str, View]
    aggregates: Mapping[str, RowAggregate]
    formulas: Mapping[str, DateFormula]
    inputs: Sequence[tuple[Ask, str]]
    target: str
    label: str  # its header
    classes: tuple[Value, ...]  # none for a yes/no target

    def with_columns(self, statement: Statement) -> Statement:
        """A clause over the tables as they are, with its variables called after their columns."""
        if not isinstance(statement, Rule):
            return statement
        head, body = _head(statement)[1], self._conditions(statement.premise or TRUE)
        if (
            head.name == self.target
            and (case := self._case(head))
            and not set(visible(_relations(body))) >= {*variables_in(*case.arguments)}
        ):
            body.insert(0, case)
        body.sort(key=lambda each: not isinstance(each, Relation))
        return _tidied(replace(statement, premise=all_of(body), prolog=False))

    def _case(self, head: Relation) -> Relation | None:
        """That a head's arguments are those of a row of the cases."""
        cells = {header: each for (_, header), each in zip(self.inputs, head.arguments) if each != _ANY}
        return _row(next(iter(self.tables)).name, cells) if cells else None

    def _conditions(self, premise: Condition) -> list[Condition]:
        """The columns of one row join in one condition, and what is computed stands in its comparisons."""
        rows: dict[tuple[str, Term], tuple[int, dict[str, Term]]] = {}
        found: list[Condition] = []
        totals: list[tuple[Term, Compound]] = []

        def join(view: View, arguments: Sequence[Term]) -> None:
            cells, key = dict(zip(view.columns, arguments)), (view.table, arguments[0])
            place, known = (
                rows.get(key, (len(found), {})) if view.keyed and key[1] != _ANY else (len(found), {})
            )
            if any(known.get(column, cell) != cell for column, cell in cells.items()):
                place, known = len(found), {}
            rows[key] = place, known | cells
            found[place : place + 1] = [_row(view.table, known | cells)]

        for each in conjuncts(premise):
            if isinstance(each, Not):
                found.append(Not(all_of(self._conditions(each.operand))))
            elif isinstance(each, Relation) and each.name in self.aggregates:
                totals.append(
                    (each.arguments[1], _total(self.aggregates[each.name], each.arguments[0], len(totals)))
                )
            elif isinstance(each, Relation) and (view := self.views.get(each.name)):
                join(view, each.arguments)
            elif isinstance(each, Relation) and (formula := self.formulas.get(each.name)):
                *dates, value = each.arguments
                if formula.key is not None:
                    cells = {name: Variable(f"Date {name} of {dates[0]}") for name in formula.dates}
                    row = {formula.key: dates[0]}
                    row |= {name: cell for name, cell in cells.items() if name not in row}
                    join(View(formula.table, tuple(row), True), [*row.values()])
                    dates = [row[name] for name in formula.dates]
                totals.append((value, Compound(formula.function, tuple(dates))))
            else:
                found.append(each)
        for value, total in totals:
            found = _with_total(found, value, total)
        return found

    def as_base(self, statements: Sequence[Statement]) -> list[Statement]:
        """The clauses with the questions and the goal that make them decide a row of the cases."""
        name = self.target
        goal = Goal(name, Domain(Kind.ONE_OF, self.classes) if self.classes else None)
        headers = [*((ask.name, header) for ask, header in self.inputs), (name, self.label)]
        opening = [
            *(ask for ask, _ in self.inputs),
            goal,
            *(Column(*each) for each in headers if each[0] != each[1]),
        ]
        # A row that is not among the cases gets no decision, since no rule speaks of it.
        head = Relation(name, tuple(Variable(f"Key{at}") for at in range(len(self.inputs))))
        case = self._case(head) or TRUE
        if priors := [each for each in statements if isinstance(each, Prior)]:
            rules = [each for each in statements if isinstance(each, Rule)]
            rules[:0] = (_tidied(Rule(case, (each,))) for each in self._starts(head, priors))
            # As conclusions about the goal itself, their weights can be tuned.
            return [*opening, *(each for rule in rules for each in self._about_goal(rule))]
        asked = tuple(ask.name for ask, _ in self.inputs)
        closing = [
            Rule(
                Relation(name, asked if value is None else (*asked, value)),
                (Conclusion(Proposition(name, value)),),
            )
            for value in self.classes or [None]
        ]
        denial = _tidied(Rule(And((case, Not(head))), (Conclusion(head, negated=True),)))
        return [*opening, *statements, *closing, *(() if self.classes else self._about_goal(denial))]

    def _starts(self, head: Relation, priors: Sequence[Prior]) -> Iterator[Conclusion]:
        """What is believed of any case, as weights. Those of classes are relative to the commonest."""
        if not self.classes:
            yield Conclusion(head, priors[0].probability)
            return
        commonest = max(priors, key=lambda each: each.probability)
        for prior in (each for each in priors if each is not commonest):
            assert isinstance(prior.target, Relation)
            weight = weight_of(math.log(prior.probability / commonest.probability), 3)
            yield Conclusion(Relation(head.name, (*head.arguments, prior.target.arguments[-1])), weight)

    def _about_goal(self, rule: Rule) -> Iterator[Rule]:
        conclusion, head = _head(rule)
        if head.name != self.target:  # it defines an invented predicate
            yield rule
            return
        tests = [
            Comparison(ask.name, "=", each) if isinstance(each, Variable) else Proposition(ask.name, each)  # type: ignore[arg-type]
            for (ask, _), each in zip(self.inputs, head.arguments)
            if each != _ANY
        ]
        premise, last = all_of((*tests, *conjuncts(rule.premise or TRUE))), head.arguments[-1]
        for value in self.classes or [None]:
            if value is None or isinstance(last, Variable) or last == value:
                own = (
                    substitute(premise, {last.name: value})
                    if value is not None and isinstance(last, Variable) and last != _ANY
                    else premise
                )
                yield replace(
                    rule,
                    premise=own,
                    conclusions=(replace(conclusion, target=Proposition(head.name, value)),),
                )


def _relations(conditions: Sequence[Condition]) -> list[Condition]:
    return [each for each in conditions if isinstance(each, Relation) and each.name.isidentifier()]


def _row(table: str, cells: Mapping[str, Term]) -> Relation:
    return Relation(table, tuple(Compound(":", pair) for pair in cells.items()))


def _total(aggregate: RowAggregate, key: Term, number: int) -> Compound:
    table, reference, summed, test = aggregate
    cells: dict[str, Term] = {reference: key}
    amount, tested = Variable(f"Summed{number}"), Variable(f"Tested{number}")
    cells |= {test.column: test.value if test.operator == "=" else tested} if test else {}
    cells |= {summed: amount} if summed else {}
    row = _row(table, cells)
    is_plain = test is None or test.operator == "="
    over = (
        Compound(row.name, row.arguments)
        if is_plain or not test
        else Where(And((row, Comparison(tested, test.operator, test.value))))
    )
    return Compound("sum", (amount, over)) if summed else Compound("count", (over,))


def _with_total(conditions: list[Condition], value: Term, total: Compound) -> list[Condition]:
    """An aggregate or a formula takes the place of a variable that is only compared.

    A count is compared as people do.
    """
    uses = [
        each for each in conditions if any(leaf == value for term in terms_of(each) for leaf in leaves(term))
    ]
    if value == _ANY:
        return conditions
    if not (isinstance(value, Variable) and uses and all(isinstance(each, _TESTS) for each in uses)):
        return [*conditions, Comparison(total, "=", value)]

    def compared(test: Condition) -> Condition:
        match test := substitute(test, {value.name: total}):
            case Comparison(Compound("count") as left, ">" | "<=" as sign, int(cut) | float(cut)):
                return (
                    Comparison(left, ">=", math.floor(cut) + 1)
                    if sign == ">"
                    else Comparison(left, sign, math.floor(cut))
                )
        return test

    return [compared(each) if each in uses else each for each in conditions]


def _head(rule: Rule) -> tuple[Conclusion, Relation]:
    (conclusion,) = rule.conclusions
    assert isinstance(conclusion, Conclusion) and isinstance(conclusion.target, Relation)
    return conclusion, conclusion.target


def _tidied(rule: Rule) -> Rule:
    """Each variable is called after the first column that it stands in. One that is used once is left out."""
    conclusion, head = _head(rule)
    terms = [*head.arguments, *terms_of(rule.premise or TRUE)]
    uses = Counter(leaf for term in terms for leaf in leaves(term) if isinstance(leaf, Variable))
    names: dict[str, Term] = {each.name: _ANY for each, times in uses.items() if times == 1}
    cells: dict[str, str] = {}  # for each variable, the word for its first column
    for part in (part for term in terms for part in subterms(term)):
        match part:
            case Compound(":", (str(column), Variable(old))) if old not in names and old != "_":
                words = re.findall(r"[A-Za-z][A-Za-z0-9]*", column)
                cells.setdefault(old, "".join(map(str.capitalize, words)) or "Value")
    # A second `person` must not be called as the first `person2` is, or the two would be one variable.
    taken = {each.name for each in uses if each.name not in names and each.name not in cells}
    for old, word in cells.items():
        name = next(each for each in chain([word], (f"{word}{at}" for at in count(2))) if each not in taken)
        taken.add(name)
        names[old] = Variable(name)
    premise = map_atoms(substitute(rule.premise or TRUE, names), _without_blanks)
    target = Relation(head.name, tuple(substitute_in(each, names) for each in head.arguments))
    return replace(rule, premise=premise, conclusions=(replace(conclusion, target=target),))


def _without_blanks(test: Atom) -> Condition:
    if not isinstance(test, Relation):
        return test
    named = tuple(
        each for each in test.arguments if not (isinstance(each, Compound) and each.arguments[1:] == (_ANY,))
    )
    return Relation(test.name, named or test.arguments[:1])
