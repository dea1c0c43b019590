"""Turns the grammar's productions into statements as the parser reduces them.

A method is named after its production, and takes that production's children.
"""

import re
from typing import Any

from kbshell.errors import counted, did_you_mean, listing
from kbshell.language import annotations
from kbshell.language.premises import (
    Quoted,
    RawConclusion,
    Scope,
    as_name,
    read_fuzzy,
    read_slope,
    read_term,
    rule_of,
)
from kbshell.language.tokens import Mistake, String, Token, read_date, read_name, read_number
from kbshell.model import (
    CALCULI,
    TRUE,
    Among,
    And,
    Ask,
    AtLeast,
    Between,
    Column,
    Comparison,
    Compound,
    Conditional,
    Constraint,
    Currency,
    Define,
    Domain,
    Exclude,
    Expectation,
    Fuzzy,
    Goal,
    Include,
    Kind,
    Label,
    Let,
    ListTerm,
    Monotone,
    Not,
    Or,
    Prior,
    Profile,
    Proposition,
    Provenance,
    Rule,
    Section,
    Similarity,
    Statement,
    Subtype,
    TableRelation,
    Term,
    Test,
    Title,
    UseCalculus,
    Value,
    Variable,
    Where,
    as_value,
)
from kbshell.model.tables import DecisionTable, split_row
from kbshell.model.terms import list_of

Children = list[Any]

TYPES = {
    "number": Domain(Kind.NUMBER),
    "integer": Domain(Kind.NUMBER, subtype=Subtype.INTEGER),
    "money": Domain(Kind.NUMBER, subtype=Subtype.MONEY),
    "date": Domain(Kind.DATE),
    "text": Domain(Kind.ONE_OF, subtype=Subtype.TEXT),
    "list": Domain(Kind.LIST),
}
_CONDITIONS: Any = (And, Or, Not, AtLeast, Comparison, Between, Among, Fuzzy)


class TermBuilder:
    """Names, values and terms, which both start symbols share."""

    def word(self, children: Children) -> Term:
        word = read_name(children[0])
        return Variable(word) if word[0].isupper() or word[0] == "_" else word

    def name(self, children: Children) -> str:
        return read_name(children[0])

    text = symbol = name

    def quoted(self, children: Children) -> str:
        return Quoted(read_name(children[0]))

    def quoted_atom(self, children: Children) -> str:
        return (String if children[0].type == "STRING" else str)(read_name(children[0]))

    def word_value(self, children: Children) -> Value:
        return as_value(children[0])

    def unsigned(self, children: Children) -> Value:
        return read_number(children[0])

    def number(self, children: Children) -> Value:
        minus, digits = children
        return as_value(read_number(digits) * (-1 if minus else 1))

    def date(self, children: Children) -> Value:
        return read_date(children[0])

    def infix(self, children: Children) -> Compound:
        left, operator, right = children
        return Compound(operator.text, (left, right))

    arithmetic = infix

    def prefix(self, children: Children) -> Term:
        operator, operand = children
        if operator.type == "MINUS" and isinstance(operand, (int, float)):
            return -operand
        return Compound(operator.text, (operand,))

    def call(self, children: Children) -> Compound:
        arguments = tuple(Where(each) if isinstance(each, _CONDITIONS) else each for each in children[1])
        return Compound(read_name(children[0]), arguments)

    def list_term(self, children: Children) -> ListTerm:
        return list_of(children[0] or (), children[1])

    def arguments(self, children: Children) -> tuple[Any, ...]:
        return tuple(children)

    names = subjects = values = range = conclusions = expectations = pairs = arguments


class RuleBuilder(TermBuilder):
    """Rules. Their conditions stay raw until the whole rule shows which words are variables."""

    def condition(self, children: Children) -> Or:
        return Or(tuple(children))

    def conjunction(self, children: Children) -> And:
        return And(tuple(children))

    def negate(self, children: Children) -> Not:
        return Not(children[1])

    def compare(self, children: Children) -> Comparison:
        left, operator, right = children
        return Comparison(left, operator.text, right)

    def identify(self, children: Children) -> Any:
        left, verb, negated, right = children
        return _negated_if(negated, Comparison(left, verb, right))

    def among(self, children: Children) -> Any:
        subject, negated, values = children
        return _negated_if(negated, Among(subject, values))

    def within(self, children: Children) -> Any:
        subject, negated, low, high = children
        return _negated_if(negated, read_fuzzy(subject, low) if high is None else Between(subject, low, high))

    def at_least(self, children: Children) -> AtLeast:
        _, count, *operands = children
        if not count.text.isdigit() or not 1 <= float(count.text) <= len(operands):
            raise Mistake(f"The count must be a whole number from 1 to {len(operands)}.", count)
        return AtLeast(int(count.text), tuple(operands))

    def graded(self, children: Children) -> Fuzzy:
        return read_slope(*children)

    def choice_of_two(self, children: Children) -> Conditional:
        return Conditional(*children)

    def unit(self, children: Children) -> str:
        return f"add_{children[0].text.removesuffix('s')}s"

    def shift(self, children: Children) -> Compound:
        day, sign, amount, functor = children
        return Compound(functor, (day, amount if sign.text == "+" else self.prefix([sign, amount])))

    def named_column(self, children: Children) -> Compound:
        return Compound(":", tuple(children))

    def affirm(self, children: Children) -> RawConclusion:
        negated, target, weight = children
        return RawConclusion(target, None, weight, bool(negated))

    def assign(self, children: Children) -> RawConclusion:
        negated, target, operator, value, weight = children
        if operator.text != "!=":
            _expect_equals(operator)
        return RawConclusion(target, value, weight, bool(negated) != (operator.text == "!="))

    def combiner(self, children: Children) -> str:
        if len(children) == 1:
            return "+="
        _expect_equals(children[0])
        return "max" if children[1].type == "AT_LEAST" else "min"

    def combine(self, children: Children) -> RawConclusion:
        negated, target, operator, value, weight = children
        return RawConclusion(target, value, weight, bool(negated), operator)

    def say(self, children: Children) -> str:
        return str(children[0])

    def plain_weight(self, children: Children) -> float:
        return annotations.weight(children[0])

    def factors(self, children: Children) -> Any:
        return annotations.factors(children)

    def note(self, children: Children) -> annotations.Note:
        return annotations.Note(children[0], children[1:])

    def value_set(self, children: Children) -> list[Value]:
        return list(dict.fromkeys(children[0] or ()))

    def notes(self, children: Children) -> Children:
        return children

    def conditional(self, children: Children) -> tuple[Any, ...]:
        return children[0], children[1]

    def unconditional(self, children: Children) -> tuple[Any, ...]:
        return TRUE, children[0]

    def otherwise(self, children: Children) -> tuple[Any, ...]:
        return None, children[0]

    def rule(self, children: Children) -> Rule:
        label, (premise, conclusions), notes = children
        return rule_of(premise, conclusions, label, annotations.rule_notes(notes))


class Builder(RuleBuilder):
    """Declarations, and with them the whole grammar."""

    def choice(self, children: Children) -> Domain:
        kind, values = children
        if len(set(values)) < len(values):
            twice = next(value for index, value in enumerate(values) if value in values[:index])
            raise Mistake(f"The value `{twice}` is listed twice.", twice)
        return Domain(Kind.ONE_OF if kind.type == "ONE_OF" else Kind.ANY_OF, values)

    def scale(self, children: Children) -> Domain:
        word, bounds = children
        if (domain := TYPES.get(word.text)) is None:
            hint = f"The types are yes/no, {listing(TYPES)}, `one of …` and `any of …`."
            raise Mistake(f"There is no type `{word.text}`.", word, did_you_mean(word.text, TYPES) or hint)
        if bounds and not domain.kind.numeric:
            raise Mistake("Only a number or a date has a range.", word)
        return domain._replace(bounds=bounds and annotations.bounds(bounds, domain.kind))

    def yes_no(self, children: Children) -> Domain:
        if [each.text for each in children] != ["yes", "/", "no"]:
            raise Mistake("The only type with a slash is `yes/no`.", children[1], "Write `one of a, b`.")
        return Domain()

    def ask(self, children: Children) -> Ask:
        subject, domain, question, notes = children
        noted = annotations.ask_notes(notes, domain or Domain())
        if (when := noted.get("when")) is not None:
            noted["when"] = Scope.of(subject, when).condition(when)
        name, arguments = _subject(subject)
        return Ask(name, domain or Domain(), question, arguments or None, **noted)

    def goal(self, children: Children) -> Goal:
        subject, domain, description, notes = children
        name, arguments = _subject(subject)
        return Goal(
            name, domain, description, annotations.policy(notes), arguments, annotations.better(notes)
        )

    def define(self, children: Children) -> Define:
        subject, domain, description = children
        name, arguments = _subject(subject)
        return Define(name, domain or Domain(), description, arguments)

    def let(self, children: Children) -> Let:
        subject, operator, expression = children
        _expect_equals(operator)
        name, arguments = _subject(subject)
        return Let(name, Scope.of(subject, values=[expression]).expression(expression), arguments)

    def title(self, children: Children) -> Title:
        return Title(children[0])

    def currency(self, children: Children) -> Currency:
        word = children[0]
        if not re.fullmatch("[A-Z]{3}", word.text):
            raise Mistake("A currency is a code of three capital letters, such as EUR or USD.", word)
        return Currency(word.text)

    def section(self, children: Children) -> Section:
        name, title, notes = children
        return Section(name, title, **annotations.section_notes(notes))

    def label(self, children: Children) -> Label:
        name, operator, value, text = children
        _expect_equals(operator)
        return Label(name, text, value)

    def provenance(self, children: Children) -> Provenance:
        return Provenance(children[0], **annotations.provenance_notes(children[1]))

    def profile(self, children: Children) -> Profile:
        return Profile(children[0], **annotations.profile_notes(children[1]))

    def exclude(self, children: Children) -> Exclude:
        return Exclude(*children)

    def monotone(self, children: Children) -> Monotone:
        direction, name, target, operator, value = children
        _expect_equals(operator)
        return Monotone(name, direction.text == "increasing", Proposition(target, value))

    def prior(self, children: Children) -> Prior:
        subject, operator, value, probability = children
        _expect_equals(operator)
        if not 1e-12 <= probability <= 1 - 1e-12:
            raise Mistake("A prior lies strictly between 0 and 1.", probability)
        if isinstance(subject, Compound):
            return Prior(Scope.of(subject).relation(subject), probability)
        return Prior(Proposition(subject, value), probability)

    def constraint(self, children: Children) -> Constraint:
        condition, message = children
        return Constraint(Scope.of(condition).condition(condition), message)

    def expectation(self, children: Children) -> Expectation:
        claim, bounds = children
        return Expectation(Scope.of(claim).condition(claim), bounds and annotations.band(bounds))

    def test(self, children: Children) -> Test:
        title, given, expected = children
        if any(isinstance(each, str) or each.operator != "=" for each in given or ()):
            raise Mistake("A test is given answers, such as `a` or `x = 1`.", "given")
        return Test(title, tuple(map(Scope().conclusion, given or ())), expected)

    def pair(self, children: Children) -> tuple[Value, Value]:
        ours, operator, theirs = children
        _expect_equals(operator)
        return ours, theirs

    def column(self, children: Children) -> Column:
        name, operator, header, pairs = children
        _expect_equals(operator)
        return Column(name, header, pairs or ())

    def similarity(self, children: Children) -> Similarity:
        name, measure, notes = children
        measure = None if measure is None else read_term(measure, variables=False)
        return Similarity(name, measure, annotations.similarity_weight(notes))

    def table_relation(self, children: Children) -> TableRelation:
        subject, path, notes = children
        sheet = annotations.sheet_named(notes)
        if isinstance(subject, Compound):
            return TableRelation(subject.functor, path, tuple(map(as_name, subject.arguments)), sheet)
        return TableRelation(subject, path, sheet=sheet)

    def table_file(self, children: Children) -> DecisionTable:
        outputs, path, notes = children
        return _table(outputs, path=path, **annotations.table_notes(notes, has_file=True))

    def table(self, children: Children) -> DecisionTable:
        outputs, notes, *lines = children
        cells = tuple(split_row(line.text) for line in lines)
        for line, row in zip(lines, cells):
            if len(row) != len(cells[0]):
                hint = "A row starts and ends with `|`, and a bar within a cell is written `\\|`."
                message = f"This row has {counted(len(row), 'cell')}, and the first has {len(cells[0])}."
                raise Mistake(message, line, hint)
        return _table(outputs, cells=cells, **annotations.table_notes(notes, has_file=False))

    def include(self, children: Children) -> Statement:
        return Include(children[0])

    def calculus(self, children: Children) -> Statement:
        word = children[0]
        if word.text not in CALCULI:
            hint = did_you_mean(word.text, CALCULI) or f"The calculi are {listing(CALCULI)}."
            raise Mistake(f"There is no calculus `{word.text}`.", word, hint)
        return UseCalculus(word.text)


def _negated_if(negated: Token | None, condition: Any) -> Any:
    return Not(condition) if negated else condition


def _subject(raw: Any) -> tuple[str, tuple[Term, ...]]:
    """The name that a declaration is about, and its arguments."""
    return (raw.functor, tuple(map(read_term, raw.arguments))) if isinstance(raw, Compound) else (raw, ())


def _table(subjects: tuple[Any, ...], when: Any = None, **fields: Any) -> DecisionTable:
    """The results of a table share their variables."""
    names, arguments = zip(*map(_subject, subjects))
    for name, own in zip(names, arguments):
        if len({each for each in own if isinstance(each, Variable) and each.name != "_"}) < len(own):
            raise Mistake(f"A table's result takes only variables, as in `{name}(M)`.", name)
        if own != arguments[0]:
            hint = "Give them the same variables, or write two tables."
            raise Mistake(f"`{name}` and `{names[0]}` are not about the same entities.", name, hint)
    if when is not None and not arguments[0]:
        hint = "Put the condition in a column headed `if`."
        raise Mistake(
            f"`when` says which entities a table is about, and `{names[0]}` has no variable.", "when", hint
        )
    when = None if when is None else Scope.of(*subjects, when).condition(when)
    return DecisionTable(names, arguments=arguments[0], when=when, **fields)


def _expect_equals(operator: Token | None) -> None:
    if operator and operator.text != "=":
        raise Mistake(f"Expected `=` here, not `{operator.text}`.", operator)
