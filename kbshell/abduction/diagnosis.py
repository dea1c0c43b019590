"""`abduce`: from effects back to their causes, for one case or as diagnostic rules."""

import math
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from kbshell.abduction.causal import CausalCircuit, check_logical, outcomes_of
from kbshell.abduction.search import HittingSetSearch
from kbshell.base import KnowledgeBase, load
from kbshell.engine import TIE, Network
from kbshell.engine.answers import beliefs_in
from kbshell.errors import KbshellError, listing
from kbshell.files import PathLike
from kbshell.language import format_condition, format_name
from kbshell.learning.parts.rulebase import weight_of
from kbshell.model import (
    Among,
    Ask,
    Atom,
    Comment,
    Conclusion,
    Condition,
    Domain,
    Goal,
    Not,
    Prior,
    Proposition,
    Rule,
    Statement,
    Symbol,
    Theory,
    atoms,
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
    """The sets of inputs that lead to what was observed, and from which none can be left out.

    >>> abduce("engine.kb", {"overheats": True, "puddle": False}).explanations[0]
    ['slipping_belt']
    """
    model = _CausalModel(kb, observed, monitor or Warner())
    if not model.wanted:
        raise KbshellError(f"Name an effect that was observed: {listing(model.theory.goals)}.")
    found, complete = model.explanations(model.wanted, limit, max_causes)
    alone = model.wanted.items() if complete and not found else ()
    return Abduction(
        [sorted(map(model.spelt, causes)) for causes in found],
        complete,
        [model.spelt(each if value else Not(each)) for each, value in alone if model.excludes({each: value})],
    )


def diagnostic_rules(
    kb: KnowledgeBase | PathLike, given: Mapping[str, Any] | None = None, monitor: Monitor | None = None
) -> KnowledgeBase:
    """A base that asks about a causal one's goals, and any effect in `given`, and concludes causes.

    >>> diagnostic_rules("engine.kb").run({"puddle": True}).belief("split_hose") > 0.1
    True
    """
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
        case = base.run()
        case.tell_all(observed)
        self.theory, self.monitor = case.network.theory, monitor  # with the entities that were listed
        self._written = base.theory.vocabulary
        check_logical(self.theory)
        vocabulary = self.theory.vocabulary
        answers = {
            name: each for name, each in case.answers.items() if each is not None and name in vocabulary
        }
        inputs = {name: answer for name, answer in answers.items() if vocabulary[name].is_input}
        self.circumstances = [f"{name} is {answer}" for name, answer in inputs.items()]
        self.wanted: dict[Proposition, bool] = {}
        settled: dict[Atom, bool] = {}
        for name, answer in answers.items():
            symbol = vocabulary[name]
            is_tested = any(name in names_read(atom) for atom in vocabulary.tested)
            if symbol.kind.numeric and symbol.rules and (outcomes_of(symbol) or not is_tested):
                self.wanted[_observed_number(symbol, answer)] = True
            for value, belief in zip(
                symbol.outcomes, [] if symbol.kind.numeric else beliefs_in(symbol, answer)
            ):
                if 0 < belief < 1:
                    raise KbshellError(f"Abduction takes certain observations, and `{name}` has a belief.")
                if name in inputs and not math.isnan(belief):
                    settled[Proposition(name, value)] = bool(belief)
                elif belief == 1 or (belief == 0 and not (isinstance(answer, list) and answer)):
                    self.wanted[Proposition(name, value)] = bool(belief)
        self.circuit = CausalCircuit(self.theory, settled | _measured(case.network, answers))

    def explanations(
        self, wanted: Mapping[Proposition, bool], limit: int, max_causes: int | None = None
    ) -> tuple[list[list[Proposition]], bool]:
        circuit, found = self.circuit, list[list[Proposition]]()
        search = HittingSetSearch(
            circuit, {circuit.node(each): value for each, value in wanted.items()}, self.monitor
        )
        for size, sets in enumerate(search.by_size()):
            named = ([circuit.causes[node] for node in each] for each in sorted(map(sorted, sets)))
            found += sorted(named, key=lambda causes: -self.chance(causes))
            if len(found) >= limit or size == max_causes:
                return found[:limit], len(found) <= limit and search.is_exhausted
        return found, search.complete

    def spelt(self, claim: Condition) -> str:
        """An entity's attribute, such as `worn(p1)`, is one name here, but needs no quotes."""
        text = format_condition(claim)
        for name in set(names_read(atoms(claim)[0])) - self._written.keys():
            text = text.replace(format_name(name), name)
        return text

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


def _observed_number(symbol: Symbol, answer: Any) -> Proposition:
    if answer not in (outcomes := outcomes_of(symbol)):
        reason = f"its rules give {listing(outcomes)}" if outcomes else "it comes from a formula"
        raise KbshellError(f"No causes can be found for {symbol.name} = {answer}: {reason}.")
    return Proposition(symbol.name, answer)


def _measured(network: Network, answers: Mapping[str, Any]) -> dict[Atom, bool]:
    """The truth of the tests on numbers and dates, which are never assumed. The engine decides them."""
    vocabulary = network.theory.vocabulary
    tests = [
        atom
        for atom in vocabulary.tested
        if not isinstance(atom, (Proposition, Among)) or vocabulary[atom.name].kind.numeric
    ]
    if not tests:
        return {}
    given = {
        name: each
        for name, each in answers.items()
        if vocabulary[name].kind.numeric or vocabulary[name].is_input
    }
    signals = network.evaluate(network.case(given)).signals(tests)[:, 0].tolist()
    for test, signal in zip(tests, signals):
        if abs(signal) <= TIE:
            names = listing(names_read(test))
            raise KbshellError(f"`{format_condition(test)}` cannot be assumed. Give a value for {names}.")
    return {test: signal > 0 for test, signal in zip(tests, signals)}
