"""What two theories say differently. Layout, comments, order, labels and spelling do not count."""

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, TypeAlias, TypeVar

from kbshell.data.table import Numeric
from kbshell.errors import Location
from kbshell.language import format_statement
from kbshell.language.loading import path_of
from kbshell.logic.normal import RuleClaim, claim_of, effect_of, normal
from kbshell.model import (
    Ask,
    Assignment,
    Comment,
    Constraint,
    Define,
    Fact,
    Goal,
    Include,
    Prior,
    Relation,
    Rule,
    Statement,
    TableRelation,
    Term,
    Test,
    Theory,
    UseCalculus,
    Variable,
    atoms,
    conjuncts,
    names_read,
)

KINDS = ("added", "removed", "reweighted", "changed")

T = TypeVar("T")
_Tuples: TypeAlias = dict[tuple[Term, ...], tuple[Statement, int]]  # each with what states it, and its row
_EMPTY = Variable("_")


@dataclass(frozen=True, slots=True)
class TableRow(Fact):
    """A fact that is a row of a relation's file. Its header counts as row 1."""

    place: Location

    def locate(self, *words: object) -> Location:
        return self.place


class Change(NamedTuple):
    """One difference. A rule stands here with just the one conclusion that differs."""

    kind: str  # one of KINDS; a rule is `changed` when its premise or formula is
    old: Statement | None
    new: Statement | None

    def to_json(self) -> dict[str, Any]:
        facts: dict[str, Any] = {"kind": self.kind, "rule": isinstance(self.new or self.old, Rule)}
        for side, statement in (("old", self.old), ("new", self.new)):
            place = statement and statement.locate()
            facts |= {
                side: statement and format_statement(statement, None),
                f"{side}_line": place and place.line,
            }
        return facts


class Diff(NamedTuple):
    """The changes in the order of the new theory, then what is gone."""

    changes: list[Change]

    def __bool__(self) -> bool:
        return bool(self.changes)

    def of(self, kind: str) -> list[Change]:
        return [change for change in self.changes if change.kind == kind]

    def summary(self) -> str:
        """`2 added, 1 reweighted`."""
        counts = Counter(change.kind for change in self.changes)
        return ", ".join(f"{counts[kind]:,} {kind}" for kind in KINDS if counts[kind]) or "no difference"

    def to_json(self) -> dict[str, Any]:
        return {kind: [change.to_json() for change in self.of(kind)] for kind in KINDS}


class _Part(NamedTuple):
    """A declaration, a fact, or one conclusion of a rule: what it is about, and what it says of that."""

    position: int
    statement: Statement
    subject: Hashable
    content: Hashable


def diff(old: Theory, new: Theory) -> Diff:
    """The rules and declarations added, removed, reweighted and changed. A disabled rule counts as absent."""
    _, before, after = _match(list(_singles(old)), list(_singles(new)), lambda each: each)
    before, after = _with_rows(old, new, before, after)
    gone, come = ([_part(*each) for each in enumerate(side)] for side in (before, after))
    _, gone, come = _match(gone, come, lambda part: (part.subject, part.content))
    reweighted, gone, come = _match(gone, come, lambda part: part.subject)
    relabelled, gone, come = _match(gone, come, _label)
    refined = _refinements(gone, come)
    paired = {id(part) for pair in refined for part in pair}
    changes = {part.position: Change("added", None, part.statement) for part in come}
    for was, now in (*reweighted, *relabelled, *refined):
        changes[now.position] = Change(_kind(was, now), was.statement, now.statement)
    removed = [Change("removed", part.statement, None) for part in gone if id(part) not in paired]
    return Diff([changes[position] for position in sorted(changes)] + removed)


def _singles(theory: Theory) -> Iterator[Statement]:
    for statement in theory.statements:
        if not isinstance(statement, Rule):
            yield from () if isinstance(statement, (Comment, Include)) else (statement,)
        elif len(statement.conclusions) == 1 and not statement.notes.disabled:
            yield statement
        elif not statement.notes.disabled:
            yield from (replace(statement, conclusions=(each,)) for each in statement.conclusions)


def _with_rows(
    old: Theory, new: Theory, before: list[Statement], after: list[Statement]
) -> tuple[list[Statement], list[Statement]]:
    """Facts are a set, whether they are written out or are the rows of a relation's file."""
    if not (old.all(TableRelation) or new.all(TableRelation)):
        return before, after
    was, now = _tuples(old), _tuples(new)

    def side(statements: list[Statement], own: _Tuples, other: _Tuples) -> list[Statement]:
        facts = (_fact(key, *origin) for key, origin in own.items() if key not in other)
        return [*(each for each in statements if not isinstance(each, Fact)), *facts]

    return side(before, was, now), side(after, now, was)


def _tuples(theory: Theory) -> _Tuples:
    from kbshell.data.reading import read_table  # polars is slow to import

    found: _Tuples = {(each.relation.name, *each.relation.arguments): (each, 0) for each in theory.all(Fact)}
    for relation in theory.all(TableRelation):
        table = read_table(path_of(relation))
        columns = [table[name] for name in relation.columns] or list(table)
        nominal = (each.as_nominal() if isinstance(each, Numeric) else each for each in columns)
        cells = (map((*each.values, _EMPTY).__getitem__, each.codes.tolist()) for each in nominal)
        for row, arguments in enumerate(zip(*cells), 1):
            found.setdefault((relation.name, *arguments), (relation, row))
    return found


def _fact(key: tuple[Term, ...], origin: Statement, row: int) -> Statement:
    if not isinstance(origin, TableRelation):
        return origin
    return TableRow(Relation(origin.name, key[1:]), Location(str(path_of(origin)), row + 1, 1, 0, ""))


def _part(position: int, statement: Statement) -> _Part:
    subject: Hashable = (type(statement).__name__, getattr(statement, "name", statement))
    content: Hashable = statement
    match statement:
        case Rule(conclusions=(conclusion,)):
            subject, content = claim_of(statement, conclusion), effect_of(statement, conclusion)
        case Ask(domain=domain) | Goal(domain=domain) | Define(domain=domain) if domain:
            content = replace(
                statement, domain=domain._replace(values=tuple(sorted(domain.values, key=repr)))
            )
        case TableRelation(columns=columns):
            content = columns  # its rows are compared, wherever they are kept
        case Fact(relation):
            subject = content = relation
        case Prior(target):
            subject = Prior, target
        case Constraint(condition, message):
            subject, content = (Constraint, normal(condition)), message
        case Test(title):
            subject = Test, title
        case UseCalculus():
            subject = UseCalculus
    return _Part(position, statement, subject, content)


def _match(
    old: list[T], new: list[T], key: Callable[[T], Hashable]
) -> tuple[list[tuple[T, T]], list[T], list[T]]:
    """Pairs with one key, unless it is None, and what is left on either side."""
    waiting: dict[Hashable, list[int]] = defaultdict(list)
    for index in reversed(range(len(old))):
        waiting[key(old[index])].append(index)
    waiting.pop(None, None)
    pairs, unmatched = {}, []
    for each in new:
        if candidates := waiting.get(key(each)):
            pairs[candidates.pop()] = each
        else:
            unmatched.append(each)
    left = [each for index, each in enumerate(old) if index not in pairs]
    return [(old[index], each) for index, each in pairs.items()], left, unmatched


def _label(part: _Part) -> Hashable:
    return part.statement.label if isinstance(part.statement, Rule) else None


def _refinements(gone: list[_Part], come: list[_Part]) -> list[tuple[_Part, _Part]]:
    """Rules for one target whose premises differ in one condition, added, dropped or replaced."""
    waiting: dict[Hashable, list[_Part]] = defaultdict(list)
    for part in reversed(gone):
        for core in _cores(part):
            waiting[core].append(part)
    pairs: dict[int, tuple[_Part, _Part]] = {}
    for part in come:
        for near in (waiting.get(core, []) for core in _cores(part)):
            while near and near[-1].position in pairs:
                near.pop()
            if near:
                pairs[near[-1].position] = near[-1], part
                break
    return list(pairs.values())


def _cores(part: _Part) -> list[Hashable]:
    """The target with all of the premise's conditions, then with all but each, or a lone one's names."""
    if isinstance(part.subject, Relation):  # a fact with all but one of its arguments, the last first
        name, arguments = part.subject.name, part.subject.arguments
        places = reversed(range(len(arguments))) if len(arguments) > 1 else ()
        cores: list[Hashable] = [(name, at, arguments[:at], arguments[at + 1 :]) for at in places]
        return cores if isinstance(part.statement, TableRow) else []
    if not isinstance(part.subject, RuleClaim) or part.subject.premise is None:
        return []
    conditions = conjuncts(part.subject.premise)
    kept = [conditions, *(conditions[:index] + conditions[index + 1 :] for index in range(len(conditions)))]
    names = frozenset(name for atom in atoms(part.subject.premise) for name in names_read(atom))
    return [(part.subject.target, core or names) for core in kept if core or names]


def _kind(was: _Part, now: _Part) -> str:
    rule = now.statement
    weighed = isinstance(rule, Rule) and not isinstance(rule.conclusions[0], Assignment)
    return "reweighted" if was.subject == now.subject and (weighed or isinstance(rule, Prior)) else "changed"
