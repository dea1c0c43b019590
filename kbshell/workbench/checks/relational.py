"""Finds the slips in rules with variables: unsafe variables, wrong arities, and relations never defined."""

from collections import Counter, defaultdict
from collections.abc import Iterator

from kbshell.engine.relations import Predicate
from kbshell.engine.relations.calls import undefined_relation
from kbshell.engine.relations.definitions import Definition, definitions
from kbshell.engine.relations.facts import declared, program_alone
from kbshell.engine.relations.impure import is_predefined
from kbshell.engine.relations.literals import arguments_of, variables_in
from kbshell.engine.relations.planning import order
from kbshell.engine.relations.program import Program, located
from kbshell.engine.relations.safety import lacking
from kbshell.engine.relations.translation import HIDDEN, Conjunction, map_aggregates, terms_of, visible
from kbshell.engine.relations.uncertainty import is_plain, relations_in
from kbshell.errors import Diagnostic, LanguageError, counted, nearest
from kbshell.language.tokens import Mistake
from kbshell.model import (
    And,
    Ask,
    Comparison,
    Condition,
    Constraint,
    Fact,
    Relation,
    Rule,
    Statement,
    TableRelation,
    Term,
    Theory,
    Variable,
    leaves,
    names_tested,
)


def findings(theory: Theory) -> Iterator[Diagnostic]:
    try:
        program = program_alone(theory)
    except LanguageError as error:
        yield from error.diagnostics
        return
    found = list(_relations(program.theory))
    for definition in (each for own in program.of_statement.values() for each in own):
        found += _variables(definition.statement, definition.premise, definition, program)
    for constraint in program.theory.all(Constraint):
        found += _variables(constraint, program.prepared(constraint.condition), None, program)
    yield from dict.fromkeys(found)


def _relations(theory: Theory) -> Iterator[Diagnostic]:
    """Relations that are read and never defined, and facts that have another arity than their fellows."""
    defined: dict[Predicate, list[Statement]] = defaultdict(list)
    for fact in theory.all(Fact):
        defined[Predicate.of(fact.relation)].append(fact)
    declarations: list[Ask | TableRelation] = [*theory.all(Ask), *theory.all(TableRelation)]
    for each in declarations:
        if arguments := each.arguments if isinstance(each, Ask) else each.columns:
            defined[Predicate(each.name, len(arguments))].append(each)
    premises: list[tuple[Statement, Condition]] = [(each, each.condition) for each in theory.all(Constraint)]
    for definition in definitions(theory):
        result = Comparison(definition.result or 0, "=", 0)
        premises.append((definition.statement, And((definition.premise, result))))
        if definition.predicate.arity:
            defined[definition.predicate].append(definition.statement)
    read = [
        (statement, Predicate.of(each))
        for statement, premise in premises
        for each in relations_in(premise)
        if HIDDEN not in each.name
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
                else undefined_relation(statement, predicate, defined)
            )
    for predicate, (first, *_) in defined.items():
        # Where one name may well have two arities.
        in_prolog = bool(first.source and first.source.file.prolog)
        if (
            usual[predicate.name] != predicate
            and not isinstance(first, Ask)
            and predicate not in in_use
            and (isinstance(first, Fact) or not in_prolog)
        ):
            yield _arity(first, predicate, usual[predicate.name])


def _arity(statement: Statement, slip: Predicate, usual: Predicate) -> Diagnostic:
    message = f"`{slip.name}` has {counted(slip.arity, 'argument')} here, and {usual.arity} elsewhere."
    return statement.diagnose("arity", message, slip.name)


def _variables(
    statement: Statement, premise: Condition, definition: Definition | None, program: Program
) -> Iterator[Diagnostic]:
    results, vocabulary = _results(definition), program.theory.vocabulary
    uses = Counter(name for term in (*results, *terms_of(premise)) for name in _occurrences(term))
    if not uses:
        return
    lone = [name for name, count in uses.items() if count == 1 and not name.startswith(("_", HIDDEN))]
    try:
        for conditions in program.alternatives(premise, ()):
            given = _from_caller(definition, conditions, lone, program) if definition else []
            finders = program.finding(conditions, given, definition.result if definition else None)
            yield from _unsafe(statement, conditions, finders, variables_in(*results), given, program)
    except Mistake as mistake:
        yield located(mistake, statement)
    read = (vocabulary[name] for name in names_tested(premise))
    inputs = [each.name for each in read if each.is_input and not each.ask and each.name[:1].isupper()]
    for name in (*lone, *inputs):
        # `Node1` is no slip for `Node2`.
        others = (each for each in uses if each[:-1] != name[:-1] and HIDDEN not in each)
        if len(name) > 2 and (other := nearest(name, others, 0.74)):
            message = f"`{name}` occurs only once in this rule."
            yield statement.diagnose("lone-variable", message, name, hint=f"Did you mean `{other}`?")


def _occurrences(term: Term) -> list[str]:
    return [leaf.name for leaf in leaves(term) if isinstance(leaf, Variable)]


def _lists_entities(predicate: Predicate, program: Program) -> bool:
    """Whether a question has a `when`, which says whom it is about."""
    return any(isinstance(each.statement, Ask) for each in program.definitions.get(predicate, ()))


def _from_caller(
    definition: Definition, conditions: Conjunction, lone: list[str], program: Program
) -> list[str]:
    """The variables of a head that are plainly meant to come with a call, as in `gteq(X, Y) :- X >= Y`."""
    rule, head, arguments = definition.statement, definition.predicate, arguments_of(definition.head)
    names, called = variables_in(*arguments), bool(program.uncertainty.readers.get(head, set()) - {head})
    if not isinstance(rule, Rule):
        return [] if definition.is_list else names
    # An attribute is worked out for whomever it is wanted, and `always flu(P) (0.3)` is about everyone.
    if definition.result is not None or not (conditions or is_plain(definition.conclusion)):
        return names
    if not called and not rule.prolog:
        return []
    used = {
        *visible(conditions),
        *variables_in(*(each for each in arguments if not isinstance(each, Variable))),
    }
    used |= {name for name in names if name.startswith("_") or arguments.count(Variable(name)) > 1}
    return [name for name in names if name in used or (called and name not in lone)]


def _results(definition: Definition | None) -> tuple[Term, ...]:
    if definition is None:
        return ()
    return *arguments_of(definition.head), map_aggregates(definition.result or 0, lambda _: 0)


def _unsafe(
    statement: Statement,
    conditions: Conjunction,
    finders: Conjunction,
    needed: list[str],
    given: list[str],
    program: Program,
) -> Iterator[Diagnostic]:
    names = [*needed, *visible(conditions)]
    ordering = order(program.translator.body(finders, names), given, program)
    if ordering.stuck or not ordering.bound.issuperset(names):
        name = lacking(ordering, tuple(names), program)
        hint = "A variable takes its values from a relation that is not negated, or from `is`."
        hint += f" A name with a capital goes in quotes: '{name}'." * (not conditions)
        yield statement.diagnose("unsafe-variable", f"Nothing gives `{name}` a value here.", name, hint=hint)
    for each in finders:
        if (
            isinstance(each, Relation)
            and Predicate.of(each) in program.uncertainty.askable
            and not _lists_entities(Predicate.of(each), program)
        ):
            message = (
                f"Nothing says whom to ask `{each.name}` about, so only answers given unasked count here."
            )
            hint = "Add a relation that lists them, as in `patient(P) and fever(P)`."
            yield statement.diagnose("unsafe-variable", message, each.name, hint=hint)
