"""From a `test` statement to the case that it gives, and from a case to a test."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from datetime import date
from functools import partial
from typing import Any

from kbshell.consultation.consultation import Consultation
from kbshell.consultation.source import Base
from kbshell.engine.arithmetic import compute
from kbshell.errors import KbshellError
from kbshell.language import format_condition, format_name
from kbshell.model import (
    Among,
    Assignment,
    Atom,
    Attribute,
    Compound,
    Conclusion,
    Condition,
    Consequent,
    Expectation,
    Factors,
    Kind,
    Not,
    Proposition,
    Relation,
    Symbol,
    Term,
    Test,
    Unknown,
    Value,
    all_of,
    map_atoms,
    names_in,
)
from kbshell.model.conditions import map_terms
from kbshell.model.terms import has_variables, is_aggregate, map_parts
from kbshell.model.vocabulary import tested_values


def case_of(base: Base, test: Test) -> Consultation:
    """The case that a test gives. All else is unknown."""
    case = Consultation.closed(base, {})
    given: dict[str, list[Consequent]] = defaultdict(list)
    facts = {}
    for each in map(partial(_with_plain_name, case), test.given):
        if isinstance(each, Assignment):
            given[each.name].append(each)
        elif isinstance(each.target, Relation):
            degree = _degree(each)
            facts[format_condition(each.target)] = bool(degree) if degree in (0, 1) else degree
        else:
            given[each.target.name].append(each)
    case.tell_all({name: _answer(case, case.symbol(name), parts) for name, parts in given.items()} | facts)
    return case


def _with_plain_name(case: Consultation, given: Consequent) -> Consequent:
    if isinstance(given, Assignment):
        return Assignment(_flat(given.name, given.arguments), given.expression)
    target = with_plain_names(case, given.target)
    return replace(given, target=target) if isinstance(target, Proposition) else given


def with_plain_names(case: Consultation, condition: Condition) -> Condition:
    """A condition in which each attribute of an entity is the one name that a case has for it."""
    attributes = case.base.theory.vocabulary.attributes

    def term(part: Term) -> Term:
        is_attribute = isinstance(part, Compound) and (part.functor, len(part.arguments)) in attributes
        if isinstance(part, Compound) and is_attribute and not has_variables(part):
            return _flat(part.functor, part.arguments)
        return part if is_aggregate(part) else map_parts(part, term)

    def atom(test: Atom) -> Condition:
        match test:
            case Relation(
                "=" | "\\=" as sign, (Compound() as subject, str() | int() | float() | date() as value)
            ) if isinstance(name := term(subject), str):
                return Proposition(name, value) if sign == "=" else Not(Proposition(name, value))
            case Relation():
                return test if case.is_relation(name := format_condition(test)) else Proposition(name)
            case Unknown(name, arguments):
                return Unknown(_flat(name, arguments))
        return map_terms(test, term)

    return map_atoms(condition, atom) if attributes else condition


def _flat(name: str, arguments: tuple[Term, ...]) -> str:
    return format_condition(Relation(name, arguments)) if arguments else name


def _degree(given: Conclusion) -> float:
    if isinstance(given.weight, Factors):
        raise KbshellError("An answer takes a belief, such as (0.8), not `ls` and `ln`.")
    belief = 1 if given.weight is None else given.weight
    return 1 - belief if given.negated else belief


def _answer(case: Consultation, symbol: Symbol, parts: list[Consequent]) -> Any:
    """What the givens about one name come to."""
    degrees: dict[Any, float] = {}
    for part in parts:
        if isinstance(part, Conclusion):
            degrees[next(iter(tested_values(part.target)), None)] = _degree(part)
        elif names_in(part.expression):
            raise KbshellError(f"The answer for `{symbol.name}` cannot be computed from other names.")
        else:
            degrees[float(compute(part.expression, case.state().number)[0])] = 1
    if symbol.kind is Kind.LIST and list(degrees) != ["unknown"]:
        return [each for each in degrees if each != "none"]
    (value, degree), *others = degrees.items()
    if len(degrees) < len(parts) or (others and (symbol.kind.numeric or symbol.kind is Kind.YES_NO)):
        raise KbshellError(f"`{symbol.name}` is given twice.")
    if value is None:
        if symbol.kind is not Kind.YES_NO:
            raise KbshellError(f"`{symbol.name}` needs a value: write {format_name(symbol.name)} = VALUE.")
        return degree
    if value == "unknown" and value not in symbol.values:
        return None
    if degree == 1 and not others:
        return value
    if symbol.kind is Kind.ANY_OF or symbol.domain is None:
        return dict.fromkeys(symbol.values, 0) | degrees if 1 in degrees.values() else degrees
    return degrees


def as_test(case: Consultation, title: str) -> Test:
    """A test that gives a case's answers, and expects the decisions that they lead to."""
    vocabulary = case.base.theory.vocabulary
    answers = {
        name: each
        for name, each in case.answers.items()
        if name in vocabulary or case.is_relation(name) or case.entity(name)
    }
    replay = Consultation.closed(case.base, answers)
    claims = (_claim(replay, goal, replay.decision(goal.name)) for goal in replay.goals)
    expected = tuple(Expectation(claim) for claim in claims if claim)
    if not expected:
        raise KbshellError("The knowledge base concludes nothing yet, so there is nothing to expect.")
    return Test(title, tuple(_givens(replay)), expected)


def _target(case: Consultation, name: str, value: Value | None = None) -> Proposition | Relation:
    """That a name holds, or has a value, as the base would spell it."""
    if not (case.entity(name) or case.is_relation(name)):
        return Proposition(name, value)
    atom = case.relations.fact(name)
    return atom if value is None else Relation("=", (Attribute(atom.name, atom.arguments), value))


def _givens(case: Consultation) -> Iterator[Conclusion]:
    for name, answer in case.answers.items():
        symbol = case.symbol(name)
        if isinstance(answer, bool):
            yield Conclusion(_target(case, name), negated=not answer)
        elif isinstance(answer, dict):
            yield from (Conclusion(_target(case, name, value), degree) for value, degree in answer.items())
        elif symbol.kind is Kind.LIST and isinstance(answer, list):
            written, entity = case.origin(name).name, case.entity(name)
            items: list[Proposition | Relation] = [Relation(written, (*entity, each)) for each in answer]
            yield from map(Conclusion, items or [_target(case, name, "none")])
        elif answer == []:
            yield from (Conclusion(_target(case, name, value), negated=True) for value in symbol.values)
        elif symbol.kind is Kind.YES_NO and isinstance(answer, float):
            yield Conclusion(_target(case, name), answer)
        elif answer is not None:
            values = answer if isinstance(answer, list) else [answer]
            yield from (Conclusion(_target(case, name, value)) for value in values)


def _claim(case: Consultation, goal: Symbol, decided: Any) -> Condition | None:
    name = goal.name
    if decided is None:
        has_name = name in case.base.theory.vocabulary or (case.entity(name) and not case.is_relation(name))
        return Unknown(case.origin(name).name, case.entity(name)) if has_name else None
    if isinstance(decided, bool):
        return _target(case, name) if decided else Not(_target(case, name))
    if isinstance(decided, list):
        others = tuple(value for value in goal.values if value not in decided)
        excluded = [Not(Among(name, others))] if others else []
        return all_of([*(Proposition(name, value) for value in decided), *excluded])
    return _target(case, name, decided)
