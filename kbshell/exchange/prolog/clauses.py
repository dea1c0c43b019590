"""Picks out the logical part of a base, and says it with relations alone.

A yes/no name is a predicate without arguments. Any other has its value as its argument: `account(high)`.

Prolog takes what it cannot prove for false, whereas here a missing value decides nothing. So wherever the
failure of a test would prove something else, the value is read through `kb_known`, which raises an error.
"""

from itertools import count

from kbshell.engine.relations.definitions import Definition
from kbshell.engine.relations.equations import with_equations
from kbshell.engine.relations.literals import Head, Predicate, ranged_over
from kbshell.engine.relations.program import Program
from kbshell.engine.relations.translation import HIDDEN, aggregates_in, terms_of
from kbshell.engine.relations.uncertainty import is_plain, reads, reads_of
from kbshell.model import (
    FALSE,
    Among,
    And,
    Assignment,
    AtLeast,
    Atom,
    Comparison,
    Compound,
    Conclusion,
    Condition,
    Fuzzy,
    Kind,
    ListTerm,
    Not,
    Or,
    Proposition,
    Relation,
    Rule,
    Symbol,
    Term,
    Unknown,
    Variable,
    Where,
    all_of,
    any_of,
    atoms,
    literals,
)
from kbshell.model.conditions import expressions, map_terms
from kbshell.model.dependencies import reachable
from kbshell.model.terms import CALENDAR, SHIFTS, is_aggregate, map_parts, numbers_in, subterms

KNOWN = "kb_known"


class Clauses:
    """`rules` are Horn clauses, and `left_out` names what rests on something that Prolog cannot say."""

    def __init__(self, program: Program) -> None:
        self.program, self.vocabulary = program, program.theory.vocabulary
        self._numbers = count(1)
        unsaid = self._unsaid()
        symbols = (self.vocabulary.called(each.name) for each in unsaid)
        hidden = {each.name for own in symbols for each in own if each.auxiliary}
        self.left_out = sorted({each.name for each in unsaid} - hidden)
        plain = self.vocabulary.values()
        self.inputs = [self.predicate(each) for each in plain if each.is_input and each.kind is not Kind.LIST]
        self.names = [each for each in plain if not each.is_input and Predicate(each.name, 0) not in unsaid]
        self._required = [each for each in plain if each.required and each.is_input and each.kind.valued]
        self._negated = self._read_negatively()
        self.rules: list[Rule] = []
        for predicate, definitions in program.definitions.items():
            for each in definitions if predicate.arity and predicate not in unsaid else ():
                self._add(each.head, each.premise, predicate)
        for symbol in self.names:
            self._define(symbol, program.definitions[Predicate(symbol.name, 0)])

    def predicate(self, symbol: Symbol) -> Predicate:
        return Predicate(symbol.name, int(symbol.kind is not Kind.YES_NO))

    def _unsaid(self) -> set[Predicate]:
        """What Prolog cannot say, and all that rests on it."""
        uncertainty, definitions = self.program.uncertainty, self.program.definitions
        found = [predicate for predicate, own in definitions.items() if not all(map(_is_horn, own))]
        found += [each for each in uncertainty.weighted if each.arity and each not in uncertainty.askable]
        attributes = self.vocabulary.attributes.items()
        found += [Predicate(*key) for key, each in attributes if each.kind is not Kind.YES_NO]
        return uncertainty.resting_on(found)

    def _read_negatively(self) -> set[Predicate]:
        """The predicates whose failure may prove something: those under `not`, in totals, or in rivalry."""
        found: set[Predicate] = set()
        for predicate, own in self.program.definitions.items():
            found.update([predicate] * (_compete(own) or any(_operator(each) != "=" for each in own)))
            for each in own:
                found.update(
                    read
                    for atom, positive in literals(each.premise)
                    if not positive or isinstance(atom, Unknown)
                    for read in reads(atom)
                )
                terms = *terms_of(each.premise), each.result or 0
                totals = (total for term in terms for total in aggregates_in(term))
                found.update(read for total in totals for read in reads(Comparison(total, "=", 0)))
                found.update([predicate] * each.is_otherwise)
        definitions = self.program.definitions
        return reachable(
            found, lambda at: (read for each in definitions.get(at, ()) for read in reads_of(each))
        )

    def _define(self, symbol: Symbol, definitions: list[Definition]) -> None:
        name, value, own = symbol.name, Variable("Value"), Predicate(symbol.name, 0)
        # Where rules compete for one value, or add to it, each proposes its own.
        proposed, competing = f"{name} proposed", _compete(definitions) and symbol.kind is not Kind.ANY_OF
        for number, each in enumerate(definitions):
            premise = each.premise
            tag: tuple[Term, ...] = ()
            if each.is_otherwise:
                premise = Not(any_of(other.premise for other in definitions if not other.is_otherwise))
            if symbol.operator != "=":
                tag = (ListTerm((number, *map(Variable, self.program.counted(each)))),)
            elif competing and isinstance(each.statement, Rule):
                tag = (each.statement.notes.priority,)
            if each.result is not None:
                premise = And((premise, Comparison(value, "=", each.result)))
                self._add(Relation(proposed if tag else name, (value, *tag)), premise, own)
            elif isinstance(each.head, Proposition) and is_plain(each.conclusion):
                given = each.head.value
                head = each.head if given is None else Relation(proposed if tag else name, (given, *tag))
                self._add(head, premise, own)
        priority, other, its = map(Variable, ("Priority", "Other", "Its"))
        if symbol.operator != "=":
            total = Compound(symbol.operator.replace("+=", "sum"), (other, Compound(proposed, (other, its))))
            self._add(Relation(name, (value,)), Comparison(value, "=", total), own)
        elif competing:
            rival = (
                Relation(proposed, (other, its)),
                Relation("\\==", (other, value)),
                Comparison(its, ">=", priority),
            )
            self._add(
                Relation(name, (value,)), And((Relation(proposed, (value, priority)), Not(And(rival)))), own
            )

    def _add(self, head: Head, premise: Condition, predicate: Predicate) -> None:
        body = self._relational(premise, predicate in self._negated)
        if self._required and predicate in self.program.uncertainty.predicates:
            body = And((*(Relation(KNOWN, (each.name,)) for each in self._required), body))
        self.rules.append(Rule(body, (Conclusion(head),)))

    def _relational(self, condition: Condition, checked: bool) -> Condition:
        match condition:
            case Not(Unknown() as test):
                return Not(self._atom(test, checked))
            case Not(operand):
                return Not(self._relational(operand, True))
            case And(parts) | Or(parts):
                return type(condition)(tuple(self._relational(each, checked) for each in parts))
            case AtLeast(least, parts):
                return AtLeast(least, tuple(self._relational(each, checked) for each in parts))
        return self._atom(condition, checked)

    def _atom(self, atom: Atom, checked: bool) -> Condition:
        match atom:
            case Proposition(name, value) if value is not None:
                return self._lookup(name, value, checked)
            case Among(name, values):
                return any_of(self._lookup(name, value, checked) for value in values)
            case Unknown(name, arguments) if arguments or self.vocabulary[name].kind is Kind.YES_NO:
                return FALSE  # in a closed world, what does not hold is false
            case Unknown(name):
                return Not(Relation(name, (Variable("_"),)))
            case Comparison(str(name), "=" | "!=" as sign, Variable() as other) if (
                sign == "=" or not self.vocabulary[name].kind.numeric
            ):
                own = self._fresh()
                return And(
                    (self._lookup(name, own, checked), Relation("=" if sign == "=" else "\\=", (own, other)))
                )
            case Proposition() | Relation():
                return atom
        numbers = {name: self._fresh() for term in expressions(atom) for name in numbers_in(term)}
        lookups = [self._lookup(name, value, checked) for name, value in numbers.items()]
        return all_of([*lookups, map_terms(atom, lambda expression: self._with_values(expression, numbers))])

    def _lookup(self, name: str, value: Term, checked: bool) -> Condition:
        symbol, found = self.vocabulary[name], Relation(name, (value,))
        if (default := symbol.default) is not None:
            listed = default if isinstance(default, tuple) else (default,)
            defaults = any_of(Relation("=", (value, each)) for each in listed)
            return Or((found, And((Not(Relation(name, (Variable("_"),))), defaults))))
        can_miss = symbol.kind.numeric or (symbol.is_input and symbol.kind is Kind.ONE_OF)
        return And((Relation(KNOWN, (name,)), found)) if checked and can_miss else found

    def _with_values(self, expression: Term, values: dict[str, Variable]) -> Term:
        if is_aggregate(expression):
            over = self._relational(with_equations(ranged_over(expression)), True)
            measured = (self._with_values(each, values) for each in expression.arguments[:-1])
            return Compound(expression.functor, (*measured, Where(over)))
        if isinstance(expression, str):
            return values[expression]
        return map_parts(expression, lambda each: self._with_values(each, values))

    def _fresh(self) -> Variable:
        return Variable(f"{HIDDEN}value {next(self._numbers)}")


def _operator(definition: Definition) -> str:
    return definition.conclusion.operator if isinstance(definition.conclusion, Assignment) else "="


def _compete(definitions: list[Definition]) -> bool:
    valued = (
        each
        for each in definitions
        if each.result is not None or getattr(each.head, "value", None) is not None
    )
    return len(list(valued)) > 1


def _is_horn(definition: Definition) -> bool:
    """`otherwise not p` is, since it says only what Prolog assumes. A question's `when` is not."""
    conclusion = definition.conclusion
    terms = (
        part for term in (*terms_of(definition.premise), definition.result or 0) for part in subterms(term)
    )
    if any(isinstance(atom, Fuzzy) for atom in atoms(definition.premise)) or any(
        isinstance(each, Compound) and _is_calendar(each) for each in terms
    ):
        return False
    if isinstance(conclusion, Conclusion):
        return is_plain(conclusion) or (definition.is_otherwise and conclusion.weight is None)
    return definition.result is not None and not definition.predicate.arity


def _is_calendar(term: Compound) -> bool:
    return CALENDAR.get(term.functor) == len(term.arguments) or term.functor in SHIFTS
