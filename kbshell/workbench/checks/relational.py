"""Finds the slips in rules with variables: unsafe variables, wrong arities, and relations never defined."""

from collections import Counter, defaultdict
from collections.abc import Iterator

from kbshell.engine.relations import Predicate
from kbshell.engine.relations.facts import declared, program_alone
from kbshell.engine.relations.impure import is_predefined
from kbshell.engine.relations.literals import arguments_of, variables_in
from kbshell.engine.relations.planning import order
from kbshell.engine.relations.program import Program, located
from kbshell.engine.relations.safety import lacking
from kbshell.engine.relations.translation import Conjunction, alternatives, map_aggregates, terms_of, visible
from kbshell.engine.relations.uncertainty import concluded, is_plain, relations_in
from kbshell.errors import Diagnostic, LanguageError, counted, did_you_mean, nearest
from kbshell.language.tokens import Mistake
from kbshell.model import (
    TRUE,
    Ask,
    Assignment,
    Conclusion,
    Condition,
    Consequent,
    Constraint,
    Fact,
    Relation,
    Rule,
    Statement,
    TableRelation,
    Term,
    Theory,
    Variable,
    Vocabulary,
    atoms,
    leaves,
    names_read,
)


def findings(theory: Theory) -> Iterator[Diagnostic]:
    try:
        program = program_alone(theory)
    except LanguageError as error:
        yield from error.diagnostics
        return
    found = list(_relations(theory))
    for rule in theory.rules:
        found += (
            each
            for conclusion in rule.conclusions
            for each in _variables(rule, rule.premise or TRUE, conclusion, program, theory.vocabulary)
        )
    for constraint in theory.all(Constraint):
        found += _variables(constraint, constraint.condition, None, program, theory.vocabulary)
    yield from dict.fromkeys(found)


def _relations(theory: Theory) -> Iterator[Diagnostic]:
    """Relations that are read and never defined, and facts that have another arity than their fellows."""
    defined: dict[Predicate, list[Statement]] = defaultdict(list)
    for statement in theory.statements:
        for predicate in _defines(statement):
            defined[predicate].append(statement)
    premises: list[tuple[Statement, Condition]] = [(rule, rule.premise or TRUE) for rule in theory.rules]
    premises += [(each, each.condition) for each in theory.all(Constraint)]
    read = [
        (statement, Predicate.of(each)) for statement, premise in premises for each in relations_in(premise)
    ]
    in_use = {predicate for _, predicate in read}
    excused = {*defined, *declared(theory, "dynamic")}
    any_arity = {each.name for each in theory.all(TableRelation) if not each.columns}
    usual = {
        each.name: each for each in sorted(defined, key=lambda each: (each in in_use, len(defined[each])))
    }
    for statement, predicate in read:
        if predicate not in excused and predicate.name not in any_arity and not is_predefined(predicate):
            yield (
                _arity(statement, predicate, usual[predicate.name])
                if predicate.name in usual
                else _undefined(statement, predicate, usual)
            )
    for predicate, (first, *_) in defined.items():
        # Where one name may well have two arities.
        in_prolog = bool(first.source and first.source.file.prolog)
        if (
            usual[predicate.name] != predicate
            and predicate not in in_use
            and (isinstance(first, Fact) or not in_prolog)
        ):
            yield _arity(first, predicate, usual[predicate.name])


def _defines(statement: Statement) -> list[Predicate]:
    match statement:
        case Fact(relation):
            return [Predicate.of(relation)]
        case Rule(conclusions=conclusions) if not statement.notes.disabled:
            return [each for each in map(concluded, conclusions) if each.arity]
        case Ask(name, arguments=arguments) | TableRelation(name, columns=arguments) if arguments:
            return [Predicate(name, len(arguments))]
    return []


def _arity(statement: Statement, slip: Predicate, usual: Predicate) -> Diagnostic:
    message = f"`{slip.name}` has {counted(slip.arity, 'argument')} here, and {usual.arity} elsewhere."
    return statement.diagnose("arity", message, slip.name)


def _undefined(statement: Statement, predicate: Predicate, names: dict[str, Predicate]) -> Diagnostic:
    hint = (
        did_you_mean(predicate.name, names)
        or f"If its facts are told later, declare `:- dynamic {predicate}.`"
    )
    message = f"No fact or rule defines `{predicate.name}`, so it never holds."
    return statement.diagnose("undefined-relation", message, predicate.name, hint=hint)


def _variables(
    statement: Statement,
    premise: Condition,
    conclusion: Consequent | None,
    program: Program,
    vocabulary: Vocabulary,
) -> Iterator[Diagnostic]:
    results = _results(conclusion)
    uses = Counter(name for term in (*results, *terms_of(premise)) for name in _occurrences(term))
    if not uses:
        return
    lone = [name for name, count in uses.items() if count == 1 and not name.startswith("_")]
    try:
        for conditions in alternatives(program.translator.named(premise)):
            given = _from_caller(statement, conclusion, conditions, lone, program)
            yield from _unsafe(statement, conditions, variables_in(*results), given, program)
    except Mistake as mistake:
        yield located(mistake, statement)
    read = (vocabulary[name] for atom in atoms(premise) for name in names_read(atom))
    inputs = [each.name for each in read if each.is_input and not each.ask and each.name[:1].isupper()]
    for name in (*lone, *inputs):
        others = (each for each in uses if each[:-1] != name[:-1])  # `Node1` is no slip for `Node2`
        if len(name) > 2 and (other := nearest(name, others, 0.74)):
            message = f"`{name}` occurs only once in this rule."
            yield statement.diagnose("lone-variable", message, name, hint=f"Did you mean `{other}`?")


def _occurrences(term: Term) -> list[str]:
    return [leaf.name for leaf in leaves(term) if isinstance(leaf, Variable)]


def _from_caller(
    rule: Statement, conclusion: Consequent | None, conditions: Conjunction, lone: list[str], program: Program
) -> list[str]:
    """The variables of a head that are plainly meant to come with a call, as in `gteq(X, Y) :- X >= Y`."""
    if not isinstance(rule, Rule) or not isinstance(conclusion, Conclusion):
        return []
    head, arguments = Predicate.of(conclusion.target), arguments_of(conclusion.target)
    names, called = variables_in(*arguments), bool(program.uncertainty.readers[head] - {head})
    if not conditions and not is_plain(conclusion):  # `always flu(P) (0.3)` is about everyone
        return names
    if not called and not rule.prolog:
        return []
    used = {
        *visible(conditions),
        *variables_in(*(each for each in arguments if not isinstance(each, Variable))),
    }
    used |= {name for name in names if name.startswith("_") or arguments.count(Variable(name)) > 1}
    return [name for name in names if name in used or (called and name not in lone)]


def _results(conclusion: Consequent | None) -> tuple[Term, ...]:
    if isinstance(conclusion, Assignment):
        return (map_aggregates(conclusion.expression, lambda _: 0),)
    return arguments_of(conclusion.target) if conclusion else ()


def _unsafe(
    statement: Statement, conditions: Conjunction, needed: list[str], given: list[str], program: Program
) -> Iterator[Diagnostic]:
    finders, names = program.finding(conditions, given), [*needed, *visible(conditions)]
    ordering = order(program.translator.body(finders, names), given, program)
    if ordering.stuck or not ordering.bound.issuperset(names):
        name = lacking(ordering, tuple(names), program)
        hint = "A variable takes its values from a relation that is not negated, or from `is`."
        hint += f" A name with a capital goes in quotes: '{name}'." * (not conditions)
        yield statement.diagnose("unsafe-variable", f"Nothing gives `{name}` a value here.", name, hint=hint)
    for each in finders:
        if isinstance(each, Relation) and Predicate.of(each) in program.uncertainty.askable:
            message = (
                f"Nothing says whom to ask `{each.name}` about, so only answers given unasked count here."
            )
            hint = "Add a relation that lists them, as in `patient(P) and fever(P)`."
            yield statement.diagnose("unsafe-variable", message, each.name, hint=hint)
