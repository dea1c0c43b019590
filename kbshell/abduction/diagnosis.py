"""`abduce`: from effects back to their causes, for one case or as diagnostic rules."""

import math
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from kbshell.abduction.causal import Circuit, check_logical
from kbshell.abduction.search import Search
from kbshell.base import KnowledgeBase, load
from kbshell.engine.answers import beliefs_in
from kbshell.errors import KbshellError, listing
from kbshell.files import PathLike
from kbshell.language import format_condition
from kbshell.learning.parts.rulebase import weight_of
from kbshell.model import (
    Among,
    Ask,
    Atom,
    Comment,
    Conclusion,
    Domain,
    Goal,
    Not,
    Prior,
    Proposition,
    Rule,
    Statement,
    Theory,
    names_read,
)
from kbshell.progress import Monitor, Warner

WEIGHED = 1000  # explanations of one effect, from which its rules get their weights


class Abduction(NamedTuple):
    explanations: list[list[str]]  # the smallest first, and of one size the likeliest
    complete: bool  # whether there is no other
    unexplained: list[str]  # where there is none: the observations that have none even alone


def abduce(
    kb: KnowledgeBase | PathLike,
    observed: Mapping[str, Any],
    *,
    limit: int = 20,
    max_causes: int | None = None,
    monitor: Monitor | None = None,
) -> Abduction:
    """The sets of inputs that lead to what was observed, and from which none can be left out."""
    model = _CausalModel(kb, observed, monitor or Warner())
    if not model.wanted:
        raise KbshellError(f"Name an effect that was observed: {listing(model.theory.goals)}.")
    found, complete = model.explanations(model.wanted, limit, max_causes)
    alone = model.wanted.items() if complete and not found else ()
    return Abduction(
        [sorted(map(format_condition, causes)) for causes in found],
        complete,
        [
            format_condition(each if value else Not(each))
            for each, value in alone
            if model.excludes({each: value})
        ],
    )


def diagnostic_rules(
    kb: KnowledgeBase | PathLike, given: Mapping[str, Any] | None = None, monitor: Monitor | None = None
) -> KnowledgeBase:
    """A base that asks about a causal one's goals, and any effect in `given`, and concludes causes."""
    model = _CausalModel(kb, given or {}, monitor or Warner())
    vocabulary = model.theory.vocabulary
    names = dict.fromkeys([*model.theory.goals, *(each.name for each in model.wanted)])
    effects = [Proposition(name, value) for name in names for value in vocabulary[name].outcomes]
    rules = [rule for effect in effects if vocabulary[effect.name].rules for rule in model.inverted(effect)]
    if not rules:
        raise KbshellError("No effect in this base says anything about a cause.")
    heading = "Diagnostic rules, from effects back to their causes."
    heading += f" They hold where {listing(model.circumstances, 100)}." * bool(model.circumstances)
    statements: list[Statement] = [Comment(f"# {' '.join(heading.split())}")]
    for name, used in Theory(tuple(rules)).vocabulary.items():
        symbol = vocabulary[name]
        if used.is_input:
            statements.append(Ask(name, Domain(symbol.kind, tuple(symbol.values)), symbol.description))
        else:
            statements.append(Goal(name, symbol.domain))
            statements += (Prior(Proposition(name, value), p) for value, p in symbol.declared_priors.items())
    statements.sort(key=lambda each: [Comment, Ask, Goal, Prior].index(type(each)))
    return KnowledgeBase(Theory((*statements, *rules)))


class _CausalModel:
    """A base with what is known of a case. An input that is answered is a fact, and no cause to assume."""

    def __init__(self, kb: KnowledgeBase | PathLike, observed: Mapping[str, Any], monitor: Monitor) -> None:
        base = kb if isinstance(kb, KnowledgeBase) else load(kb)
        self.theory, self.monitor = base.theory, monitor
        check_logical(self.theory)
        case, vocabulary = base.run(), self.theory.vocabulary
        case.tell_all(observed)
        answers = {name: answer for name, answer in case.answers.items() if answer is not None}
        inputs = {name: answer for name, answer in answers.items() if vocabulary[name].is_input}
        self.circumstances = [f"{name} is {answer}" for name, answer in inputs.items()]
        self.wanted: dict[Proposition, bool] = {}
        settled: dict[Atom, bool] = {}
        for name, answer in answers.items():
            symbol = vocabulary[name]
            for value, belief in zip(
                symbol.outcomes, [] if symbol.kind.numeric else beliefs_in(symbol, answer)
            ):
                if 0 < belief < 1:
                    raise KbshellError(f"Abduction takes certain observations, and `{name}` has a belief.")
                if name in inputs and not math.isnan(belief):
                    settled[Proposition(name, value)] = bool(belief)
                elif belief == 1 or (belief == 0 and not (isinstance(answer, list) and answer)):
                    self.wanted[Proposition(name, value)] = bool(belief)
        self.circuit = Circuit(self.theory, settled | _measured(self.theory, answers))

    def explanations(
        self, wanted: Mapping[Proposition, bool], limit: int, max_causes: int | None = None
    ) -> tuple[list[list[Proposition]], bool]:
        circuit, found = self.circuit, list[list[Proposition]]()
        search = Search(circuit, {circuit.node(each): value for each, value in wanted.items()}, self.monitor)
        for size, sets in enumerate(search.by_size()):
            named = ([circuit.causes[node] for node in each] for each in sorted(map(sorted, sets)))
            found += sorted(named, key=lambda causes: -self.chance(causes))
            if len(found) >= limit or size == max_causes:
                return found[:limit], len(found) <= limit and search.is_exhausted
        return found, search.complete

    def excludes(self, wanted: Mapping[Proposition, bool]) -> bool:
        found, complete = self.explanations(wanted, 1)
        return complete and not found

    def chance(self, causes: list[Proposition]) -> float:
        symbols = (self.theory.vocabulary[each.name] for each in causes)
        return math.prod(sorted(s.priors[s.outcomes.index(each.value)] for s, each in zip(symbols, causes)))

    def inverted(self, effect: Proposition) -> Iterator[Rule]:
        """An effect speaks for a cause by the share of its explanations that hold it, weighed by priors."""
        found = self.explanations({effect: True}, WEIGHED)[0]
        if self.monitor.should_stop():
            raise KbshellError("Stopped before the diagnostic rules were complete, so none were written.")
        for cause in sorted({each for causes in found for each in causes}, key=format_condition):
            share = sum(self.chance(each) for each in found if cause in each) / sum(map(self.chance, found))
            share = min(share, 0.99)
            weight = weight_of(math.log(1 + share / (1 - share) / self.chance([cause])))
            yield Rule(
                effect, (Conclusion(cause, 1 if self.excludes({effect: True, cause: False}) else weight),)
            )
            if self.excludes({effect: False, cause: True}):
                yield Rule(Not(effect), (Conclusion(cause, 1, negated=True),))


def _measured(theory: Theory, answers: Mapping[str, Any]) -> dict[Atom, bool]:
    """The truth of the tests on numbers and dates, which are never assumed. The engine decides them."""
    vocabulary = theory.vocabulary
    tests = [
        atom
        for atom in vocabulary.tested
        if not isinstance(atom, (Proposition, Among)) or vocabulary[atom.name].kind.numeric
    ]
    if not tests:
        return {}
    labels = [f"test {place} of abduction" for place in range(len(tests))]
    probes = (Rule(test, (Conclusion(Proposition(label)),)) for test, label in zip(tests, labels))
    numbers = {
        name: answer
        for name, answer in answers.items()
        if vocabulary[name].kind.numeric or vocabulary[name].is_input
    }
    case = KnowledgeBase(theory.extended(probes)).run(numbers)
    for test, label in zip(tests, labels):
        if case.decision(label) is None:
            raise KbshellError(
                f"`{format_condition(test)}` cannot be assumed. Give a value for {listing(names_read(test))}."
            )
    return {test: bool(case.decision(label)) for test, label in zip(tests, labels)}
