"""What two theories say differently. Layout, comments, order, labels and spelling do not count."""

from collections import Counter
from collections.abc import Hashable, Iterable, Iterator
from dataclasses import replace
from typing import Any, NamedTuple

from kbshell.language import format_statement
from kbshell.language.lowering import lowered
from kbshell.logic.normal import RuleClaim, claim_of, effect_of, normal
from kbshell.logic.regions import Space
from kbshell.model import (
    Ask,
    Comment,
    Conclusion,
    Constraint,
    Currency,
    Define,
    Exclude,
    Goal,
    Include,
    Label,
    Monotone,
    Prior,
    Proposition,
    Rule,
    Statement,
    TableRelation,
    Test,
    Theory,
    Title,
    UseCalculus,
    conjuncts,
    names_tested,
)
from kbshell.model.tables import row_of
from kbshell.workbench.pairing import Pairing
from kbshell.workbench.rows import Pair, differing_cells, differing_facts, differing_rows

KINDS = ("added", "removed", "reweighted", "changed")
_ADVICE = Proposition("(advice)")  # what a rule that only says something is about


class Change(NamedTuple):
    """One difference. A rule stands here with just the one conclusion that differs."""

    kind: str  # one of KINDS; a rule is `changed` when its premise or formula is
    old: Statement | None
    new: Statement | None

    @property
    def cells(self) -> list[tuple[str, str, str]] | None:
        """For two versions of a table's row: the header, old and new text of each cell that differs."""
        was, now = (statement and row_of(statement) for statement in (self.old, self.new))
        if self.old and self.new and was and now and was.table.cells is not now.table.cells:
            return differing_cells(self.old, self.new)
        return None

    def to_json(self) -> dict[str, Any]:
        facts: dict[str, Any] = {"kind": self.kind, "rule": isinstance(self.new or self.old, Rule)}
        for side, statement in (("old", self.old), ("new", self.new)):
            place = statement and statement.locate()
            facts |= {
                side: statement and format_statement(statement, None),
                f"{side}_line": place and place.line,
                f"{side}_place": place and str(place),
            }
        if self.cells is not None:
            facts["cells"] = [dict(zip(("column", "old", "new"), each)) for each in self.cells]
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
    """The statements and rows added, removed, reweighted and changed. A disabled rule counts as absent."""
    tables = Pairing(old.tables, new.tables)
    versions = tables.by(lambda table: (frozenset(table.outputs), table.sheet))
    versions += tables.by_any(lambda table: table.outputs)
    compared = {table.id for pair in versions for table in pair}
    changes = _statement_changes(_singles(old, compared), _singles(new, compared))
    space = Space(lowered(new).theory.vocabulary) if versions else None
    pairs: list[Pair] = []
    for was, now in versions:
        if was.policy != now.policy:
            pairs.append((was.edited(cells=()), now.edited(cells=())))
        pairs += differing_rows(was, now, space)  # type: ignore[arg-type]
    pairs += differing_facts(old, new) if old.is_relational or new.is_relational else ()
    changes += (
        Change("changed" if was and now else "added" if now else "removed", was, now) for was, now in pairs
    )
    return Diff(sorted(changes, key=lambda change: change.kind == "removed"))


def _statement_changes(old: Iterable[Statement], new: Iterable[Statement]) -> list[Change]:
    statements = Pairing(old, new)
    statements.by(lambda each: each)
    parts = Pairing(
        *([_part(*each) for each in enumerate(side)] for side in (statements.old, statements.new))
    )
    parts.by(lambda part: (part.subject, part.content))
    pairs = [*parts.by(lambda part: part.subject), *parts.by(_label), *parts.by_any(_cores)]
    changes = {part.position: Change("added", None, part.statement) for part in parts.new}
    changes |= {now.position: Change(_kind(was, now), was.statement, now.statement) for was, now in pairs}
    removed = [Change("removed", part.statement, None) for part in parts.old]
    return [changes[position] for position in sorted(changes)] + removed


def _singles(theory: Theory, compared: set[int]) -> Iterator[Statement]:
    """A rule for each conclusion and each advice, and all else but facts and the `compared` tables."""
    of_tables = {
        each.id
        for table in theory.tables
        if table.id in compared
        for each in table.derived
        if not isinstance(each, Prior)
    }
    for statement in theory.without_facts:
        if statement.id in of_tables or isinstance(statement, (Comment, Include)):
            continue
        if not isinstance(statement, Rule):
            yield statement
        elif statement.notes.disabled:
            continue
        elif len(statement.conclusions) + len(statement.advice) == 1:
            yield statement
        else:
            later = statement.notes._replace(doubt=0)  # a rule's doubt counts once
            for at, each in enumerate(statement.conclusions):
                yield replace(
                    statement, conclusions=(each,), advice=(), notes=later if at else statement.notes
                )
            yield from (replace(statement, conclusions=(), advice=(each,)) for each in statement.advice)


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
        case Rule(premise, advice=advice):
            subject = RuleClaim(premise and normal(premise), _ADVICE)
            content = advice, statement.notes.binding
        case Label(name, _, value):
            subject = Label, name, value
        case Monotone(name, _, target):
            subject = Monotone, name, target
        case Exclude(names):
            subject, content = Exclude, frozenset(names)
        case Prior(target):
            subject = Prior, target
        case Constraint(condition, message):
            subject, content = (Constraint, normal(condition)), message
        case Test(title):
            subject = Test, title
        case UseCalculus() | Title() | Currency():
            subject = type(statement).__name__
    return _Part(position, statement, subject, content)


def _label(part: _Part) -> Hashable:
    return part.statement.label if isinstance(part.statement, Rule) else None


def _cores(part: _Part) -> list[Hashable]:
    """The target with all of the premise's conditions, then with all but each, or a lone one's names."""
    if not isinstance(part.subject, RuleClaim) or part.subject.premise is None:
        return []
    conditions = conjuncts(part.subject.premise)
    kept = [conditions, *(conditions[:index] + conditions[index + 1 :] for index in range(len(conditions)))]
    names = frozenset(names_tested(part.subject.premise))
    return [(part.subject.target, core or names) for core in kept if core or names]


def _kind(was: _Part, now: _Part) -> str:
    rule = now.statement
    weighed = isinstance(rule, Rule) and any(isinstance(each, Conclusion) for each in rule.conclusions)
    return "reweighted" if was.subject == now.subject and (weighed or isinstance(rule, Prior)) else "changed"
