"""Walks over the conditions, conclusions and terms of a statement, to list them or to change them."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from kbshell.model.conditions import TRUE, atoms, map_atoms, map_terms, terms_in
from kbshell.model.nodes import Atom, Compound, Condition, Conditional, Relation, Term, Variable, Where
from kbshell.model.statements import (
    Ask,
    Assignment,
    Consequent,
    Constraint,
    Define,
    Goal,
    Let,
    Rule,
    Statement,
)
from kbshell.model.tables import DecisionTable
from kbshell.model.templates import placeholders
from kbshell.model.terms import leaves, map_parts, subterms, tests_in


def condition_of(statement: Statement) -> Condition | None:
    """The premise of a rule, the `when` of a question, or what a constraint forbids."""
    if isinstance(statement, Rule):
        return statement.premise
    if isinstance(statement, Ask):
        return statement.when
    return statement.condition if isinstance(statement, Constraint) else None


def terms_of(statement: Statement) -> Iterator[Term]:
    """The outermost terms of a rule, a constraint or a declaration."""
    if (condition := condition_of(statement)) is not None:
        yield from (term for atom in atoms(condition) for term in terms_in(atom))
    for part in statement.conclusions if isinstance(statement, Rule) else (statement,):
        if isinstance(part, (Assignment, Let)):
            yield from (*part.arguments, part.expression)
        elif isinstance(part, (Ask, Goal, Define)):
            yield from part.arguments or ()
        elif not isinstance(part, Statement):
            yield from terms_in(part.target)


def variables_of(statement: Statement) -> Counter[Variable]:
    """The variables of a statement, and how often each occurs."""
    return Counter(
        leaf for term in terms_of(statement) for leaf in leaves(term) if isinstance(leaf, Variable)
    )


def names_read_by(statement: Statement) -> list[str]:
    """The names, attributes and relations in a statement's conditions, formulas and texts.

    A word among the arguments of a relation is listed too, since it may be the name of an input.
    """
    tests: list[Atom] = atoms(condition_of(statement) or TRUE)
    terms = [term for atom in tests for term in terms_in(atom)]
    texts = [statement.question or ""] if isinstance(statement, Ask) else getattr(statement, "advice", ())
    terms += (each.term for text in texts for each in placeholders(text, frozenset(variables_of(statement))))
    for part in statement.conclusions if isinstance(statement, Rule) else (statement,):
        if isinstance(part, (Assignment, Let)):
            terms.append(part.expression)
        elif isinstance(target := getattr(part, "target", None), Relation):
            terms += target.arguments[target.name == "=" :]
    terms = [term for term in terms if not isinstance(term, (int, float))]
    tests += (atom for term in terms for atom in tests_in(term))
    inner = (each for term in terms for each in subterms(term) if isinstance(each, (str, Compound)))
    names = [each.functor if isinstance(each, Compound) else each for each in inner]
    return [name for atom in tests if (name := getattr(atom, "name", None))] + names


class Rewriter:
    """Rebuilds a statement part by part. A subclass overrides the method for the parts that it changes."""

    def statement(self, statement: Statement) -> Statement:
        """The statement itself, if nothing in it changes."""
        changes = {
            name: new for name, new in self.fields(statement).items() if new != getattr(statement, name)
        }
        return statement.edited(**changes) if changes else statement

    def fields(self, statement: Statement) -> dict[str, Any]:
        match statement:
            case Rule(premise, conclusions):
                return {
                    "premise": premise and self.condition(premise),
                    "conclusions": tuple(map(self.conclusion, conclusions)),
                }
            case DecisionTable():
                return {"derived": tuple(map(self.statement, statement.derived))}
            case Constraint(condition):
                return {"condition": self.condition(condition)}
            case Ask(when=when):
                return {"when": when and self.condition(when)}
            case Let(_, expression):
                return {"expression": self.term(expression)}
        return {}

    def conclusion(self, conclusion: Consequent) -> Consequent:
        if isinstance(conclusion, Assignment):
            return replace(conclusion, expression=self.term(conclusion.expression))
        return conclusion

    def condition(self, condition: Condition) -> Condition:
        return map_atoms(condition, self.atom)

    def atom(self, atom: Atom) -> Condition:
        return map_terms(atom, self.term)

    def term(self, term: Term) -> Term:
        match term:
            case Conditional(condition, then, otherwise):
                return Conditional(self.condition(condition), self.term(then), self.term(otherwise))
            case Where(condition):
                return Where(self.condition(condition))
        return map_parts(term, self.term)
