"""The inference network of a base, as a graph."""

from collections import Counter, defaultdict

from kbshell.engine.relations import Predicate
from kbshell.engine.relations.uncertainty import concluded, relations_in
from kbshell.errors import KbshellError, counted, did_you_mean, listing
from kbshell.language import format_condition, format_value
from kbshell.language.spelling import Speller
from kbshell.model import (
    TRUE,
    Ask,
    Assignment,
    Consequent,
    Fact,
    Kind,
    Let,
    Proposition,
    TableRelation,
    Theory,
    literals,
    names_in,
    names_read,
)
from kbshell.pages.graphs import Graph
from kbshell.pages.rulebook import Entry, entries
from kbshell.pages.shapes import Arrow, Box
from kbshell.pages.wording import rule_text

MOST_DRAWN_RULES = 40  # with more, names are joined directly, unless the rules are asked for


class InferenceNetwork:
    """Which names and relations each one is concluded from. Prolog's built-ins are left out."""

    def __init__(self, theory: Theory) -> None:
        self.theory = theory
        self.rules: dict[Predicate, list[Entry]] = defaultdict(list)
        for entry in entries(theory):
            self.rules[concluded(entry.conclusion)].append(entry)
        self.facts = Counter(Predicate.of(fact.relation) for fact in theory.all(Fact))
        self._outside = {each.name for each in theory.all(Ask)} | {
            each.name for each in theory.all(TableRelation)
        }
        self.needs = {Predicate(name, 0): _operands(each.let) for name, each in theory.vocabulary.items()}
        for head, own in self.rules.items():
            read = (name for entry in own for name in self._reads(entry))
            self.needs[head] = [*dict.fromkeys([*self.needs.get(head, ()), *read])]
        used = {need for name, needs in self.needs.items() for need in needs if need != name}
        self.ends = [name for name in self.needs if name not in used]
        self.goals = [Predicate(name, 0) for name in theory.goals]
        self.goals += [name for name in self.ends if name.arity]

    def _reads(self, entry: Entry) -> list[Predicate]:
        premise = entry.rule.premise or TRUE
        names = [Predicate(name, 0) for atom, _ in literals(premise) for name in names_read(atom)]
        relations = [
            each
            for each in map(Predicate.of, relations_in(premise))
            if each in self.rules or each in self.facts or each.name in self._outside
        ]
        return [*dict.fromkeys([*names, *relations, *_operands(entry.conclusion)])]

    def around(self, goal: str | None, depth: int | None) -> dict[Predicate, bool]:
        """The names to draw, nearest to the goals first, each with whether its reasons are drawn too."""
        level = self._named(goal) if goal else [*self.goals, *(self.needs if depth is None else self.ends)]
        found: dict[Predicate, bool] = {}
        while level := [name for name in dict.fromkeys(level) if name not in found]:
            found |= dict.fromkeys(level, depth != 0)
            level = [need for name in level if found[name] for need in self.needs.get(name, ())]
            depth = None if depth is None else depth - 1
        return found

    def _named(self, goal: str) -> list[Predicate]:
        if found := [name for name in self.needs if goal in (name.name, str(name))]:
            return found
        hint = did_you_mean(goal, (name.name for name in self.needs))
        raise KbshellError(f"The knowledge base has no name `{goal}`. {hint}".strip())

    def graph(self, names: dict[Predicate, bool], rules: bool | None = None) -> Graph:
        opened = [name for name in names if names[name]]
        if rules is None:
            rules = sum(len(self.rules.get(name, ())) for name in opened) <= MOST_DRAWN_RULES
        drawn = Graph("The inference network")
        split = self._split(opened) if rules else []
        values = dict.fromkeys(_value_of(entry) for name in split for entry in self.rules[name])
        outcomes = {each: drawn.add(Box("goal", format_condition(each))) for each in values if each}
        whole = (name for name in names if name not in split)
        boxes = {name: drawn.add(self._node(name, rules and names[name])) for name in whole}
        for name in opened:
            own = self.rules.get(name) if rules else None
            for entry in own or ():
                value = _value_of(entry) if name in split else None
                box = drawn.add(_rule_node(entry, points_at_value=bool(value)))
                drawn.edges += [Arrow(boxes[read], box) for read in self._reads(entry)]
                drawn.edges.append(Arrow(box, outcomes[value] if value else boxes[name], entry.sense))
            if not own:
                needs = (need for need in self.needs.get(name, ()) if need in boxes)
                drawn.edges += [Arrow(boxes[need], boxes[name]) for need in needs]
        return drawn

    def _split(self, opened: list[Predicate]) -> list[Predicate]:
        """The goals that no drawn rule reads. A box for each value gathers their rules by what they say."""
        read = {need for name in opened for need in self.needs.get(name, ())}
        ends = (name for name in opened if name in self.goals and name in self.rules and name not in read)
        return [name for name in ends if all(map(_value_of, self.rules[name]))]

    def relations(self) -> list[tuple[Predicate, int, int]]:
        """Each relation, with how many rules conclude it and how many facts it has."""
        names = dict.fromkeys(
            [*self.facts, *self.needs, *(need for each in self.needs.values() for need in each)]
        )
        return [(name, len(self.rules.get(name, ())), self.facts[name]) for name in names if name.arity]

    def _node(self, name: Predicate, with_rules: bool) -> Box:
        own = self.rules.get(name, ())
        details = [counted(len(own), "rule")] if own and not with_rules else []
        details += [counted(self.facts[name], "fact")] if name in self.facts else []
        symbol = None if name.arity else self.theory.vocabulary[name.name]
        is_input = symbol.is_input if symbol else not own
        kind = "input" if is_input else "goal" if name in self.goals else "name"
        if symbol is None:
            return Box(kind, str(name), ", ".join(details))
        if symbol.let:
            details.append(f"= {Speller().term(symbol.let.expression)}")
        elif not details and symbol.kind is not Kind.YES_NO and (symbol.domain or not symbol.values):
            details.append(listing(symbol.values, 4) or symbol.kind.value)
        tip = symbol.description or (symbol.ask and symbol.ask.question)
        return Box(kind, symbol.name, ", ".join(details), tip or "")


def _operands(step: Let | Consequent | None) -> list[Predicate]:
    names = names_in(step.expression) if isinstance(step, (Let, Assignment)) else []
    return [Predicate(name, 0) for name in dict.fromkeys(names)]


def _value_of(entry: Entry) -> Proposition | None:
    target = None if isinstance(entry.conclusion, Assignment) else entry.conclusion.target
    return target if isinstance(target, Proposition) and target.value is not None else None


def _rule_node(entry: Entry, points_at_value: bool) -> Box:
    premise, conclusion = entry.rule.premise, entry.conclusion
    label = "otherwise" if premise is None else "always" if premise == TRUE else format_condition(premise)
    if isinstance(conclusion, Assignment):
        detail = f"= {Speller().term(conclusion.expression)}"
    else:
        target = conclusion.target
        outcome = (
            format_condition(target) if not isinstance(target, Proposition)
            else "" if target.value is None or points_at_value
            else format_value(target.value)
        )  # fmt: skip
        effect = "" if entry.effect == "proves" else entry.effect
        detail = f"{outcome and '→'} {outcome} {effect}".strip() + (
            entry.otherwise and f", else {entry.otherwise}"
        )
    return Box("rule", label, detail, rule_text(entry.rule, conclusion))
