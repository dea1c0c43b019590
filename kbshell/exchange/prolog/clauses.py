"""Picks out the logical part of a base, and says it with relations alone.

A yes/no name is a predicate without arguments. Any other has its value as its argument: `account(high)`.
"""

from itertools import count

from kbshell.engine.relations.literals import Predicate
from kbshell.engine.relations.uncertainty import Uncertainty, is_plain
from kbshell.model import (
    FALSE,
    TRUE,
    Among,
    And,
    Assignment,
    Atom,
    Comparison,
    Compound,
    Conclusion,
    Condition,
    Consequent,
    Fuzzy,
    Kind,
    Let,
    Not,
    Proposition,
    Relation,
    Rule,
    Symbol,
    Term,
    Theory,
    Unknown,
    Variable,
    all_of,
    any_of,
    atoms,
    map_atoms,
    names_in,
    names_read,
)
from kbshell.model.conditions import map_terms
from kbshell.model.terms import is_aggregate


class Clauses:
    """`rules` are Horn clauses, and `left_out` names what rests on a weight or a degree."""

    def __init__(self, theory: Theory) -> None:
        self.vocabulary = theory.vocabulary
        self._numbers = count(1)
        graded = self._graded(theory)
        self.left_out = sorted({each.name for each in graded if each.name})
        self.rules: list[Rule] = []
        for rule in theory.rules:
            for each in rule.conclusions:
                target = each.target if isinstance(each, Conclusion) else None
                if isinstance(target, Relation) and Predicate.of(target) not in graded:
                    self._add(target, rule.premise or TRUE)
        self.inputs = [self.predicate(each) for each in self.vocabulary.values() if each.is_input]
        self.names = [
            each
            for each in self.vocabulary.values()
            if not each.is_input and Predicate(each.name, 0) not in graded
        ]
        for symbol in self.names:
            self._define(symbol)

    def predicate(self, symbol: Symbol) -> Predicate:
        return Predicate(symbol.name, int(symbol.kind is not Kind.YES_NO))

    def _graded(self, theory: Theory) -> set[Predicate]:
        uncertainty = Uncertainty(theory)
        for let in theory.all(Let):
            for name in names_in(let.expression):
                uncertainty.readers[Predicate(name, 0)].add(Predicate(let.name, 0))
        names = [
            Predicate(name, 0)
            for name, symbol in self.vocabulary.items()
            if not all(_is_horn(rule, each) for rule, each in symbol.rules)
        ]
        fuzzy = [
            Predicate.of(each.target)
            for rule in theory.rules
            for each in rule.conclusions
            if isinstance(each, Conclusion) and _is_fuzzy(rule)
        ]
        weighted = [each for each in uncertainty.weighted if each.arity and each not in uncertainty.askable]
        return uncertainty.resting_on([*names, *weighted, *fuzzy])

    def _define(self, symbol: Symbol) -> None:
        name, value = symbol.name, Variable("Value")
        if symbol.let:
            self._add(Relation(name, (value,)), Comparison(value, "=", symbol.let.expression))
        # Where rules compete for one value, each proposes its own, with its priority.
        competing = len(symbol.rules) > 1 and symbol.kind not in (Kind.YES_NO, Kind.ANY_OF)
        proposed = f"{name} proposed"
        for rule, each in symbol.rules:
            premise, rank = symbol.premise_of(rule), (rule.notes.priority,) * competing
            if isinstance(each, Assignment):
                premise = And((premise, Comparison(value, "=", each.expression)))
                self._add(Relation(proposed if competing else name, (value, *rank)), premise)
            elif isinstance(each.target, Proposition) and not each.negated:
                own, head = each.target.value, proposed if competing else name
                self._add(each.target if own is None else Relation(head, (own, *rank)), premise)
        if competing:
            priority, other, its = map(Variable, ("Priority", "Other", "Its"))
            rival = (
                Relation(proposed, (other, its)),
                Relation("\\==", (other, value)),
                Comparison(its, ">=", priority),
            )
            self._add(Relation(name, (value,)), And((Relation(proposed, (value, priority)), Not(And(rival)))))

    def _add(self, head: Relation | Proposition, premise: Condition) -> None:
        self.rules.append(Rule(map_atoms(premise, self._relational), (Conclusion(head),)))

    def _relational(self, atom: Atom) -> Condition:
        match atom:
            case Proposition(name, value) if value is not None:
                return Relation(name, (value,))
            case Among(name, values):
                return any_of(Relation(name, (value,)) for value in values)
            case Unknown(name) if self.vocabulary[name].kind is Kind.YES_NO:
                return FALSE  # in a closed world, what does not hold is false
            case Unknown(name):
                return Not(Relation(name, (Variable("_"),)))
            case Comparison(str(name), "=" | "!=" as sign, Variable() as other) if not self.vocabulary[
                name
            ].kind.numeric:
                own = self._fresh()
                return And((Relation(name, (own,)), Relation("=" if sign == "=" else "\\=", (own, other))))
            case Proposition() | Relation():
                return atom
        numbers = {name: self._fresh() for name in dict.fromkeys(names_read(atom))}
        lookups = [Relation(name, (value,)) for name, value in numbers.items()]
        return all_of([*lookups, map_terms(atom, lambda expression: _with_values(expression, numbers))])

    def _fresh(self) -> Variable:
        return Variable(f"Value_{next(self._numbers)}")


def _with_values(expression: Term, values: dict[str, Variable]) -> Term:
    if isinstance(expression, Compound) and not is_aggregate(expression):
        return Compound(
            expression.functor, tuple(_with_values(each, values) for each in expression.arguments)
        )
    return values[expression] if isinstance(expression, str) else expression


def _is_horn(rule: Rule, conclusion: Consequent) -> bool:
    """`otherwise not p` is, since it says only what Prolog assumes."""
    if isinstance(conclusion, Assignment):
        return not _is_fuzzy(rule)
    return is_plain(conclusion) or (rule.premise is None and conclusion.weight is None)


def _is_fuzzy(rule: Rule) -> bool:
    return any(isinstance(atom, Fuzzy) for atom in atoms(rule.premise or TRUE))
