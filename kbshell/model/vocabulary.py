"""The names of a knowledge base: what each holds, as declared or as its use shows."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from datetime import date

from kbshell.model.conditions import (
    TRUE,
    Among,
    Atom,
    Comparison,
    Condition,
    Not,
    Proposition,
    Relation,
    Unknown,
    any_of,
    atoms,
    expressions,
    names_read,
)
from kbshell.model.statements import (
    Answer,
    Ask,
    Assignment,
    Conclusion,
    Consequent,
    Constraint,
    Declaration,
    Define,
    Domain,
    Goal,
    Kind,
    Let,
    Policy,
    Prior,
    Rule,
    Statement,
)
from kbshell.model.terms import Compound, Term, Value, Variable, has_variables, is_aggregate, names_in


@dataclass(slots=True, eq=False)
class Symbol:
    """Everything that a base says about one name."""

    name: str
    kind: Kind = Kind.YES_NO
    values: list[Value] = field(default_factory=list)
    domain: Domain | None = None  # as declared
    ask: Ask | None = None
    goal: Goal | None = None
    description: str | None = None
    let: Let | None = None
    rules: list[tuple[Rule, Consequent]] = field(default_factory=list)  # the enabled ones that conclude it
    declared_priors: dict[Value | None, float] = field(default_factory=dict)

    @property
    def is_input(self) -> bool:
        return not self.rules and self.let is None

    @property
    def is_defined(self) -> bool:
        """Whether its rules are all logical and positive, so that it is false once they fail."""
        return bool(self.rules) and all(
            isinstance(conclusion, Conclusion) and conclusion.weight is None and not conclusion.negated
            for _, conclusion in self.rules
        )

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

    def premise_of(self, rule: Rule) -> Condition:
        """The premise of one of its rules. That of `otherwise` is that all the others fail."""
        if rule.premise is not None:
            return rule.premise
        return Not(any_of(other.premise for other, _ in self.rules if other.premise is not None))

    def names_read(self) -> Iterator[str]:
        """The names that its formula or its rules read."""
        yield from names_in(self.let.expression) if self.let else ()
        for rule, conclusion in self.rules:
            yield from (name for atom in atoms(rule.premise or TRUE) for name in names_read(atom))
            yield from names_in(conclusion.expression) if isinstance(conclusion, Assignment) else ()

    @property
    def policy(self) -> Policy:
        return self.goal.policy if self.goal else Policy()

    @property
    def default(self) -> Answer | None:
        """What stands in for an unknown answer. It may be False or 0, so compare it with None."""
        return self.ask.default if self.ask else None

    @property
    def required(self) -> bool:
        return self.ask is not None and self.ask.required

    @property
    def question(self) -> str:
        return (self.ask and self.ask.question) or f"{self.name}?"


class Vocabulary(dict[str, Symbol]):
    """Symbols by name, in order of first mention."""

    def __init__(self, statements: Iterable[Statement]) -> None:
        self.tested: dict[Atom, None] = {}  # every distinct atom that a premise tests
        self._values: dict[str, dict[Value, None]] = {}
        self._yes_no: set[str] = set()
        self._formulas: dict[tuple[str | None, tuple[Term, ...]], None] = {}
        for statement in statements:
            self._read(statement)
        self._infer_kinds()

    def _mention(self, name: str) -> Symbol:
        return self.get(name) or self.setdefault(name, Symbol(name))

    def _read(self, statement: Statement) -> None:
        match statement:
            case Rule() if not statement.notes.disabled:
                if statement.premise is not None:
                    self._read_tests(atoms(statement.premise))
                for conclusion in statement.conclusions:
                    self._read_conclusion(statement, conclusion)
            case Constraint(condition):
                self._read_tests(atoms(condition))
            case Ask(arguments=None) | Goal() | Define():
                self._declare(statement)
            case Let(name, expression):
                self._read_formula(name, expression)
                self[name].let = statement
            case Prior(Proposition() as target, probability):
                self._read_atom(target)
                self[target.name].declared_priors[target.value] = probability

    def _declare(self, declaration: Declaration) -> None:
        symbol = self._mention(declaration.name)
        symbol.domain = declaration.domain or symbol.domain
        if isinstance(declaration, Ask):
            symbol.ask = declaration
            return
        symbol.description = declaration.description or symbol.description
        if isinstance(declaration, Goal):
            symbol.goal = declaration

    def _read_conclusion(self, rule: Rule, conclusion: Consequent) -> None:
        if isinstance(conclusion, Assignment):
            self._read_formula(conclusion.name, conclusion.expression)
            self[conclusion.name].rules.append((rule, conclusion))
        elif isinstance(conclusion.target, Proposition):
            self._read_atom(conclusion.target)
            self[conclusion.target.name].rules.append((rule, conclusion))

    def _read_tests(self, tests: list[Atom]) -> None:
        for atom in tests:
            if atom not in self.tested:
                self.tested[atom] = None
                self._read_atom(atom)

    def _read_atom(self, atom: Atom) -> None:
        if isinstance(atom, (Proposition, Among, Unknown)):
            self._mention(atom.name)
            if values := tested_values(atom):
                self._values.setdefault(atom.name, {}).update(dict.fromkeys(values))
            elif isinstance(atom, Unknown):
                self._values.setdefault(atom.name, {})
            else:
                self._yes_no.add(atom.name)
        elif (
            isinstance(atom, Comparison) and atom.operator in ("=", "!=") and isinstance(atom.right, Variable)
        ):
            for name in names_in(atom.left):  # `colour = C` says nothing about the kind
                self._values.setdefault(self._mention(name).name, {})
        elif not isinstance(atom, Relation):
            self._read_formula(None, *expressions(atom))

    def _read_formula(self, result: str | None, *terms: Term) -> None:
        terms = tuple(term for term in terms if not isinstance(term, (int, float)))  # these tell no kind
        if (result, terms) not in self._formulas:
            self._formulas[result, terms] = None
            for name in _names(result, terms):
                self._mention(name)

    def _infer_kinds(self) -> None:
        for name, values in self._values.items():
            symbol = self[name]
            if not values and name in self._yes_no:
                continue
            symbol.values = list(values)
            symbol.kind = Kind.ONE_OF if symbol.is_input else Kind.ANY_OF
            if values and all(isinstance(value, date) for value in values):
                symbol.kind = Kind.DATE
        for result, terms in self._formulas:
            for name in _names(result, terms):
                if self[name].kind is not Kind.DATE:
                    self[name].kind = Kind.NUMBER
        for symbol in self.values():
            if symbol.domain:
                symbol.kind, symbol.values = symbol.domain.kind, list(symbol.domain.values)
            elif symbol.kind.numeric:
                symbol.values = []
        while dates := list(self._more_dates()):
            for symbol in dates:
                symbol.kind = Kind.DATE

    def _more_dates(self) -> Iterator[Symbol]:
        """The undeclared numbers that are compared with a date, or given one."""
        for result, terms in self._formulas:
            if any(map(self.is_date, terms)):
                symbols = (self[each] for each in (result, *terms) if isinstance(each, str))
                yield from (each for each in symbols if each.kind is Kind.NUMBER and not each.domain)

    def is_date(self, term: Term) -> bool:
        """Whether an expression gives a date. A date plus days does, and a date less another does not."""
        match term:
            case str():
                symbol = self[term]
                return symbol.kind is Kind.DATE or any(isinstance(each, date) for each in symbol.values)
            case Compound("-", (left, right)):
                return self.is_date(left) and not self.is_date(right) and not has_variables(right)
            case Compound("+" | "min" | "max", arguments) if not is_aggregate(term):
                return any(map(self.is_date, arguments))
        return isinstance(term, date)


def tested_values(atom: Atom) -> tuple[Value, ...]:
    """The values of an attribute that an atom mentions."""
    if isinstance(atom, Proposition):
        return () if atom.value is None else (atom.value,)
    return atom.values if isinstance(atom, Among) else ()


def _names(result: str | None, terms: tuple[Term, ...]) -> Iterator[str]:
    if result is not None:
        yield result
    for term in terms:
        yield from names_in(term)
