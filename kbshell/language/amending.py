"""Links an edited theory in a fraction of the time, where the edit only adds, removes or changes rules.

If a base still uses each of its names in the same ways, then every name keeps its type, and only the new
rules need checking. They may bring new names and values too. Any other edit is left to `link`.
"""

from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from itertools import compress, count, repeat
from operator import is_
from typing import Any, NamedTuple

from kbshell.language.lowering import Lowered, is_overruled, lowered, note_lowered
from kbshell.language.resolution import Resolver, resolve
from kbshell.language.validation import validate
from kbshell.model import (
    Atom,
    Comment,
    Fact,
    Link,
    Profile,
    Rule,
    Statement,
    Symbol,
    Theory,
    Value,
    Vocabulary,
)
from kbshell.model.dependencies import Dependencies, changed_stretch
from kbshell.model.vocabulary import Use


class Edit(NamedTuple):
    """The stretch of an earlier theory's statements that has changed: what stood there, and what does now."""

    start: int
    old: list[Statement]
    new: list[Statement]


def amended(earlier: Theory, statements: Sequence[Statement]) -> Theory | None:
    """The theory of some statements, most of which are those of an earlier, linked one. None if in doubt."""
    theory = Theory(tuple(statements))
    if earlier.is_relational or theory.all(Fact) or not _same(theory.tables, earlier.tables):
        return None
    edit = _edit(earlier, theory)
    if not all(isinstance(each, (Rule, Comment)) for each in (*edit.old, *edit.new)):
        return None
    resolved = ((each, Resolver(earlier.vocabulary).statement(each)) for each in edit.new)
    if changes := {old.id: [new] for old, new in resolved if new is not old}:
        edit = _edit(earlier, theory := theory.replaced(changes))
    part = Theory((*edit.new, *theory.all(Profile)))
    if part.is_relational or resolve(part) is not part or _repeats_a_label(part, theory):
        return None
    if not (vocabulary := _amended_vocabulary(earlier.vocabulary, edit, part.vocabulary, theory)):
        return None
    dependencies = Dependencies(vocabulary, earlier=earlier.dependencies)
    vars(theory).update(
        vocabulary=vocabulary, dependencies=dependencies, is_relational=False, heritage=earlier.heritage
    )
    if any(validate(theory, part)):
        return None
    if lowered(part).theory is part and (known := _amended_lowering(earlier, edit, theory)):
        note_lowered(theory, known)
    return theory


def _amended_lowering(earlier: Theory, edit: Edit, theory: Theory) -> Lowered | None:
    """The same edit in the lowered theory, if the rules that come and go stand there as they are written."""
    was = lowered(earlier)
    if was.theory is earlier:
        return Lowered(theory)
    rules = (each for each in (*edit.old, *edit.new) if isinstance(each, Rule))
    symbols = (theory.vocabulary.get(each.name) for rule in rules for each in rule.conclusions)
    if any(map(is_overruled, filter(None, symbols))) or any(each.rule.premise is None for each in was.advice):
        return None
    statements = was.theory.statements
    if edit.old:
        start = next(compress(count(), map(is_, statements, repeat(edit.old[0]))), len(statements))
    elif edit.start == len(earlier.without_facts):
        start = len(statements)
    else:
        return None
    stop = start + len(edit.old)
    if not _same(statements[start:stop], edit.old):
        return None
    now = amended(was.theory, (*statements[:start], *edit.new, *statements[stop:]))
    return replace(was, theory=now) if now else None


def _same(some: Sequence[Statement], others: Sequence[Statement]) -> bool:
    return len(some) == len(others) and all(map(is_, some, others))


def _edit(earlier: Theory, theory: Theory) -> Edit:
    return Edit(*changed_stretch(earlier.without_facts, theory.without_facts))


def _repeats_a_label(part: Theory, theory: Theory) -> bool:
    if not any(rule.label for rule in part.all(Rule)):
        return False
    labels = [rule.label for rule in theory.all(Rule) if rule.label]
    return len(labels) > len(set(labels))


def _amended_vocabulary(
    earlier: Vocabulary, edit: Edit, own: Vocabulary, theory: Theory
) -> Vocabulary | None:
    """`own` is that of the new rules alone. The result is None if an old name might change its type."""
    mentions = [*earlier.mentions]
    mentions[edit.start : edit.start + len(edit.old)] = own.mentions[: len(edit.new)]
    vocabulary = _Amended(theory.without_facts, mentions, earlier, own)
    for name, how in vocabulary.uses.keys() ^ earlier.uses.keys():
        is_new_value = name in own and own[name].has_value(how)
        if name in earlier and not (is_new_value and earlier[name].values):
            return None
    vocabulary.update({name: earlier.get(name) or own[name] for name, _ in vocabulary.uses})
    gone = Vocabulary(edit.old)
    for name in (own.keys() | gone.keys()) & earlier.keys():
        symbol = was = earlier[name]
        if was.values and (not was.domain or was.subtype):
            symbol = _with_values(symbol, own.get(name, was).values, vocabulary.uses)
        removed, added = (each[name].rules if name in each else [] for each in (gone, own))
        if removed or added:
            symbol = replace(symbol, rules=_relinked(was.rules, len(removed), added, edit, theory))
        if symbol.ways != was.ways:
            return None
        vocabulary[name] = symbol
    return vocabulary


def _with_values(symbol: Symbol, more: list[Value], uses: dict[Use, None]) -> Symbol:
    """The values of an undeclared name stand in the order in which they are first mentioned."""
    known = {*symbol.values, *more}
    values: list[Any] = [how for name, how in uses if name == symbol.name and how in known]
    if values == symbol.values:
        return symbol
    domain = symbol.domain and symbol.domain._replace(values=tuple(values))
    return replace(symbol, values=values, domain=domain)


def _relinked(links: list[Link], removed: int, added: list[Link], edit: Edit, theory: Theory) -> list[Link]:
    """A name's links, with those of the edited stretch replaced."""
    before = {each.id for each in theory.without_facts[: edit.start]}
    start = bisect_left(links, True, key=lambda link: link.rule.id not in before)
    return [*links[:start], *added, *links[start + removed :]]


class _Amended(Vocabulary):
    """What is too costly to keep up to date is worked out only if it is wanted."""

    def __init__(
        self, statements: list[Statement], mentions: list[list[Use]], earlier: Vocabulary, own: Vocabulary
    ) -> None:
        self._statements, self.mentions, self.attributes = statements, mentions, {}
        self._formulas = earlier._formulas | own._formulas

    @cached_property
    def tested(self) -> dict[Atom, list[Use]]:  # type: ignore[override]
        return Vocabulary(self._statements).tested
