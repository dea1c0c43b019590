"""What a base says about one name."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import chain
from operator import attrgetter, is_
from typing import NamedTuple

from kbshell.model.conditions import TRUE, any_of
from kbshell.model.nodes import Condition, Not, Value, as_number
from kbshell.model.plausibility import Plausible, learned_limits
from kbshell.model.statements import (
    TODAY,
    Answer,
    Ask,
    Assignment,
    Consequent,
    Domain,
    Goal,
    Kind,
    Let,
    Policy,
    Profile,
    Rule,
    Subtype,
)
from kbshell.model.terms import names_in, names_tested

_statements = attrgetter("ask", "goal", "let", "profile")
_declared = attrgetter(
    *("kind", "values", "domain", "subtype", "description", "declared_priors", "labels", "auxiliary"),
    *("ask", "goal", "let", "profile"),
)


class Link(NamedTuple):
    """One conclusion of one rule."""

    rule: Rule
    conclusion: Consequent

    @property
    def name(self) -> str:
        """The name that it concludes."""
        return self.conclusion.name

    @property
    def logical(self) -> bool:
        return self.conclusion.weight is None


@dataclass(slots=True, eq=False)
class Symbol:
    """Everything that a base says about one name."""

    name: str
    kind: Kind = Kind.YES_NO
    values: list[Value] = field(default_factory=list)
    domain: Domain | None = None  # as declared. An input of text has none, since it takes any value
    subtype: Subtype | None = None
    ask: Ask | None = None
    goal: Goal | None = None
    description: str | None = None
    let: Let | None = None
    rules: list[Link] = field(default_factory=list)  # the enabled ones that conclude it
    declared_priors: dict[Value | None, float] = field(default_factory=dict)
    labels: dict[Value | None, str] = field(default_factory=dict)  # of its values, and under None its own
    auxiliary: bool = False  # whether it stands for a part of a statement, and was written by nobody
    _value_set: frozenset[Value] | None = field(default=None, init=False, repr=False)
    profile: Profile | None = None
    _known_ways: tuple[int, frozenset[object]] = field(default=(0, frozenset()), init=False, repr=False)

    @property
    def is_input(self) -> bool:
        return not self.rules and self.let is None

    @property
    def is_today(self) -> bool:
        """Whether it is the built-in input that defaults to the current date."""
        return self.name == TODAY and self.kind is Kind.DATE and self.is_input and self.ask is None

    @property
    def operator(self) -> str:
        """How the amounts of its rules combine: `=`, `+=`, `min` or `max`."""
        return next((each for each in ("+=", "min", "max") if each in self.ways), "=")

    @property
    def is_defined(self) -> bool:
        """Whether its rules are all logical and positive, so that it is false once they fail."""
        return self.ways == {True}

    @property
    def ways(self) -> frozenset[object]:
        """Its rules' operators and, for a proposition, whether each defines it. Rules are only ever added."""
        if self._known_ways[0] != len(self.rules):
            ways = {
                each.operator if isinstance(each, Assignment) else each.weight is None and not each.negated
                for _, each in self.rules
            }
            self._known_ways = len(self.rules), frozenset(ways)
        return self._known_ways[1]

    @property
    def outcomes(self) -> list[Value | None]:
        """The value of each of its propositions: None alone for a yes/no name."""
        return [None] if self.kind is Kind.YES_NO else [*self.values]

    @property
    def priors(self) -> list[float]:
        """The prior of each outcome. The values of a `one of` share what declared priors leave."""
        outcomes, declared = self.outcomes, self.declared_priors
        if self.is_defined:
            return [0.5] * len(outcomes)
        default = 0.5
        if self.kind is Kind.ONE_OF:
            # An undeclared input may also have a value that no rule mentions.
            sharing = len(outcomes) - len(declared) + (self.domain is None)
            default = (1 - sum(declared.values())) / max(sharing, 1 if declared else 2)
        return [declared.get(outcome, default) for outcome in outcomes]

    def is_like(self, other: "Symbol") -> bool:
        """Whether they differ in nothing but their rules, which conclude them in the same ways."""
        return _declared(self) == _declared(other) and self.ways == other.ways

    def is_same(self, other: "Symbol") -> bool:
        """Whether they come from the very same statements."""
        if len(self.rules) != len(other.rules) or _declared(self) != _declared(other):
            return False
        return all(map(is_, chain(_statements(self), *self.rules), chain(_statements(other), *other.rules)))

    def has_value(self, value: object) -> bool:
        """It takes no longer for a name with 100,000 values."""
        if self._value_set is None:
            self._value_set = frozenset(self.values)
        return value in self._value_set

    def premise_of(self, rule: Rule) -> Condition:
        """The premise of one of its rules, with its dates. That of `otherwise` is that all others fail."""
        if rule.premise is not None:
            return rule.notes.dated(rule.premise)
        return rule.notes.dated(Not(any_of(filter(None, (other.condition for other, _ in self.rules)))))

    def names_read(self) -> Iterator[str]:
        """The names that its formula or its rules read."""
        yield from names_in(self.let.expression) if self.let else ()
        for rule, conclusion in self.rules:
            yield from names_tested(rule.notes.dated(rule.premise or TRUE))
            yield from names_in(conclusion.expression) if isinstance(conclusion, Assignment) else ()

    @property
    def policy(self) -> Policy:
        return self.goal.policy if self.goal else Policy()

    @property
    def better(self) -> Value | None:
        return self.goal.better if self.goal else None

    @property
    def default(self) -> Answer | None:
        """What stands in for an unknown answer. It may be False or 0, so compare it with None."""
        return self.ask.default if self.ask else None

    @property
    def required(self) -> bool:
        return self.ask is not None and self.ask.required

    @property
    def plausible(self) -> Plausible | None:
        """Its declared bounds, or else limits far outside all the numbers that it was learned from."""
        if self.domain and self.domain.bounds:
            low, high = (as_number(end) for end in self.domain.bounds if not isinstance(end, str))
            return Plausible(low, high)
        return learned_limits(self.profile) if self.profile and self.kind is Kind.NUMBER else None

    def label(self, value: Value | None = None) -> str:
        """How people read the name, or one of its values."""
        if value is None:
            return self.labels.get(None) or self.description or self.name
        return self.labels.get(value) or str(value)

    @property
    def question(self) -> str:
        return (self.ask and self.ask.question) or f"{self.name}?"
