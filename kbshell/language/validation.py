"""The mistakes that only the whole base shows, and that leave it without a meaning."""

from collections import deque
from collections.abc import Iterator

from kbshell.errors import Diagnostic
from kbshell.language.interview import interview_mistakes
from kbshell.language.spelling import format_condition, format_value
from kbshell.language.typecheck import Misuse, formula_misuses, misuses, undeclared, value_misuses
from kbshell.model import (
    TRUE,
    Ask,
    Assignment,
    Atom,
    Attribute,
    Comparison,
    Compound,
    Conclusion,
    Consequent,
    Define,
    Fact,
    Fuzzy,
    Goal,
    Kind,
    Label,
    Let,
    Link,
    Prior,
    Proposition,
    Relation,
    Rule,
    Section,
    Statement,
    Symbol,
    TableRelation,
    Theory,
    UseCalculus,
    Vocabulary,
    atoms,
    conjuncts,
)
from kbshell.model.conditions import terms_in
from kbshell.model.dependencies import Unit
from kbshell.model.rewriting import condition_of, terms_of
from kbshell.model.terms import subterms, tests_in
from kbshell.model.vocabulary import tested_values

_ROLES: dict[type, str] = {Ask: "The question for `{}`", Goal: "The goal `{}`", Let: "The formula for `{}`"}


def validate(theory: Theory, part: Theory | None = None) -> Iterator[Diagnostic]:
    """The mistakes of a theory, or only those of a `part` of its rules if all the rest is sound."""
    vocabulary, part = theory.vocabulary, part or theory
    yield from _repeats(part)
    yield from _premises(part, vocabulary)
    for own in part.vocabulary.symbols:
        symbol = own if part is theory else vocabulary[own.name]
        yield from _derivations(symbol, own.rules, vocabulary)
        yield from _amounts(symbol)
        yield from _policy(symbol)
    yield from _priors(part)
    yield from _weights_without_space(part)
    yield from _slopes(part)
    yield from interview_mistakes(theory)
    yield from _cycles(theory)


def _repeats(theory: Theory) -> Iterator[Diagnostic]:
    first: dict[tuple[str, str], Statement] = {}
    for statement in theory.without_facts:
        for role, name in _claims(statement):
            earlier = first.setdefault((role, name), statement)
            if earlier is not statement:
                place = earlier.locate()
                hint = f"The first is at {place}." if place else ""
                yield statement.diagnose("duplicate", f"{role.format(name)} is given twice.", name, hint=hint)
                break


def _claims(statement: Statement) -> list[tuple[str, str]]:
    """What a statement may say only once in a base."""
    match statement:
        case Rule(label=label):
            return [] if label is None else [("The label `{}`", label)]
        case Ask(arguments=(_, *_)) if statement.domain.kind is Kind.YES_NO:
            return []  # a relation may have a question for each pattern
        case Ask() | Goal() | Define() | Let():
            subject = statement.name + (
                f"({', '.join('_' * len(statement.arguments))})" if statement.arguments else ""
            )
            roles = [_ROLES[type(statement)]] if type(statement) in _ROLES else []
            typed = not isinstance(statement, Let) and statement.domain is not None
            return [(role, subject) for role in roles + ["The type of `{}`"] * typed]
        case Prior(target):
            return [("The prior of `{}`", format_condition(target))]
        case Label(name, _, value):
            return [("The wording of `{}`", name if value is None else f"{name} = {value}")]
        case Section(name):
            return [("The section `{}`", name)]
        case UseCalculus():
            return [("The {}", "calculus")]
    return []


def _premises(theory: Theory, vocabulary: Vocabulary) -> Iterator[Diagnostic]:
    samples = {_shape(atom): atom for atom in theory.vocabulary.tested}.values()
    if not any(any(misuses(atom, vocabulary)) for atom in samples):
        return
    for statement in theory.without_facts:
        if isinstance(statement, Rule) and statement.notes.disabled:
            continue
        condition = condition_of(statement) or TRUE
        if isinstance(statement, Rule):
            condition = statement.notes.dated(condition)
        inner = [atom for term in terms_of(statement) for atom in tests_in(term)]
        passed: list[object] = [_opening(statement)]
        for atom in dict.fromkeys((*atoms(condition), *inner)):
            yield from (misuse.after(passed).within(statement) for misuse in misuses(atom, vocabulary))
            passed += _words(atom)


def _opening(statement: Statement) -> str:
    """The word after which its tests begin."""
    if isinstance(statement, Ask):
        return "when"
    return ":-" if isinstance(statement, Rule) and statement.prolog else "if"


def _words(part: Atom | Consequent) -> list[object]:
    """The names and values that a test or a conclusion mentions."""
    if isinstance(part, Conclusion):
        return _words(part.target)
    terms = (*part.arguments, part.expression) if isinstance(part, Assignment) else terms_in(part)
    inner = [
        each.functor if isinstance(each, Compound) else each for term in terms for each in subterms(term)
    ]
    values = () if isinstance(part, Assignment) else tested_values(part)
    return [getattr(part, "name", None), *values, *inner]


def _shape(atom: Atom) -> object:
    """What decides whether a test fits, so that one of a name's many thresholds can stand for all."""
    return (atom.left,) if isinstance(atom, Comparison) and isinstance(atom.right, (int, float)) else atom


def _derivations(symbol: Symbol, links: list[Link], vocabulary: Vocabulary) -> Iterator[Diagnostic]:
    if let := symbol.let:
        yield from (misuse.within(let) for misuse in _conclusion_misuses(let, vocabulary))
        if symbol.rules:
            message = f"`{symbol.name}` has a formula, so no rule can conclude it."
            yield symbol.rules[0][0].diagnose("duplicate", message, symbol.name)
    # A conclusion fits or not whatever its weight, so one can stand for all with the same target.
    samples = {getattr(each, "target", each): each for _, each in links}.values()
    if not any(any(_conclusion_misuses(each, vocabulary)) for each in samples):
        return
    for rule, conclusion in links:
        earlier = rule.conclusions[: rule.conclusions.index(conclusion)]
        passed = ["then", *(word for each in earlier for word in _words(each))]
        yield from (each.after(passed).within(rule) for each in _conclusion_misuses(conclusion, vocabulary))


def _conclusion_misuses(conclusion: Consequent | Let, vocabulary: Vocabulary) -> Iterator[Misuse]:
    if isinstance(conclusion, Conclusion):
        return misuses(conclusion.target, vocabulary)
    subject = Attribute(conclusion.name, conclusion.arguments) if conclusion.arguments else conclusion.name
    return formula_misuses(subject, conclusion.expression, vocabulary)


def _amounts(symbol: Symbol) -> Iterator[Diagnostic]:
    """The rules of a name combine their amounts in one way, which only a higher priority can overrule."""
    name, operator = symbol.name, symbol.operator if symbol.kind.numeric else "="
    for rule, conclusion in symbol.rules if operator != "=" else ():
        own = conclusion.operator if isinstance(conclusion, Assignment) else operator
        if own == "=" and rule.notes.priority <= 0:
            hint = "Write `+=` here too, or give this rule `[priority 1]` to overrule the others."
            message = f"Other rules for `{name}` combine their amounts, so this one cannot simply set it."
            yield rule.diagnose("type-mismatch", message, name, hint=hint)
        elif own not in ("=", operator):
            yield rule.diagnose(
                "type-mismatch", f"The rules for `{name}` combine their amounts in two ways.", name
            )
        elif own != "=" and rule.notes.priority:
            yield rule.diagnose("type-mismatch", "Amounts that combine have no priority.", "priority")
        elif own == "+=" and symbol.kind is Kind.DATE:
            yield rule.diagnose("type-mismatch", f"`{name}` is a date, and dates do not add up.", name)


def _slopes(theory: Theory) -> Iterator[Diagnostic]:
    """A graded test says how much of its rule's effect applies, so it must govern the whole rule."""
    if not any(isinstance(atom, Fuzzy) and atom.graded for atom in theory.vocabulary.tested):
        return
    for statement in theory.without_facts:
        condition = condition_of(statement) or TRUE
        tests = [*atoms(condition), *(atom for term in terms_of(statement) for atom in tests_in(term))]
        if graded := [atom for atom in tests if isinstance(atom, Fuzzy) and atom.graded]:
            governs = isinstance(statement, Rule) and len(graded) == 1 and graded[0] in conjuncts(condition)
            if not governs or (isinstance(statement, Rule) and statement.condition != statement.premise):
                message = (
                    "`rises` or `falls` stands once in a rule without dates, joined to the rest by `and`."
                )
                yield statement.diagnose("type-mismatch", message, "rises", "falls")


def _policy(symbol: Symbol) -> Iterator[Diagnostic]:
    if not symbol.goal or (not any(symbol.policy) and symbol.policy.cutoff is None):
        return
    goal, policy = symbol.goal, symbol.policy
    named = [value for value, _ in policy.costs] + ([] if policy.value is None else [policy.value])
    known = ["true", "false"] if symbol.kind is Kind.YES_NO else symbol.values
    if symbol.kind.numeric:
        yield goal.diagnose("type-mismatch", "A numeric goal takes no cut-off, band or cost.", symbol.name)
    elif symbol.kind is Kind.ONE_OF and policy.cutoff is not None and policy.value is None:
        hint = f"Write, for example, `cutoff {format_value(known[-1])} {policy.cutoff}`."
        yield goal.diagnose("type-mismatch", "Say which value the cut-off is for.", "cutoff", hint=hint)
    else:
        yield from (undeclared(symbol, value).within(goal) for value in named if value not in known)


def _priors(theory: Theory) -> Iterator[Diagnostic]:
    last = {}
    for prior in theory.all(Prior):
        if isinstance(prior.target, Proposition):
            symbol = theory.vocabulary[prior.target.name]
            yield from (misuse.within(prior) for misuse in value_misuses(symbol, tested_values(prior.target)))
            last[symbol] = prior
    for symbol, prior in last.items():
        if symbol.kind is Kind.ONE_OF and symbol.domain:
            total = sum(symbol.declared_priors.values())
            complete = len(symbol.declared_priors) >= len(symbol.values)
            if abs(total - 1) > 1e-6 if complete else total > 1 - 1e-12:
                goal = "1" if complete else "less than 1, to leave the other values a share"
                message = f"The priors of `{symbol.name}` add up to {total:g}, and must add up to {goal}."
                yield prior.diagnose("prior", message, prior.probability)


def _weights_without_space(theory: Theory) -> Iterator[Diagnostic]:
    """`then h(0.8)`, where nothing else shows that h is a relation."""
    heads = [
        (rule, each.target)
        for rule in theory.rules
        for each in rule.conclusions
        if isinstance(each, Conclusion) and isinstance(each.target, Relation)
    ]
    suspects = [(rule, head) for rule, head in heads if not rule.prolog and _could_be_weight(head)]
    if not suspects:
        return
    relations = {atom.name for atom in theory.vocabulary.tested if isinstance(atom, Relation)}
    relations |= {head.name for rule, head in heads if rule.prolog or not _could_be_weight(head)}
    relations |= {fact.relation.name for fact in theory.all(Fact)}
    relations |= {each.name for each in theory.all(TableRelation)}
    for rule, head in suspects:
        if head.name not in relations:
            hint = f"Write `{head.name} ({head.arguments[0]})`."
            message = f"`{head.name}` is not a relation, and a weight follows a space."
            yield rule.diagnose("syntax", message, "then", head.name, hint=hint)


def _could_be_weight(relation: Relation) -> bool:
    match relation.arguments:
        case (int(number) | float(number),):
            return 0 <= number <= 1
    return False


def _cycles(theory: Theory) -> Iterator[Diagnostic]:
    needs = theory.dependencies.needs
    for cycle in theory.dependencies.cycles:
        edges = ((unit, need, edge) for unit in needs if unit in cycle for need, edge in needs[unit].items())
        blocked = ((unit, need, edge) for unit, need, edge in edges if edge.obstacle and need in cycle)
        if found := next(blocked, None):
            unit, need, edge = found
            path = [format_condition(Proposition(*step)) for step in _path(theory, need, unit)]
            shown = path if len(path) <= 12 else [*path[:6], "…", *path[-5:]]
            message = f"This is part of a cycle through {edge.obstacle}: {' → '.join([*shown, path[0]])}."
            yield edge.statement.diagnose(
                "cycle", message, need[0], hint="Only plain logical rules may be recursive."
            )


def _path(theory: Theory, start: Unit, end: Unit) -> list[Unit]:
    """The shortest chain by which `end` leads to `start`, in the direction of inference."""
    needed_by: dict[Unit, Unit] = {start: start}
    queue = deque([start])
    while end not in needed_by:
        unit = queue.popleft()
        for need in theory.dependencies.needs.get(unit, ()):
            if need not in needed_by:
                needed_by[need] = unit
                queue.append(need)
    path = [end]
    while path[-1] != start:
        path.append(needed_by[path[-1]])
    return path
