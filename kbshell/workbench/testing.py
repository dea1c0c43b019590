"""Runs a base's `test` statements."""

from typing import Any, NamedTuple

from kbshell.consultation.consultation import Consultation
from kbshell.consultation.outline import Explanation
from kbshell.consultation.source import Base
from kbshell.consultation.wording import answer_text, belief_text, rule_text
from kbshell.engine import TIE, identity
from kbshell.errors import KbshellError, listing
from kbshell.language import format_condition
from kbshell.language.resolution import resolve_condition
from kbshell.language.typecheck import misuses
from kbshell.logic.normal import quorum
from kbshell.model import (
    Among,
    And,
    Assignment,
    AtLeast,
    Atom,
    Condition,
    Expectation,
    Kind,
    Not,
    Or,
    Proposition,
    Relation,
    Rule,
    Symbol,
    Test,
    Unknown,
    atoms,
    names_read,
    names_tested,
)
from kbshell.model.terms import has_variables
from kbshell.model.vocabulary import tested_values
from kbshell.workbench.givens import case_of, with_plain_names


class TestFailure(NamedTuple):
    """An expectation that was not met, or a test that cannot run, with the proof of what came out."""

    message: str
    proof: Explanation | None = None


class TestOutcome(NamedTuple):
    test: Test
    failures: list[TestFailure]

    def to_json(self) -> dict[str, Any]:
        place = self.test.locate()
        failures = [
            {"message": message, "proof": proof and proof.to_json()} for message, proof in self.failures
        ]
        facts = {"title": self.test.title, "line": place and place.line, "passed": not self.failures}
        return facts | {"failures": failures}


class Results(NamedTuple):
    """A rule is covered if its premise holds in some test."""

    outcomes: list[TestOutcome]
    covered: list[Rule]
    uncovered: list[Rule]

    @property
    def failed(self) -> list[TestOutcome]:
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


def run_tests(base: Base, matching: str = "") -> Results:
    """Run the tests of a base, or those with `matching` in their title.

    >>> import kbshell
    >>> run_tests(kbshell.parse('if rain then wet. test "a shower": given rain expect wet.')).passed
    True
    """
    outcomes, reached = [], set()
    for test in base.theory.all(Test):
        if matching.casefold() in test.title.casefold():
            try:
                case = case_of(base, test)
                failures = [failure for each in test.expected if (failure := _judge(case, each))]
                reached |= case.state().fired()
            except KbshellError as error:
                failures = [TestFailure(str(error))]
            outcomes.append(TestOutcome(test, failures))
    rules = [rule for rule in base.theory.rules if rule.conditional and _reaches_network(rule)]
    covered = [rule for rule in rules if identity(rule) in reached]
    return Results(outcomes, covered, [rule for rule in rules if identity(rule) not in reached])


def _reaches_network(rule: Rule) -> bool:
    """A plain clause of a relation is run by the relational engine, which does not say what fired."""
    return bool(rule.advice) or any(
        isinstance(each, Assignment) or isinstance(each.target, Proposition) or each.weight is not None
        for each in rule.conclusions
    )


def _judge(case: Consultation, expectation: Expectation) -> TestFailure | None:
    vocabulary = case.network.theory.vocabulary
    claim = resolve_condition(with_plain_names(case, expectation.claim), vocabulary)
    bounds = expectation.bounds
    symbols = [case.network.symbol(name) for name in names_tested(claim)]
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
    return TestFailure(message, Explanation(proofs) if proofs else None)


def _found(case: Consultation, symbol: Symbol) -> str:
    name = symbol.name
    if symbol.is_input:
        return f"{name} is {answer_text(case.value(symbol))}"
    decided = case.decision(name)
    belief = f" (belief {belief_text(case.belief(name))})" if symbol.kind is Kind.YES_NO else ""
    if decided is None:
        return f"{name} is undecided{belief}" + f" for want of {listing(case.needed)}" * bool(case.needed)
    return f"{name} is {answer_text(decided)}{belief}"


def _truth(case: Consultation, claim: Condition) -> int:
    """1 if a claim is decided true, -1 if false, else 0. A goal's own cut-off counts."""
    if isinstance(claim, Not):
        return -_truth(case, claim.operand)
    if not isinstance(claim, (And, Or, AtLeast)):
        return _atom_truth(case, claim)
    truths = sorted((_truth(case, operand) for operand in claim.operands), reverse=True)
    return [1, *truths, -1][quorum(claim)]


def _atom_truth(case: Consultation, atom: Atom) -> int:
    if isinstance(atom, Relation):
        text = format_condition(atom)
        decided = (
            bool(len(case.query(text))) if any(map(has_variables, atom.arguments)) else case.decision(text)
        )
        return 0 if decided is None else 1 if decided else -1
    if isinstance(atom, (Proposition, Among)):
        outcome = _outcome(case, case.network.symbol(atom.name))
        chosen = outcome if isinstance(outcome, list) else [outcome]
        holds = outcome is True or any(value in chosen for value in tested_values(atom))
        return 0 if outcome is None else 1 if holds else -1
    symbols = map(case.network.symbol, names_read(atom))
    is_undecided = any(not each.is_input and case.decision(each.name) is None for each in symbols)
    if is_undecided and isinstance(atom, Unknown):
        return 1
    signal = 0 if is_undecided else float(case.state().signals([atom])[0, 0])
    return (signal > TIE) - (signal < -TIE)


def _outcome(case: Consultation, symbol: Symbol) -> Any:
    """A concluded name's decision, or as much of an input's answer as is likelier than not."""
    if not symbol.is_input:
        return case.decision(symbol.name)
    answer = case.value(symbol)
    if isinstance(answer, dict):
        return [value for value, degree in answer.items() if degree > 0.5]
    if symbol.kind is Kind.YES_NO and answer is not None:
        return None if answer == 0.5 else bool(round(answer))  # type: ignore[arg-type]
    return answer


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
