"""The mistakes that only the whole base shows, and that leave it without a meaning."""

import re
from collections import deque
from collections.abc import Iterator
from typing import NamedTuple

from kbshell.errors import Diagnostic, did_you_mean, listing
from kbshell.language.spelling import format_condition, format_name, format_term, format_value
from kbshell.model import (
    Among,
    Ask,
    Assignment,
    Atom,
    Between,
    Comparison,
    Compound,
    Conclusion,
    Consequent,
    Constraint,
    Define,
    Fact,
    Goal,
    Kind,
    Let,
    Prior,
    Proposition,
    Relation,
    Rule,
    Statement,
    Symbol,
    TableRelation,
    Term,
    Theory,
    Unknown,
    UseCalculus,
    Value,
    Variable,
    Vocabulary,
    atoms,
    names_in,
    names_read,
)
from kbshell.model.conditions import expressions
from kbshell.model.dependencies import Unit
from kbshell.model.terms import has_variables
from kbshell.model.vocabulary import tested_values

_DATE = re.compile(r"[0-9]{4}-[0-9]{2}-[0-9]{2}")


class Misuse(NamedTuple):
    """A fault that is yet to be placed in a statement, at the last of `words`."""

    code: str
    message: str
    words: tuple[object, ...]
    hint: str = ""

    def within(self, statement: Statement) -> Diagnostic:
        return statement.diagnose(self.code, self.message, *self.words, hint=self.hint)


def validate(theory: Theory) -> Iterator[Diagnostic]:
    yield from _repeats(theory)
    yield from _premises(theory)
    for symbol in theory.vocabulary.values():
        yield from _derivations(symbol, theory.vocabulary)
        yield from _policy(symbol)
        if symbol.ask and not symbol.is_input and (symbol.required or symbol.default is not None):
            message = f"`{symbol.name}` is concluded, and only an input takes a default or is required."
            yield symbol.ask.diagnose(
                "type-mismatch", message, symbol.name, hint="Write an `otherwise` rule."
            )
    yield from _priors(theory)
    yield from _weights_without_space(theory)
    yield from _cycles(theory)


def _repeats(theory: Theory) -> Iterator[Diagnostic]:
    first: dict[tuple[str, str], Statement] = {}
    for statement in theory.without_facts:
        for role, name in _claims(statement):
            earlier = first.setdefault((role, name), statement)
            if earlier is not statement:
                place = earlier.locate()
                hint = f"The first is at {place}." if place else ""
                yield statement.diagnose("duplicate", f"{role.format(name)} is given twice.", name, hint=hint)
                break


def _claims(statement: Statement) -> list[tuple[str, str]]:
    """What a statement may say only once in a base."""
    match statement:
        case Rule(label=str(label)):
            return [("The label `{}`", label)]
        case Ask(name, arguments=None):
            return [("The question for `{}`", name), ("The type of `{}`", name)][: 1 + _is_typed(statement)]
        case Goal(name):
            return [("The goal `{}`", name), ("The type of `{}`", name)][: 1 + _is_typed(statement)]
        case Define(name):
            return [("The type of `{}`", name)]
        case Let(name):
            return [("The formula for `{}`", name)]
        case Prior(target):
            return [("The prior of `{}`", format_condition(target))]
        case UseCalculus():
            return [("The {}", "calculus")]
    return []


def _is_typed(declaration: Ask | Goal) -> bool:
    return declaration.domain is not None


def _premises(theory: Theory) -> Iterator[Diagnostic]:
    vocabulary = theory.vocabulary
    samples = {_shape(atom): atom for atom in vocabulary.tested}.values()
    if any(any(misuses(atom, vocabulary)) for atom in samples):
        premises = [(rule, rule.premise) for rule in theory.rules if rule.premise is not None]
        for statement, premise in (*premises, *((each, each.condition) for each in theory.all(Constraint))):
            for atom in dict.fromkeys(atoms(premise)):
                yield from (misuse.within(statement) for misuse in misuses(atom, vocabulary))


def _shape(atom: Atom) -> object:
    """What decides whether a test fits, so that one of a name's many thresholds can stand for all."""
    return (atom.left,) if isinstance(atom, Comparison) and isinstance(atom.right, (int, float)) else atom


def misuses(atom: Atom, vocabulary: Vocabulary) -> Iterator[Misuse]:
    """Where a test does not fit the kind or the values of the names that it reads."""
    if isinstance(atom, (Proposition, Among)):
        yield from _value_misuses(vocabulary[atom.name], tested_values(atom), isinstance(atom, Among))
    elif not isinstance(atom, Unknown) and not (
        isinstance(atom, Comparison) and isinstance(atom.right, Variable)
    ):
        yield from _number_misuses(names_read(atom), vocabulary)
        if isinstance(atom, (Comparison, Between)):
            yield from _date_misuses(expressions(atom), vocabulary)
        if isinstance(atom, Comparison):
            yield from _false_variables(atom, vocabulary)


def _value_misuses(symbol: Symbol, values: tuple[Value, ...], in_set: bool = False) -> Iterator[Misuse]:
    name, kind = symbol.name, symbol.kind
    if not values:
        if kind is not Kind.YES_NO:
            example = f"> {'2000-01-31' if kind is Kind.DATE else 0}"
            example = f"= {format_value(symbol.values[0])}" if symbol.values else example
            hint = f"Write, for example, `{format_name(name)} {example}`."
            yield Misuse("type-mismatch", f"`{name}` is {_described(symbol)}, not yes/no.", (name,), hint)
    elif kind is Kind.YES_NO:
        hint = f"Write `{format_name(name)}` or `not {format_name(name)}`."
        yield Misuse("type-mismatch", f"`{name}` is yes/no, so it has no values.", (name,), hint)
    elif kind.numeric:
        for value in values:
            if isinstance(value, str):
                message = f"`{name}` is {_described(symbol)}, but `{value}` is not."
                hint = f"If it is an input, declare it: `ask {format_name(value)}: {kind.value}.`"
                yield Misuse("type-mismatch", message, (name, value), hint)
            elif not in_set:
                message = f"`{name}` is {_described(symbol)}, so its value takes neither a weight nor `not`."
                yield Misuse("type-mismatch", message, (name,))
    elif symbol.domain:
        yield from (_undeclared(symbol, value) for value in values if value not in symbol.values)


def _undeclared(symbol: Symbol, value: Value) -> Misuse:
    known = ["true", "false"] if symbol.kind is Kind.YES_NO else symbol.values
    hint = did_you_mean(value, known) or f"Its values are {listing(known)}."
    return Misuse(
        "undeclared-value", f"`{value}` is not a value of `{symbol.name}`.", (symbol.name, value), hint
    )


def _number_misuses(names: list[str], vocabulary: Vocabulary) -> Iterator[Misuse]:
    for symbol in (vocabulary[name] for name in names):
        graded = (
            symbol.is_input
            and symbol.kind is Kind.ONE_OF
            and not any(isinstance(v, str) for v in symbol.values)
        )
        if not symbol.kind.numeric and not graded:
            yield Misuse(
                "type-mismatch", f"`{symbol.name}` is {_described(symbol)}, not a number.", (symbol.name,)
            )


def _date_misuses(sides: tuple[Term, ...], vocabulary: Vocabulary) -> Iterator[Misuse]:
    """A date set against a number, as in `born > 2024` or `born > 1/2/2024`, or against a date in quotes."""
    dates = [side for side in sides if vocabulary.is_date(side)]
    if not dates or any(map(has_variables, sides)):
        return
    quoted = (side for side in dates if isinstance(side, str) and _DATE.fullmatch(side))
    if name := next((each for each in quoted if not vocabulary[each].domain), None):
        yield Misuse("type-mismatch", f"In quotes, `{name}` is a name.", (name,), "A date takes no quotes.")
    elif len(dates) < len(sides):
        number = next(side for side in sides if side not in dates)
        message = f"`{format_term(dates[0])}` is a date, but `{format_term(number)}` is a number."
        hint = "A date is written 2024-01-31, and a name that holds one is declared with `: date`."
        yield Misuse("type-mismatch", message, tuple(names_in(dates[0])[:1]), hint)


def _false_variables(test: Comparison, vocabulary: Vocabulary) -> Iterator[Misuse]:
    """`N = count(child(_)) and N > 2` seems to give N a value, but would wait for an input called N."""
    name, computed = test.left, isinstance(test.right, Compound) and has_variables(test.right)
    if test.operator == "=" and computed and isinstance(name, str) and name[:1].isupper():
        symbol = vocabulary[name]
        if symbol.is_input and not symbol.domain:
            message = f"`{name}` is not a variable, since no relation in this rule has it as an argument."
            hint = (
                f"Write `{format_term(test.right)}` in its place. If it is an input, declare it with `ask`."
            )
            yield Misuse("unsafe-variable", message, (name,), hint)


def _described(symbol: Symbol) -> str:
    if symbol.kind.numeric:
        return f"a {symbol.kind.value}"
    return (
        "yes/no"
        if symbol.kind is Kind.YES_NO
        else f"an attribute with the values {listing(symbol.values, 5)}"
    )


def _derivations(symbol: Symbol, vocabulary: Vocabulary) -> Iterator[Diagnostic]:
    if symbol.let:
        found = _formula_misuses(symbol.name, symbol.let.expression, vocabulary)
        yield from (misuse.within(symbol.let) for misuse in found)
        if symbol.rules:
            message = f"`{symbol.name}` has a formula, so no rule can conclude it."
            yield symbol.rules[0][0].diagnose("duplicate", message, symbol.name)
    for rule, conclusion in symbol.rules:
        for misuse in _conclusion_misuses(symbol, conclusion, vocabulary):
            opening = ("then",) if rule.conditional and not rule.prolog else ()
            yield misuse._replace(words=opening + misuse.words).within(rule)


def _conclusion_misuses(symbol: Symbol, conclusion: Consequent, vocabulary: Vocabulary) -> Iterator[Misuse]:
    if not isinstance(conclusion, Assignment):
        return _value_misuses(symbol, tested_values(conclusion.target))
    return _formula_misuses(symbol.name, conclusion.expression, vocabulary)


def _formula_misuses(name: str, expression: Term, vocabulary: Vocabulary) -> Iterator[Misuse]:
    yield from _number_misuses([name, *names_in(expression)], vocabulary)
    yield from _date_misuses((name, expression), vocabulary)


def _policy(symbol: Symbol) -> Iterator[Diagnostic]:
    if not symbol.goal or (not any(symbol.policy) and symbol.policy.cutoff is None):
        return
    goal, policy = symbol.goal, symbol.policy
    named = [value for value, _ in policy.costs] + ([] if policy.value is None else [policy.value])
    known = ["true", "false"] if symbol.kind is Kind.YES_NO else symbol.values
    if symbol.kind.numeric:
        yield goal.diagnose("type-mismatch", "A numeric goal takes no cut-off, band or cost.", symbol.name)
    elif symbol.kind is Kind.ONE_OF and policy.cutoff is not None and policy.value is None:
        hint = f"Write, for example, `cutoff {format_value(known[-1])} {policy.cutoff}`."
        yield goal.diagnose("type-mismatch", "Say which value the cut-off is for.", "cutoff", hint=hint)
    else:
        yield from (_undeclared(symbol, value).within(goal) for value in named if value not in known)


def _priors(theory: Theory) -> Iterator[Diagnostic]:
    last = {}
    for prior in theory.all(Prior):
        if isinstance(prior.target, Proposition):
            symbol = theory.vocabulary[prior.target.name]
            yield from (
                misuse.within(prior) for misuse in _value_misuses(symbol, tested_values(prior.target))
            )
            last[symbol] = prior
    for symbol, prior in last.items():
        if symbol.kind is Kind.ONE_OF and symbol.domain:
            total = sum(symbol.declared_priors.values())
            complete = len(symbol.declared_priors) >= len(symbol.values)
            if abs(total - 1) > 1e-6 if complete else total > 1 - 1e-12:
                goal = "1" if complete else "less than 1, to leave the other values a share"
                message = f"The priors of `{symbol.name}` add up to {total:g}, and must add up to {goal}."
                yield prior.diagnose("prior", message, prior.probability)


def _weights_without_space(theory: Theory) -> Iterator[Diagnostic]:
    """`then h(0.8)`, where nothing else shows that h is a relation."""
    heads = [
        (rule, each.target)
        for rule in theory.rules
        for each in rule.conclusions
        if isinstance(each, Conclusion) and isinstance(each.target, Relation)
    ]
    suspects = [(rule, head) for rule, head in heads if not rule.prolog and _could_be_weight(head)]
    if not suspects:
        return
    relations = {atom.name for atom in theory.vocabulary.tested if isinstance(atom, Relation)}
    relations |= {head.name for rule, head in heads if rule.prolog or not _could_be_weight(head)}
    relations |= {fact.relation.name for fact in theory.all(Fact)} | {
        each.name for each in theory.all(TableRelation)
    }
    for rule, head in suspects:
        if head.name not in relations:
            hint = f"Write `{head.name} ({head.arguments[0]})`."
            message = f"`{head.name}` is not a relation, and a weight follows a space."
            yield rule.diagnose("syntax", message, "then", head.name, hint=hint)


def _could_be_weight(relation: Relation) -> bool:
    match relation.arguments:
        case (int(number) | float(number),):
            return 0 <= number <= 1
    return False


def _cycles(theory: Theory) -> Iterator[Diagnostic]:
    needs = theory.dependencies.needs
    for cycle in theory.dependencies.cycles:
        edges = ((unit, need, edge) for unit in needs if unit in cycle for need, edge in needs[unit].items())
        blocked = ((unit, need, edge) for unit, need, edge in edges if edge.obstacle and need in cycle)
        if found := next(blocked, None):
            unit, need, edge = found
            path = [format_condition(Proposition(*step)) for step in _path(theory, need, unit)]
            shown = path if len(path) <= 12 else [*path[:6], "…", *path[-5:]]
            message = f"This is part of a cycle through {edge.obstacle}: {' → '.join([*shown, path[0]])}."
            yield edge.statement.diagnose(
                "cycle", message, need[0], hint="Only plain logical rules may be recursive."
            )


def _path(theory: Theory, start: Unit, end: Unit) -> list[Unit]:
    """The shortest chain by which `end` leads to `start`, in the direction of inference."""
    needed_by: dict[Unit, Unit] = {start: start}
    queue = deque([start])
    while end not in needed_by:
        unit = queue.popleft()
        for need in theory.dependencies.needs.get(unit, ()):
            if need not in needed_by:
                needed_by[need] = unit
                queue.append(need)
    path = [end]
    while path[-1] != start:
        path.append(needed_by[path[-1]])
    return path
