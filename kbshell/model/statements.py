"""Statements: the rules, facts and declarations that a knowledge base is made of."""

import math
import os
import re
from dataclasses import dataclass, field, replace
from datetime import date
from enum import Enum
from itertools import count
from typing import Any, ClassVar, NamedTuple, Self, TypeAlias

from kbshell.errors import Diagnostic, Location
from kbshell.model.conditions import TRUE, all_of, conjuncts
from kbshell.model.nodes import Attribute, Comparison, Condition, Proposition, Relation, Term, Value
from kbshell.model.source import Source

CALCULI = ("prospector", "mycin", "logical", "neural", "nest")
TODAY = "today"
IDS = count(int.from_bytes(os.urandom(7)))  # from a random start, to differ from those of other processes

# An answer as a base spells it: a truth, a value, or the values of an `any of`.
Answer: TypeAlias = bool | Value | tuple[Value, ...]


class Kind(Enum):
    """What a name holds."""

    YES_NO = "yes/no"
    ONE_OF = "one of"
    ANY_OF = "any of"
    NUMBER = "number"
    DATE = "date"
    LIST = "list"  # the names of entities, each of which becomes a fact

    def __init__(self, value: str) -> None:
        self.numeric = value in ("number", "date")
        self.valued = value not in ("yes/no", "list")  # the others only hold or fail, as relations do


class Subtype(Enum):
    """What narrows a kind. Money and integers are numbers, and text is a `one of` that takes any value."""

    MONEY = "money"
    INTEGER = "integer"
    TEXT = "text"


class Domain(NamedTuple):
    """A declared type: its kind, with the values of an attribute or the bounds of a number or date."""

    kind: Kind = Kind.YES_NO
    values: tuple[Value, ...] = ()
    bounds: tuple[Value, Value] | None = None
    subtype: Subtype | None = None


class Factors(NamedTuple):
    """PROSPECTOR's pair: what a true and a false premise multiply the conclusion's odds by."""

    ls: float
    ln: float = 1.0


@dataclass(frozen=True, slots=True)
class Conclusion:
    """What a rule speaks for, or against if `negated`. With no weight the rule is logical."""

    target: Proposition | Relation
    weight: float | Factors | None = None
    negated: bool = False

    @property
    def name(self) -> str:
        return self.target.name

    @property
    def value(self) -> Value | None:
        """The `v` of `a = v`."""
        return self.target.value if isinstance(self.target, Proposition) else None

    @property
    def subject(self) -> tuple[str, tuple[Term, ...]]:
        """The name that it speaks of, with its arguments. For `band(C) = high`, that is `band(C)`."""
        match self.target:
            case Relation("=", (Attribute(name, arguments), _)) | Relation(name, arguments):
                return name, arguments
        return self.name, ()

    @property
    def factors(self) -> Factors:
        """The effect on the odds of the target itself, whichever way the weight is written."""
        if isinstance(self.weight, Factors):
            ls, ln = self.weight
        else:
            weight = 1.0 if self.weight is None else self.weight
            ls, ln = _ratio(weight, 1 - weight), 1.0
        return Factors(_ratio(1, ls), _ratio(1, ln)) if self.negated else Factors(ls, ln)


def _ratio(numerator: float, denominator: float) -> float:
    return numerator / denominator if denominator else math.inf


@dataclass(frozen=True, slots=True)
class Assignment:
    """A numeric conclusion, `then price = base * 1.1`.

    Under `+=` the amounts of the rules that fire add up. Under `min` or `max`, the least or greatest counts.
    """

    name: str
    expression: Term
    operator: str = "="
    arguments: tuple[Term, ...] = ()
    weight: ClassVar[None] = None  # it is always logical

    @property
    def subject(self) -> tuple[str, tuple[Term, ...]]:
        return self.name, self.arguments


Consequent: TypeAlias = Conclusion | Assignment


class Notes(NamedTuple):
    """A rule's annotations, written `[priority 2, fixed, support 120]`."""

    priority: float = 0
    fixed: bool = False
    disabled: bool = False
    support: float | None = None
    validity: float | None = None
    source: str | None = None
    threshold: float | None = None  # a premise above it counts as certain, and one below it not at all
    context: bool = False  # whether the first condition of its `and` scales the rest
    doubt: float = 0  # how much weaker all evidence for its goal is while its premise is undetermined
    share: float | None = None  # the part of its amount that it adds while its premise is undetermined
    since: date | None = None  # written `from`: the first day on which it applies
    until: date | None = None  # the last
    stop: bool = False  # whether it ends the questions when it fires
    branch: bool = False  # whether it is a case of a conditional expression, of which exactly one holds

    @property
    def binding(self) -> "Notes":
        """Those that change what a rule does."""
        return self._replace(fixed=False, disabled=False, support=None, validity=None, source=None)

    def dated(self, premise: Condition) -> Condition:
        """A premise that also asks for `today` to lie within these notes' dates."""
        if not (self.since or self.until):
            return premise
        ends = [Comparison(TODAY, sign, day) for sign, day in ((">=", self.since), ("<=", self.until)) if day]
        return all_of((*conjuncts(premise), *ends))


class Policy(NamedTuple):
    """How a goal's beliefs become a decision. A yes/no goal's values are spelt `true` and `false`."""

    cutoff: float | None = None
    value: Value | None = None  # which value of a `one of` the cut-off is for
    refer: tuple[float, float] | None = None  # beliefs within this band are left to a person
    costs: tuple[tuple[Value, float], ...] = ()  # what it costs to miss each value; 1 if not listed


@dataclass(frozen=True, slots=True)
class Statement:
    """Anything that stands by itself in a file.

    Its `id` tells it from every other, however alike they read, and lasts through edits. A copy made by
    `replace` is another statement, though it keeps the place and the comments.
    """

    source: Source | None = field(default=None, compare=False, repr=False, kw_only=True)
    id: int = field(default_factory=IDS.__next__, compare=False, repr=False, init=False)

    def edited(self, **changes: Any) -> Self:
        """The same statement, with some of its fields changed."""
        changed = replace(self, **changes)
        object.__setattr__(changed, "id", self.id)
        return changed

    def locate(self, *words: object) -> Location | None:
        """Where the statement, or a word of it, was written."""
        return self.source.locate(*words) if self.source else None

    def diagnose(self, code: str, message: str, *words: object, hint: str = "") -> Diagnostic:
        """A diagnostic that points at a word of this statement."""
        return Diagnostic(code, message, self.locate(*words), hint)


@dataclass(frozen=True, slots=True)
class Rule(Statement):
    """`if premise then conclusions`. The premise of a fact or of `always` is TRUE, of `otherwise` None."""

    premise: Condition | None
    conclusions: tuple[Consequent, ...]
    label: str | None = None
    notes: Notes = Notes()  # noqa: RUF009 (immutable)
    prolog: bool = field(default=False, compare=False)  # spelt with `:-`
    advice: tuple[str, ...] = ()  # the texts that it says. A rule with advice may have no conclusions

    @property
    def condition(self) -> Condition | None:
        """Its premise, with its dates."""
        return self.premise and self.notes.dated(self.premise)

    @property
    def conditional(self) -> bool:
        """Whether this is an `if` statement, which is what counts as a rule in a base's size."""
        return self.premise is not None and self.premise != TRUE

    def split(self, premise: Condition) -> tuple[Condition | None, Condition]:
        """Its context, if it has one, and the rest of its premise."""
        if not self.notes.context or len(parts := conjuncts(premise)) < 2:
            return None, premise
        return parts[0], all_of(parts[1:])


@dataclass(frozen=True, slots=True)
class Fact(Statement):
    """A ground tuple of a relation."""

    relation: Relation


@dataclass(frozen=True, slots=True)
class Ask(Statement):
    """An input and its question. With `arguments` it is asked about each entity."""

    name: str
    domain: Domain = Domain()  # noqa: RUF009 (immutable)
    question: str | None = None
    arguments: tuple[Term, ...] | None = None
    default: Answer | None = None  # stands in when the answer is unknown
    required: bool = False  # whether nothing is decided without an answer
    open: bool = False  # whether a value that is not listed counts as unknown
    section: str | None = None
    help: str | None = None
    when: Condition | None = None  # it is asked only where this holds
    reason: str | None = None  # how it is named among the reasons for a worse outcome


@dataclass(frozen=True, slots=True)
class Goal(Statement):
    """A name that a consultation sets out to decide. With no domain, its use tells its kind."""

    name: str
    domain: Domain | None = None
    description: str | None = None
    policy: Policy = Policy()  # noqa: RUF009 (immutable)
    arguments: tuple[Term, ...] = ()
    better: Value | None = None  # the outcome that reasons are measured from; `high` or `low` for a number


@dataclass(frozen=True, slots=True)
class Define(Statement):
    """The type of an intermediate name, which is neither asked nor a goal."""

    name: str
    domain: Domain = Domain()  # noqa: RUF009 (immutable)
    description: str | None = None
    arguments: tuple[Term, ...] = ()


@dataclass(frozen=True, slots=True)
class Auxiliary(Define):
    """A name that no author wrote: it stands for a part of another statement, and is never a goal."""

    domain: Domain | None = None  # type: ignore[assignment]  # its rules tell its kind


@dataclass(frozen=True, slots=True)
class Let(Statement):
    name: str
    expression: Term
    arguments: tuple[Term, ...] = ()


@dataclass(frozen=True, slots=True)
class Title(Statement):
    title: str


@dataclass(frozen=True, slots=True)
class Currency(Statement):
    """The ISO 4217 code of the base's money."""

    code: str


@dataclass(frozen=True, slots=True)
class Section(Statement):
    """A group of questions. Sections are asked in the order in which they are declared."""

    name: str
    title: str | None = None
    together: bool = False  # whether a browser shows its questions on one page


@dataclass(frozen=True, slots=True)
class Label(Statement):
    """How people read a name, or one of its values. A yes/no name's values are `true` and `false`."""

    name: str
    wording: str
    value: Value | None = None


@dataclass(frozen=True, slots=True)
class Provenance(Statement):
    """The data that a base was learned or revised from, and how."""

    data: str
    sha256: str | None = None
    rows: int | None = None
    by: str | None = None  # the operation
    options: str | None = None
    seed: int | None = None
    kbshell: str | None = None  # its version

    @property
    def given(self) -> dict[str, str]:
        """The `options` by name, each as it is written."""
        return dict(re.findall(r"(?:^|, )(\w+)=(\{.*?\}|.+?)(?=, \w+=|$)", self.options or ""))


@dataclass(frozen=True, slots=True)
class Profile(Statement):
    """How a name's cells lay in the data: `counts` are of its `values` or of the bins between its `cuts`.

    A goal's profile is of its score, and holds only while the rules have the checksum `rules`.
    """

    name: str
    range: tuple[Value, Value] | None = None
    codes: tuple[float, ...] = ()  # special numbers such as 9999, which lie outside the range
    values: tuple[Value, ...] = ()
    cuts: tuple[Value, ...] = ()
    counts: tuple[int, ...] = ()
    other: int = 0  # cells with rarer values than those listed
    missing: int = 0
    typical: tuple[Value, ...] = ()  # in the rows of each of the goal's classes, or in all rows
    classes: tuple[Value, ...] = ()  # a goal's, in the order of `typical`, the commonest first
    rules: str | None = None
    effective: int | None = None  # if rows are counted by weight, how many of equal weight they are worth


@dataclass(frozen=True, slots=True)
class Exclude(Statement):
    """Columns that no rule may read, whether it is learned or written."""

    names: tuple[str, ...]
    reason: str | None = None


@dataclass(frozen=True, slots=True)
class Monotone(Statement):
    """More of an input never speaks against the target or, if not `increasing`, never for it."""

    name: str
    increasing: bool
    target: Proposition


@dataclass(frozen=True, slots=True)
class Prior(Statement):
    target: Proposition | Relation
    probability: float


@dataclass(frozen=True, slots=True)
class Constraint(Statement):
    """`never condition`: an integrity constraint."""

    condition: Condition
    message: str | None = None


class Expectation(NamedTuple):
    """A claim that must be decided true or, with `bounds`, be believed within them."""

    claim: Condition
    bounds: tuple[float, float] | None = None


@dataclass(frozen=True, slots=True)
class Test(Statement):
    """A case and what it must lead to. The weight of a given is the belief in that answer."""

    __test__ = False  # not one of pytest's

    title: str
    given: tuple[Consequent, ...]
    expected: tuple[Expectation, ...]


@dataclass(frozen=True, slots=True)
class Column(Statement):
    """The header that a name has in data files, and pairs of (value in the base, value in the file)."""

    name: str
    header: str
    values: tuple[tuple[Value, Value], ...] = ()


@dataclass(frozen=True, slots=True)
class Similarity(Statement):
    """How case-based reasoning compares an attribute, and how much the attribute counts."""

    name: str
    measure: Term | None = None
    weight: float | None = None


@dataclass(frozen=True, slots=True)
class TableRelation(Statement):
    """A relation whose tuples are the rows of a file: all its columns, or those named."""

    name: str
    path: str
    columns: tuple[str, ...] = ()
    sheet: str | None = None


@dataclass(frozen=True, slots=True)
class Include(Statement):
    """Another file. In a theory, its statements follow this one."""

    path: str


@dataclass(frozen=True, slots=True)
class UseCalculus(Statement):
    name: str


@dataclass(frozen=True, slots=True)
class Directive(Statement):
    """Prolog's `:- goal.` It is data for whoever understands it, and is never run."""

    term: Term


@dataclass(frozen=True, slots=True)
class Comment(Statement):
    """A comment on lines of its own, with its `#` or `%`."""

    text: str


Declaration: TypeAlias = Ask | Goal | Define
