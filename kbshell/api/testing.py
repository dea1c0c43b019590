"""Runs a base's `test` statements, and writes a case down as one."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any, NamedTuple

from kbshell.analysis.firing import fired, identity
from kbshell.api.base import KnowledgeBase
from kbshell.api.consultation import Consultation
from kbshell.api.outline import Explanation
from kbshell.api.wording import answer_text, belief_text, rule_text
from kbshell.engine.arithmetic import compute
from kbshell.engine.arrays import TIE
from kbshell.engine.circuit import signals
from kbshell.errors import KbshellError
from kbshell.language import format_condition, format_name
from kbshell.language.resolution import resolve_condition
from kbshell.language.validation import misuses
from kbshell.model import (
    Among,
    And,
    Assignment,
    AtLeast,
    Atom,
    Comparison,
    Conclusion,
    Condition,
    Consequent,
    Expectation,
    Factors,
    Kind,
    Not,
    Or,
    Proposition,
    Relation,
    Rule,
    Symbol,
    Test,
    Unknown,
    all_of,
    atoms,
    names_in,
    names_read,
)
from kbshell.model.terms import has_variables
from kbshell.model.vocabulary import tested_values


class Failure(NamedTuple):
    """An expectation that was not met, or a test that cannot run, with the proof of what came out."""

    message: str
    proof: Explanation | None = None


class Outcome(NamedTuple):
    test: Test
    failures: list[Failure]

    def to_json(self) -> dict[str, Any]:
        place = self.test.locate()
        failures = [
            {"message": message, "proof": proof and proof.to_json()} for message, proof in self.failures
        ]
        facts = {"title": self.test.title, "line": place and place.line, "passed": not self.failures}
        return facts | {"failures": failures}


class Results(NamedTuple):
    """A rule is covered if its premise holds in some test."""

    outcomes: list[Outcome]
    covered: list[Rule]
    uncovered: list[Rule]

    @property
    def failed(self) -> list[Outcome]:
        return [outcome for outcome in self.outcomes if outcome.failures]

    @property
    def passed(self) -> bool:
        """A base with no test does not pass."""
        return bool(self.outcomes) and not self.failed

    @property
    def coverage(self) -> float | None:
        total = len(self.covered) + len(self.uncovered)
        return len(self.covered) / total if total else None

    def to_json(self) -> dict[str, Any]:
        places = [(rule, rule.locate()) for rule in self.uncovered]
        return {
            "passed": len(self.outcomes) - len(self.failed),
            "failed": len(self.failed),
            "tests": [outcome.to_json() for outcome in self.outcomes],
            "coverage": self.coverage,
            "uncovered": [{"line": place and place.line, "rule": rule_text(rule)} for rule, place in places],
        }


def run_tests(base: KnowledgeBase, matching: str = "") -> Results:
    """Run the tests of a base, or those with `matching` in their title."""
    outcomes, reached = [], set()
    for test in base.theory.all(Test):
        if matching.casefold() in test.title.casefold():
            try:
                case = case_of(base, test)
                failures = [failure for each in test.expected if (failure := _judge(case, each))]
                reached |= fired(case.network, case.state())
            except KbshellError as error:
                failures = [Failure(str(error))]
            outcomes.append(Outcome(test, failures))
    rules = [rule for rule in base.theory.rules if rule.conditional and _reaches_network(rule)]
    covered = [rule for rule in rules if identity(rule) in reached]
    return Results(outcomes, covered, [rule for rule in rules if identity(rule) not in reached])


def _reaches_network(rule: Rule) -> bool:
    """A plain clause of a relation is run by the relational engine, which does not say what fired."""
    return any(
        isinstance(each, Assignment) or isinstance(each.target, Proposition) or each.weight is not None
        for each in rule.conclusions
    )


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


def _judge(case: Consultation, expectation: Expectation) -> Failure | None:
    vocabulary = case.network.theory.vocabulary
    claim, bounds = resolve_condition(expectation.claim, vocabulary), expectation.bounds
    names = list(dict.fromkeys(name for atom in atoms(claim) for name in names_read(atom)))
    symbols = [case.network.symbol(name) for name in names]
    for atom in atoms(claim):
        if not isinstance(atom, Relation) and (misuse := next(misuses(atom, vocabulary), None)):
            raise KbshellError(f"{misuse.message} {misuse.hint}".strip())
    wanted = format_condition(claim)
    if bounds:
        belief = _belief(case, claim)
        if bounds[0] - TIE <= belief <= bounds[1] + TIE:
            return None
        message = f"expected a belief in {wanted} of {bounds[0]:g}..{bounds[1]:g}, but it is {belief:.4g}"
    elif _truth(case, claim) > 0:
        return None
    else:
        found = ", ".join(_found(case, symbol) for symbol in symbols) or "it does not hold"
        message = f"expected {wanted}, but {found}"
    proofs = [line for symbol in symbols if not symbol.is_input for line in case.how(symbol.name).lines]
    for atom in atoms(claim):
        if isinstance(atom, Relation) and not any(map(has_variables, atom.arguments)):
            proofs += case.how(format_condition(atom)).lines
    return Failure(message, Explanation(proofs) if proofs else None)


def _found(case: Consultation, symbol: Symbol) -> str:
    name = symbol.name
    if symbol.is_input:
        return f"{name} is {answer_text(case.answers.get(name))}"
    decided = case.decision(name)
    belief = f" (belief {belief_text(case.belief(name))})" if symbol.kind is Kind.YES_NO else ""
    return f"{name} is {'undecided' if decided is None else answer_text(decided)}{belief}"


def _truth(case: Consultation, claim: Condition) -> int:
    """1 if a claim is decided true, -1 if false, else 0. A goal's own cut-off counts."""
    if isinstance(claim, Not):
        return -_truth(case, claim.operand)
    if not isinstance(claim, (And, Or, AtLeast)):
        return _atom_truth(case, claim)
    truths = sorted((_truth(case, operand) for operand in claim.operands), reverse=True)
    needed = len(truths) if isinstance(claim, And) else 1 if isinstance(claim, Or) else claim.count
    return [1, *truths, -1][needed]


def _atom_truth(case: Consultation, atom: Atom) -> int:
    if isinstance(atom, Relation):
        text = format_condition(atom)
        decided = (
            bool(len(case.query(text))) if any(map(has_variables, atom.arguments)) else case.decision(text)
        )
        return 0 if decided is None else 1 if decided else -1
    if isinstance(atom, (Proposition, Among)) and not (symbol := case.network.symbol(atom.name)).is_input:
        decided = case.decision(symbol.name)
        chosen = decided if isinstance(decided, list) else [decided]
        holds = decided is True or any(value in chosen for value in tested_values(atom))
        return 0 if decided is None else 1 if holds else -1
    state = case.state()
    if isinstance(atom, Comparison) and atom.operator in ("=", "!="):  # 100 * 1.1 is not exactly 110
        left, right = (float(compute(side, state.number)[0]) for side in (atom.left, atom.right))
        if abs(left - right) <= TIE * abs(right):
            return 1 if atom.operator == "=" else -1
    signal = float(signals(state, [atom], logical=True)[0, 0])
    return (signal > TIE) - (signal < -TIE)


def _belief(case: Consultation, claim: Condition) -> float:
    match claim:
        case Not(operand):
            return 1 - _belief(case, operand)
        case Proposition(name, value):
            return case.belief(name, value)
        case Among(name, values) if case.network.symbol(name).kind is Kind.ONE_OF:
            return sum(case.belief(name, value) for value in values)
        case Relation():
            return case.belief(format_condition(claim))
    raise KbshellError(f"`{format_condition(claim)}` has no belief of its own, so it takes no bounds.")


def as_test(case: Consultation, title: str) -> Test:
    """A test that gives a case's answers, and expects the decisions that they lead to."""
    vocabulary = case.base.theory.vocabulary
    answers = {
        name: each for name, each in case.answers.items() if name in vocabulary or case.is_relation(name)
    }
    replay = case.base.run(answers)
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
