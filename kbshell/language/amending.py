"""Links an edited theory in a fraction of the time, where the edit only adds, removes or changes plain rules.

If a base still says the same of each name, and only in other rules, then every name keeps its type and every
new rule is as valid as the old ones that said the same. Any other edit is left to `link`.
"""

from collections import Counter
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import chain, compress, count
from operator import is_not
from typing import Any, NamedTuple

from kbshell.language.lowering import keep_as_it_is, lowered
from kbshell.language.resolution import Resolver
from kbshell.model import (
    TRUE,
    Among,
    Assignment,
    Atom,
    Between,
    Comparison,
    Conclusion,
    Fact,
    Link,
    Notes,
    Proposition,
    Relation,
    Rule,
    Statement,
    Symbol,
    Theory,
    Vocabulary,
    atoms,
    names_in,
    names_read,
)
from kbshell.model.conditions import expressions
from kbshell.model.vocabulary import tested_values


class Mentions(NamedTuple):
    """What a statement tells the vocabulary, each in the order of the text."""

    names: tuple[str, ...]
    uses: tuple[Hashable, ...]  # a name with one of its values, or any other hint of its type


class MentionIndex(NamedTuple):
    """The mentions of each of a theory's statements, and how often each use occurs in them all."""

    names: list[tuple[str, ...]]
    uses: list[tuple[Hashable, ...]]
    counts: Counter[Hashable]


class Edit(NamedTuple):
    """The stretch of an earlier theory's statements that has changed, and what stands there now."""

    stretch: slice
    statements: list[Statement]
    added: list[Any]
    removed: list[Any]


def amended(earlier: Theory, statements: Sequence[Statement]) -> Theory | None:
    """The theory of some statements, most of which are those of an earlier, linked one. None if in doubt."""
    theory = Theory(tuple(statements))
    if earlier.is_relational or earlier.dependencies.cycles or theory.all(Fact):
        return None
    if _difference(theory.tables, earlier.tables):
        return None
    edit = _edit(earlier, theory)
    rules = [*edit.added, *edit.removed]
    if not all(isinstance(rule, Rule) and _is_plain(rule) for rule in rules) or _repeats_a_label(
        edit.added, theory
    ):
        return None
    resolved = ((rule, Resolver(earlier.vocabulary).statement(rule)) for rule in edit.added)
    if changes := {rule.id: [new] for rule, new in resolved if new is not rule}:
        edit = _edit(earlier, theory := theory.replaced(changes))
        rules = [*edit.added, *edit.removed]
    if not (index := _reindexed(earlier.once(_index), edit)):
        return None
    symbols = {name: earlier.vocabulary.get(name) for name in dict.fromkeys(chain.from_iterable(index.names))}
    if symbols.keys() != earlier.vocabulary.keys():
        return None
    vocabulary = _Amended(symbols, earlier.vocabulary, theory.without_facts)
    _sort_values(vocabulary, index, rules)
    if not _move_links(vocabulary, theory, edit):
        return None
    dependencies = earlier.dependencies.amended(vocabulary, rules)
    if dependencies.cycles:
        return None
    theory.once(_index, index)
    vars(theory).update(
        vocabulary=vocabulary, dependencies=dependencies, is_relational=False, heritage=earlier.heritage
    )
    if lowered(earlier).theory is earlier:
        keep_as_it_is(theory)
    return theory


def _edit(earlier: Theory, theory: Theory) -> Edit:
    old, new = earlier.without_facts, theory.without_facts
    shorter = min(len(old), len(new))
    start = next(compress(count(), map(is_not, old, new)), shorter)
    tail = min(next(compress(count(), map(is_not, reversed(old), reversed(new))), shorter), shorter - start)
    was, now = old[start : len(old) - tail], new[start : len(new) - tail]
    return Edit(slice(start, len(old) - tail), now, _difference(now, was), _difference(was, now))


def _difference(some: Sequence[Statement], others: Sequence[Statement]) -> list[Statement]:
    """Equal statements are not the same statement, so they go by address."""
    addresses = set(map(id, others))
    return [each for each in some if id(each) not in addresses]


def _is_plain(rule: Rule) -> bool:
    """Whether a rule is valid wherever each of its tests and conclusions is."""
    notes = rule.notes
    ordinary = Notes(notes.priority, threshold=notes.threshold, context=notes.context, doubt=notes.doubt)
    tests = [
        *atoms(rule.premise or TRUE),
        *(each.target for each in rule.conclusions if isinstance(each, Conclusion)),
    ]
    return (
        notes.binding == ordinary
        and not rule.advice
        and not any(isinstance(atom, Relation) or getattr(atom, "graded", False) for atom in tests)
        and all(
            each.operator == "=" and not each.arguments
            for each in rule.conclusions
            if isinstance(each, Assignment)
        )
    )


def _repeats_a_label(added: list[Rule], theory: Theory) -> bool:
    labels = (
        [rule.label for rule in theory.all(Rule) if rule.label] if any(rule.label for rule in added) else []
    )
    return len(labels) > len(set(labels))


def _index(theory: Theory) -> MentionIndex:
    mentions = list(map(_mentions, theory.without_facts))
    uses = [each.uses for each in mentions]
    return MentionIndex([each.names for each in mentions], uses, Counter(chain.from_iterable(uses)))


def _reindexed(before: MentionIndex, edit: Edit) -> MentionIndex | None:
    """The index after an edit, unless that brings a new use or takes away the last of one."""
    mentions = list(map(_mentions, edit.statements))
    after = MentionIndex([*before.names], [*before.uses], before.counts.copy())
    after.names[edit.stretch], after.uses[edit.stretch] = (
        [each.names for each in mentions],
        [each.uses for each in mentions],
    )
    change = Counter(use for each in mentions for use in each.uses)
    change.subtract(chain.from_iterable(before.uses[edit.stretch]))
    after.counts.update(change)
    return after if all(before.counts[use] and after.counts[use] for use in change) else None


def _mentions(statement: Statement) -> Mentions:
    if not isinstance(statement, Rule) or not _is_plain(statement):
        alone = Vocabulary([statement])
        return Mentions(tuple(alone), tuple((name, value) for name in alone for value in alone[name].values))
    if statement.notes.disabled:
        return Mentions((), ())
    tests = atoms(statement.premise or TRUE)
    names, uses = (
        [name for atom in tests for name in names_read(atom)],
        [use for atom in tests for use in _uses(atom)],
    )
    for each in statement.conclusions:
        if isinstance(each, Assignment):
            names += (each.name, *names_in(each.expression))
            uses.append(
                (each.name, "is", None if isinstance(each.expression, (int, float)) else each.expression)
            )
        else:
            names.append(each.target.name)
            uses += _uses(each.target)
    return Mentions(tuple(names), tuple(uses))


def _uses(atom: Atom) -> Iterator[Hashable]:
    if isinstance(atom, (Proposition, Among)):
        yield from ((atom.name, value) for value in tested_values(atom) or (None,))
    elif isinstance(atom, Comparison) and isinstance(atom.right, (int, float)):
        yield atom.left, "is compared", "with a number"
    elif isinstance(atom, Between) and all(isinstance(end, (int, float)) for end in expressions(atom)[1:]):
        yield (atom.expression, "is compared", "with a number") if atom.low <= atom.high else atom  # type: ignore[operator]
    else:
        yield atom


def _sort_values(symbols: dict[str, Symbol], index: MentionIndex, rules: list[Rule]) -> None:
    """The values of an undeclared name stand in the order in which they are first mentioned."""
    touched = {
        name for rule in rules for name in _mentions(rule).names if symbols.get(name) and symbols[name].values
    }
    for symbol in (symbols[name] for name in touched if not symbols[name].domain or symbols[name].subtype):
        unseen: set[Any] = {(symbol.name, value) for value in symbol.values}
        values = []
        for use in filter(unseen.__contains__, chain.from_iterable(index.uses)):
            unseen.remove(use)
            values.append(use[1])  # type: ignore[index]
            if not unseen:
                break
        if values != symbol.values:
            domain = symbol.domain and symbol.domain._replace(values=tuple(values))
            symbols[symbol.name] = replace(symbol, values=values, domain=domain)


def _move_links(symbols: dict[str, Symbol], theory: Theory, edit: Edit) -> bool:
    """Give the concluded names their new rules. The result is whether each is still concluded as it was."""
    statements, start = theory.without_facts, edit.stretch.start
    earlier, later = (
        set(map(id, side)) for side in (statements[:start], statements[start + len(edit.statements) :])
    )
    within = [each for each in edit.statements if isinstance(each, Rule)]
    for name in {link.name for link in _links([*edit.added, *edit.removed])}:
        was = symbols[name]
        before, after = (
            [link for link in was.rules if id(link.rule) in side] if side else [] for side in (earlier, later)
        )
        symbols[name] = now = replace(
            was, rules=[*before, *(link for link in _links(within) if link.name == name), *after]
        )
        if not (was.rules and now.rules) or was.is_defined != now.is_defined:
            return False
        if was.kind.numeric and was.operator != "=":
            return False
    return True


def _links(rules: list[Rule]) -> Iterator[Link]:
    return (Link(rule, each) for rule in rules if not rule.notes.disabled for each in rule.conclusions)


class _Amended(Vocabulary):
    """What is too costly to keep up to date is worked out only if it is wanted."""

    def __init__(self, symbols: dict[str, Any], earlier: Vocabulary, statements: list[Statement]) -> None:
        self.update(symbols)
        self.attributes, self._formulas, self._statements = {}, earlier._formulas, statements

    @cached_property
    def tested(self) -> dict[Atom, None]:  # type: ignore[override]
        return Vocabulary(self._statements).tested
