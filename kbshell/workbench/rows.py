"""How the rows of two versions of a decision table, or of a relation's file, differ."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Hashable, Iterator
from dataclasses import dataclass, replace
from typing import TypeAlias

from kbshell.data.table import Numeric
from kbshell.engine.relations.facts import columns_of
from kbshell.errors import Location
from kbshell.language.loading import path_of
from kbshell.language.tables.literals import spelling_key
from kbshell.logic.boxes import boxes_of, overlap
from kbshell.logic.normal import normal
from kbshell.logic.regions import Space
from kbshell.model import Assignment, Fact, Relation, Rule, Statement, TableRelation, Term, Theory, Variable
from kbshell.model.tables import DecisionTable, RowSource, row_of
from kbshell.workbench.pairing import Pairing, all_but_one

Pair: TypeAlias = tuple[Statement | None, Statement | None]

_EMPTY = Variable("_")


@dataclass(frozen=True, slots=True)
class RelationRow(Fact):
    """A fact that is a row of a relation's file."""

    place: Location

    def locate(self, *words: object) -> Location:
        return self.place


def differing_facts(old: Theory, new: Theory) -> Iterator[Pair]:
    """Facts are a set, except that a sum counts each of the equal rows of a file."""
    was, now = _facts(old), _facts(new)
    gone = [_fact(key, *was[key]) for key in was if key not in now]
    facts = Pairing(gone, [_fact(key, *now[key]) for key in now if key not in was])
    yield from facts.by_any(_cores)
    yield from ((None, each) for each in facts.new)
    yield from ((each, None) for each in facts.old)


def _cores(fact: Fact) -> list[Hashable]:
    keys = all_but_one(fact.relation.arguments) if isinstance(fact, RelationRow) else ()
    return [(fact.relation.name, key) for key in keys]


def _facts(theory: Theory) -> dict[tuple[Term, ...], tuple[Fact | TableRelation, int]]:
    """Each tuple after the number of its copy, with what states it and with its row."""
    found: dict[tuple[Term, ...], tuple[Fact | TableRelation, int]] = {}
    found |= {(1, each.relation.name, *each.relation.arguments): (each, 0) for each in theory.all(Fact)}
    for relation in theory.all(TableRelation):
        columns = columns_of(relation, theory)
        nominal = (each.as_nominal() if isinstance(each, Numeric) else each for each in columns)
        cells = (map((*each.values, _EMPTY).__getitem__, each.codes.tolist()) for each in nominal)
        copies = Counter[tuple[Term, ...]]()
        for row, arguments in enumerate(zip(*cells), 1):
            copies[arguments] += 1
            found.setdefault((copies[arguments], relation.name, *arguments), (relation, row))
    return found


def _fact(key: tuple[Term, ...], origin: Fact | TableRelation, row: int) -> Fact:
    if isinstance(origin, Fact):
        return origin
    place = Location(str(path_of(origin)), row + 1, 1, 0, "", f"data row {row}")
    return RelationRow(Relation(origin.name, key[2:]), place)


def differing_rows(old: DecisionTable, new: DecisionTable, space: Space) -> Iterator[Pair]:
    """The rows that were changed, added or removed, and those whose move changes which row is first."""
    before, after = _rows(old), _rows(new)
    rows = Pairing(before, after)
    same = rows.by(lambda row: (row.premise, _results(row)))
    rows.old, rows.new = ([_normal(row) for row in side] for side in (rows.old, rows.new))
    same += rows.by(lambda row: (row.premise, _results(row)))
    changed = rows.by(lambda row: (row.premise,))
    changed += rows.by_any(lambda row: all_but_one(tuple(_texts(row).items())))
    changed += rows.by(lambda row: (_results(row), _source(row).row))
    if new.policy == "first":
        changed += _moved(same, [*same, *changed], space)
    pairs: list[Pair] = [*changed, *((None, row) for row in rows.new)]
    yield from sorted(pairs, key=lambda pair: _position(pair[1]))
    yield from ((row, None) for row in rows.old)


def differing_cells(old: Statement, new: Statement) -> list[tuple[str, str, str]]:
    """The header, the old and the new text of each cell that differs between two versions of a row."""
    was, now = _texts(old), _texts(new)
    headers = {spelling_key(header): header for row in (old, new) for header in _source(row).texts}
    texts = ((header, was.get(key, "-"), now.get(key, "-")) for key, header in headers.items())
    return [each for each in texts if each[1] != each[2]]


def _source(row: Statement | None) -> RowSource:
    source = row_of(row) if row else None
    assert source is not None
    return source


def _position(row: Statement | None) -> tuple[int, int]:
    return _source(row).row, _source(row).column or 0


def _texts(row: Statement) -> dict[str, str]:
    return {spelling_key(header): text or "-" for header, text in _source(row).texts.items()}


def _rows(table: DecisionTable) -> list[Rule]:
    """One rule for each row, without what comes only from its place among the others."""
    rows: dict[RowSource, Rule] = {}
    for rule in table.rules:
        source = _source(rule)
        if source in rows:
            rule = rule.edited(conclusions=rows[source].conclusions + rule.conclusions)
        if table.policy == "first":
            rule = rule.edited(premise=source.premise, notes=rule.notes._replace(priority=0))
        rows[source] = rule
    return [rule for rule in rows.values() if not rule.notes.disabled]


def _normal(row: Rule) -> Rule:
    return row.edited(premise=row.premise and normal(row.premise))


def _results(row: Rule) -> Hashable:
    plain = (
        replace(each, operator="=") if isinstance(each, Assignment) else each for each in row.conclusions
    )
    return frozenset(plain), row.notes.binding


def _moved(
    same: list[tuple[Rule, Rule]], paired: list[tuple[Rule, Rule]], space: Space
) -> list[tuple[Rule, Rule]]:
    """Of the fewest rows that must have moved, those that passed a rival."""
    paired = sorted(paired, key=lambda pair: _position(pair[1]))
    places = [_position(was) for was, _ in paired]
    stayed, unchanged = _longest_rise(places), {new.id for _, new in same}
    if len(stayed) == len(paired):
        return []
    boxes = [boxes_of(space.formula(now.premise)) if now.premise else [] for _, now in paired]

    def are_rivals(one: int, other: int) -> bool:
        passed = (one < other) != (places[one] < places[other])
        if not passed or one == other or not any(overlap(a, b) for a in boxes[one] for b in boxes[other]):
            return False
        return _results(paired[one][1]) != _results(paired[other][1])

    moved = [at for at in range(len(paired)) if at not in stayed and paired[at][1].id in unchanged]
    is_affordable = len(moved) * len(paired) < 2_000_000
    return [
        paired[at]
        for at in moved
        if not is_affordable or any(are_rivals(at, each) for each in range(len(paired)))
    ]


def _longest_rise(places: list[tuple[int, int]]) -> set[int]:
    """The indices of a longest increasing subsequence."""
    ends: list[int] = []
    before: list[int | None] = []
    for at, place in enumerate(places):
        length = bisect_left(ends, place, key=places.__getitem__)
        before.append(ends[length - 1] if length else None)
        ends[length : length + 1] = [at]
    kept, last = set(), ends[-1] if ends else None
    while last is not None:
        kept.add(last)
        last = before[last]
    return kept
