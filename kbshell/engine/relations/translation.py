"""Turns conditions as they were written into flat bodies: no `or`, and no term inside an argument."""

from collections.abc import Callable, Container, Iterable, Iterator, Mapping
from datetime import date
from itertools import combinations, count, islice, product

from kbshell.engine.relations.literals import (
    Absence,
    Aggregate,
    Argument,
    Arguments,
    Arithmetic,
    Body,
    Identity,
    Literal,
    Predicate,
    Structure,
    arguments_of,
    ranged_over,
    variables_in,
)
from kbshell.engine.relations.numbers import is_function
from kbshell.engine.relations.terms import CONS, Terms
from kbshell.errors import counted
from kbshell.language import format_term
from kbshell.language.tokens import Mistake
from kbshell.model import (
    And,
    AtLeast,
    Between,
    Comparison,
    Compound,
    Condition,
    ListTerm,
    Not,
    Or,
    Proposition,
    Relation,
    Term,
    Variable,
    all_of,
    atoms,
    conjuncts,
    leaves,
)
from kbshell.model.conditions import map_terms, terms_in
from kbshell.model.terms import has_variables, is_aggregate, map_parts, map_variables, operands

MAX_ALTERNATIVES = 4096
# Prolog's tests on two terms, as one of ours and whether its sides are swapped.
IDENTITIES = {
    "=": ("=", False),
    "==": ("==", False),
    **dict.fromkeys(("\\=", "\\==", "dif"), ("\\=", False)),
    "@<": ("@<", False),
    "@=<": ("@=<", False),
    "@>": ("@<", True),
    "@>=": ("@=<", True),
}
# No name that a user writes has this in it.
HIDDEN = "#"
_ONE_OF = f"{HIDDEN}member"

Conjunction = tuple[Condition, ...]


def alternatives(
    condition: Condition, is_whole: Callable[[Or | AtLeast], bool] | None = None
) -> list[Conjunction]:
    """The ways in which a condition can hold, each a conjunction of atoms, negations and parts left whole."""

    def ways(part: Condition) -> Iterator[Conjunction]:
        match part:
            case Or() | AtLeast() if is_whole and part.operands and is_whole(part):
                yield (part,)
            case And(operands):
                yield from (
                    sum(each, ()) for each in product(*(alternatives(one, is_whole) for one in operands))
                )
            case Or(operands) if not _choice(part):
                yield from (each for operand in operands for each in ways(operand))
            case AtLeast(least, operands):
                yield from (each for some in combinations(operands, least) for each in ways(And(some)))
            case _:
                yield (part,)

    found = list(islice(ways(condition), MAX_ALTERNATIVES + 1))
    if len(found) > MAX_ALTERNATIVES:
        hint = "Give some of its `or` parts a relation of their own."
        raise Mistake(f"This condition can hold in more than {MAX_ALTERNATIVES:,} ways.", None, hint)
    return found


def _choice(condition: Or) -> Relation | None:
    """`X in {a, b}` as one literal, which does not multiply the alternatives."""
    pairs = [each.arguments for each in condition.operands if isinstance(each, Relation) and each.name == "="]
    if len(pairs) < max(2, len(condition.operands)) or any(len(pair) != 2 for pair in pairs):
        return None
    values = ListTerm(tuple(value for _, value in pairs))
    same_subject = len({subject for subject, _ in pairs}) == 1
    return Relation(_ONE_OF, (pairs[0][0], values)) if same_subject and not has_variables(values) else None


def substitute(condition: Condition, values: Mapping[str, Term]) -> Condition:
    return map_terms(condition, lambda term: substitute_in(term, values))


def substitute_in(term: Term, values: Mapping[str, Term]) -> Term:
    """The term with values for its variables. A hidden variable that has none is `_` again."""

    def value(variable: Variable) -> Term:
        return values.get(variable.name, Variable("_") if HIDDEN in variable.name else variable)

    return map_variables(term, value)


def terms_of(condition: Condition) -> list[Term]:
    return [term for atom in atoms(condition) for term in terms_in(atom)]


def variable_operands(expression: Term | None) -> Iterator[Variable]:
    """The variables that an expression computes with."""
    if isinstance(expression, Variable):
        yield expression
    for operand in () if expression is None else operands(expression):
        yield from variable_operands(operand)


def repeats_of(name: str) -> str:
    """The hidden relation that numbers the rows of a table which repeat an earlier one."""
    return f"{HIDDEN}repeats of {name}"


def aggregates_in(expression: Term) -> list[Compound]:
    if not isinstance(expression, Compound):
        return []
    if is_aggregate(expression):
        return [expression]
    return [found for argument in expression.arguments for found in aggregates_in(argument)]


def map_aggregates(expression: Term, change: Callable[[Compound], Term]) -> Term:
    if not isinstance(expression, Compound):
        return expression
    if is_aggregate(expression):
        return change(expression)
    return map_parts(expression, lambda each: map_aggregates(each, change))


def visible(conditions: Iterable[Condition]) -> list[str]:
    """The variables of a conjunction. One that is only inside a negation or an aggregate belongs to that."""
    names = variables_in(*(term for each in conditions for term in _outer_terms(each)))
    return [name for name in names if HIDDEN not in name or not _only_unlike(name, conditions)]


def _outer_terms(condition: Condition) -> Iterable[Term]:
    match condition:
        case Not():
            return ()
        case Relation(_, arguments):
            return arguments
        case And(parts) | Or(parts) | AtLeast(_, parts):
            return (term for each in parts for term in _outer_terms(each))
    return (map_aggregates(term, lambda _: 0) for term in terms_in(condition))


def own_variables(condition: Condition, outer: Container[str] = ()) -> tuple[str, ...]:
    """The variables that tell the solutions of a condition apart, less those of its surroundings."""
    ways = [visible(each) for each in alternatives(condition)] or [[]]
    return tuple(name for name in ways[0] if name not in outer and all(name in way for way in ways))


def _only_unlike(name: str, conditions: Iterable[Condition]) -> bool:
    """Whether this is a `_` of `X \\= f(_)`, which says that X is no `f` at all."""
    return any(
        isinstance(each, Relation) and each.name == "\\=" and name in variables_in(*each.arguments)
        for each in conditions
    )


class Translator:
    """`call` makes the literal that reads a predicate."""

    def __init__(
        self,
        terms: Terms,
        call: Callable[[Predicate, Arguments], Literal],
        is_builtin: Callable[[Predicate], bool],
        stated: Container[Predicate],
        whole_tables: Container[str],
    ) -> None:
        self.stated, self.whole_tables = stated, whole_tables
        self.terms = terms
        self.call = call
        self.is_builtin = is_builtin
        self._numbers = count()

    def fresh(self) -> str:
        return f"{HIDDEN}{next(self._numbers)}"

    def named(self, condition: Condition) -> Condition:
        """The condition with a name of its own for each `_`."""
        return map_terms(condition, self.named_term)

    def named_term(self, term: Term) -> Term:
        return map_variables(term, lambda each: Variable(self.fresh()) if each.name == "_" else each)

    def counting(self, aggregate: Compound, condition: Condition) -> Condition:
        """What an aggregate ranges over, with the equal rows that it must count."""
        if aggregate.functor not in ("count", "sum"):
            return condition
        return self.with_repeats(condition, aggregate.arguments[0] if aggregate.functor == "sum" else None)

    def with_repeats(self, condition: Condition, amount: Term | None) -> Condition:
        """A condition with a solution for each of the equal rows of a table from which an amount is read.

        With no amount, as in a count, it is so for the tables that are read with all their columns.
        """
        parts = list(conjuncts(condition))
        for each in conjuncts(condition):
            if isinstance(each, Relation) and (
                each.name in self.whole_tables
                if amount is None
                else not set(each.arguments).isdisjoint(variable_operands(amount))
            ):
                copy = Variable(f"{HIDDEN}copy of {each}")
                repeat = Relation(repeats_of(each.name), (*each.arguments, copy))
                parts += [Or((Relation("=", (copy, 0)), repeat))] * (Predicate.of(repeat) in self.stated)
        return all_of(parts)

    def body(self, conditions: Conjunction, outer: Iterable[str]) -> Body:
        """The literals of a conjunction, which shares the variables `outer` with its surroundings."""
        scope = {*outer, *visible(conditions)}
        literals: list[Literal] = []
        for condition in conditions:
            self._add(condition, scope, literals)
        return tuple(literals)

    def flatten(self, term: Term, literals: list[Literal]) -> Argument:
        """The argument that stands for a term, given the literals that this adds."""
        if isinstance(term, Variable):
            return term.name
        if not isinstance(term, (Compound, ListTerm)) or not has_variables(term):
            return self.terms.encode(term)
        if isinstance(term, Compound):
            return self._structure(
                term.functor, [self.flatten(each, literals) for each in term.arguments], literals
            )
        rest = self.terms.nil if term.tail is None else self.flatten(term.tail, literals)
        for item in reversed(term.items):
            rest = self._structure(CONS, [self.flatten(item, literals), rest], literals)
        return rest

    def _structure(self, functor: str, parts: list[Argument], literals: list[Literal]) -> str:
        whole = self.fresh()
        literals.append(Structure(functor, (whole, *parts)))
        return whole

    def _add(self, condition: Condition, scope: set[str], literals: list[Literal]) -> None:
        match condition:
            case Not(operand):
                literals.append(Absence(*self._nested(operand, scope)))
            case Or() if choice := _choice(condition):
                self._add(choice, scope, literals)
            case Relation("\\=", (left, right)) if not scope.issuperset(variables_in(left, right)):
                self._add(Not(Relation("=", (left, right))), scope, literals)
            case Relation(name, (left, right)) if name in IDENTITIES:
                operator, swapped = IDENTITIES[name]
                self._add_identity(operator, *((right, left) if swapped else (left, right)), literals)
            case Relation("append", (ListTerm((_, *_) as items, None), Variable() as back, whole)) if (
                self.is_builtin(Predicate("append", 3))
            ):  # a front that is written out needs no walk through either list
                self._add_identity("=", whole, ListTerm(items, back), literals)
            case Relation() | Proposition():
                arguments = tuple(self.flatten(each, literals) for each in arguments_of(condition))
                literals.append(self.call(Predicate.of(condition), arguments))
            case Between(expression, low, high):
                self._add(Comparison(low, "<=", expression), scope, literals)
                self._add(Comparison(expression, "<=", high), scope, literals)
            case Comparison(left, "=", right, "is") if self.terms.prolog:  # `2.0 is 2` is false
                result = Variable(self.fresh())
                self._add(Comparison(result, "=", right), scope, literals)
                self._add_identity("=", result, left, literals)
            case Comparison(left, operator, right):
                left, right = (self._expression(side, scope, literals) for side in (left, right))
                literals.append(Arithmetic(left, operator, right, tuple(variables_in(left, right))))
            case _:
                raise Mistake("Only relations and comparisons can be looked up.")

    def _add_identity(self, operator: str, left: Term, right: Term, literals: list[Literal]) -> None:
        if operator == "=" and (pairs := _paired_parts(left, right)):
            for pair in pairs:
                self._add_identity("=", *pair, literals)
        else:
            literals.append(Identity(operator, (self.flatten(left, literals), self.flatten(right, literals))))

    def _nested(
        self, condition: Condition, scope: set[str], *more: Term
    ) -> tuple[tuple[Body, ...], Arguments]:
        shared = tuple(name for name in variables_in(*terms_of(condition), *more) if name in scope)
        return tuple(self.body(each, shared) for each in alternatives(condition)), shared

    def _expression(self, expression: Term, scope: set[str], literals: list[Literal]) -> Term:
        def result(aggregate: Compound) -> Variable:
            summed, condition = aggregate.arguments[:-1], ranged_over(aggregate)
            condition = self.counting(aggregate, condition)
            bodies, shared = self._nested(condition, scope, *summed)
            own = own_variables(condition, scope)
            name = self.fresh()
            function, term = (aggregate.functor, summed[0]) if summed else ("sum", 1)
            literals.append(Aggregate(function, term, own, bodies, (name, *shared)))
            return Variable(name)

        flat = map_aggregates(expression, result)
        _check_expression(flat)
        self.terms.encode_all(leaf for leaf in leaves(flat) if isinstance(leaf, date))
        return flat


def _check_expression(expression: Term) -> None:
    if isinstance(expression, Compound):
        name, arity = expression.functor, len(expression.arguments)
        if not is_function(name, arity):
            raise Mistake(f"There is no function `{name}` of {counted(arity, 'number')}.", name)
        for argument in expression.arguments:
            _check_expression(argument)
    elif isinstance(expression, (ListTerm, str)):
        word = format_term(expression)
        raise Mistake(f"`{word}` is not a number.", word, "A variable begins with a capital letter.")


def _paired_parts(left: Term, right: Term) -> list[tuple[Term, Term]]:
    """What must be equal for two structures of one shape to be: `f(X, a) = f(b, Y)` binds both sides."""
    match left, right:
        case Compound(), Compound() if (left.functor, len(left.arguments)) == (
            right.functor,
            len(right.arguments),
        ):
            return list(zip(left.arguments, right.arguments))
        case ListTerm((_, *_)), ListTerm((_, *_)):
            size = min(len(left.items), len(right.items))
            return [*zip(left.items, right.items), (_rest(left, size), _rest(right, size))]
    return []


def _rest(term: ListTerm, start: int) -> Term:
    return (
        term.tail
        if start == len(term.items) and term.tail is not None
        else ListTerm(term.items[start:], term.tail)
    )
