"""From a `test` statement to the case that it gives, and from a case to a test."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from kbshell.base import KnowledgeBase
from kbshell.consultation.consultation import Consultation
from kbshell.engine.arithmetic import compute
from kbshell.errors import KbshellError
from kbshell.language import format_condition, format_name
from kbshell.model import (
    Among,
    Assignment,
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
    Test,
    Unknown,
    all_of,
    names_in,
)
from kbshell.model.vocabulary import tested_values


def case_of(base: KnowledgeBase, test: Test) -> Consultation:
    """The case that a test gives. All else is unknown."""
    case = base.run()
    given: dict[str, list[Consequent]] = defaultdict(list)
    for each in test.given:
        if isinstance(each, Assignment):
            given[each.name].append(each)
        elif isinstance(each.target, Relation):
            degree = _degree(each)
            case.tell(format_condition(each.target), bool(degree) if degree in (0, 1) else degree)
        else:
            given[each.target.name].append(each)
    case.tell_all({name: _answer(case, case.network.symbol(name), parts) for name, parts in given.items()})
    return case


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
        name: each for name, each in case.answers.items() if name in vocabulary or case.is_relation(name)
    }
    replay = Consultation.closed(case.base, answers)
    claims = (_claim(replay, goal, replay.decision(goal.name)) for goal in replay.goals)
    expected = tuple(Expectation(claim) for claim in claims if claim)
    if not expected:
        raise KbshellError("The knowledge base concludes nothing yet, so there is nothing to expect.")
    return Test(title, tuple(_givens(replay)), expected)


def _target(case: Consultation, name: str) -> Proposition | Relation:
    return case.relations.fact(name) if case.is_relation(name) else Proposition(name)


def _givens(case: Consultation) -> Iterator[Conclusion]:
    for name, answer in case.answers.items():
        symbol = case.symbol(name)
        if isinstance(answer, bool):
            yield Conclusion(_target(case, name), negated=not answer)
        elif isinstance(answer, dict):
            yield from (Conclusion(Proposition(name, value), degree) for value, degree in answer.items())
        elif answer == []:
            yield from (Conclusion(Proposition(name, value), negated=True) for value in symbol.values)
        elif symbol.kind is Kind.YES_NO and isinstance(answer, float):
            yield Conclusion(_target(case, name), answer)
        elif answer is not None:
            values = answer if isinstance(answer, list) else [answer]
            yield from (Conclusion(Proposition(name, value)) for value in values)


def _claim(case: Consultation, goal: Symbol, decided: Any) -> Condition | None:
    name = goal.name
    if decided is None:
        return None if case.is_relation(name) else Unknown(name)
    if isinstance(decided, bool):
        return _target(case, name) if decided else Not(_target(case, name))
    if isinstance(decided, list):
        others = tuple(value for value in goal.values if value not in decided)
        excluded = [Not(Among(name, others))] if others else []
        return all_of([*(Proposition(name, value) for value in decided), *excluded])
    return Proposition(name, decided)
