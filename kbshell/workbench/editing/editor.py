"""Edits to a base. One that holds a mistake, or clashes with the rest, changes nothing.

`KnowledgeBase` has a method for each, which says what it does.
"""

import dataclasses
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any, TypeAlias

from kbshell.errors import KbshellError, did_you_mean, listing
from kbshell.language import format_condition, format_statement, parse_statements
from kbshell.language.analysis import Mention
from kbshell.language.loading import is_prolog, real, relink
from kbshell.language.parser import statements_in
from kbshell.language.printer import gap_between, newline_of
from kbshell.language.splitting import Excerpt, by_file
from kbshell.model import (
    Comment,
    Conclusion,
    Factors,
    Include,
    Prior,
    Rule,
    Statement,
    Theory,
    Value,
    as_value,
)
from kbshell.model.heading import score_comments
from kbshell.model.source import SourceFile
from kbshell.model.tables import DecisionTable
from kbshell.workbench.editing.document import Document, Version, checked
from kbshell.workbench.editing.finding import (
    Reference,
    find,
    find_one,
    line_span,
    mentions,
    own_statements,
    source_of,
)
from kbshell.workbench.editing.renaming import Renaming, applied, check_tables, renamed_tables, respelt

Weight: TypeAlias = float | tuple[float, float] | str | None
Changes: TypeAlias = dict[Any, Sequence[Statement]]


def add(document: Document, text: str) -> list[Statement]:
    document.statements()
    own, home = own_statements(document), document.home()
    line = line_span(own[-1])[1] + 1 if own else 1
    added = _excerpt(document, text.strip("\r\n") + "\n", home, line)
    if own and added and gap_between(own[-1], added[0]):
        added = _excerpt(document, "\n" + text.strip("\r\n") + "\n", home, line)
    if added:
        _apply(document, {None: added}, f"adding {_named(added)}")
    return added


def replace(document: Document, reference: Reference, text: str, comments: bool = True) -> list[Statement]:
    old = find_one(document, reference)
    source, (first, last) = source_of(old), line_span(old)
    lead, remark = (
        source.file.text[source.lead : source.start],
        source.file.text[source.end : source.trail],
    )
    kept = " ".join([*source.comments, remark.strip()]).strip() if comments else ""
    text = lead + text.strip() + (kept and f"  {kept}") + "\n"
    new = _excerpt(document, text, source.file, first - lead.count("\n"))
    crowded = len(new) > 1 and line_span(new[-1])[1] > last
    _apply(document, {old.id: new}, f"replacing {_named([old])}", renumber=crowded)
    return new


def delete(document: Document, references: Sequence[Reference]) -> list[Statement]:
    found = _all(document, references)
    _apply(document, {each.id: () for each in found}, f"deleting {_named(found)}")
    return found


def switch(document: Document, references: Sequence[Reference], disabled: bool) -> list[Statement]:
    rules = [each for each in _all(document, references) if isinstance(each, Rule)]
    if not rules:
        raise KbshellError("Only a rule can be disabled or enabled.")
    changes: Changes = {
        rule.id: [rule.edited(notes=rule.notes._replace(disabled=disabled))] for rule in rules
    }
    _apply(document, changes, f"{'disabling' if disabled else 'enabling'} {_named(rules)}")
    return [new[0] for new in changes.values()]


def reweight(document: Document, reference: Reference, weight: Weight, conclusion: str = "") -> Statement:
    old = find_one(document, reference)
    weight = _weight(weight)
    new: Statement
    if isinstance(old, Prior):
        if not isinstance(weight, (int, float)):
            raise KbshellError("A prior is one number between 0 and 1.")
        new = old.edited(probability=_probability(weight))
    elif isinstance(old, Rule):
        chosen = _chosen(old, conclusion)
        conclusions = (
            dataclasses.replace(chosen, weight=weight) if each is chosen else each for each in old.conclusions
        )
        new = old.edited(conclusions=tuple(conclusions))
    else:
        raise KbshellError("Only a rule or a prior has a weight.")
    _apply(document, {old.id: [new]}, f"reweighting {_named([old])}")
    return new


def rename(document: Document, old: Value, new: Value, of: str | None = None) -> list[Statement]:
    renaming = Renaming(as_value(old), as_value(new), of) if of else Renaming(old, new)
    if new == "":
        raise KbshellError("A name cannot be empty.")
    if of is None and (symbol := document.theory.vocabulary.get(str(old))) and symbol.is_today:
        raise KbshellError("`today` is the date of the case only under that name, so it cannot be renamed.")
    changes: Changes = {
        each.id: _renamed(each, found, renaming)
        for each, found in mentions(document, renaming.targets)
        if not isinstance(each, DecisionTable)
    }
    changes |= {was.id: [now] for was, now in renamed_tables(document.theory, renaming)}
    vocabulary = document.theory.vocabulary
    known = vocabulary[of].values if of and of in vocabulary else vocabulary
    if not changes:
        what = f"`{of} = {old}`" if of else f"`{old}`"
        raise KbshellError(f"Nothing mentions {what}. {did_you_mean(old, known)}".strip())
    theory = _changed(document, changes)
    check_tables(document.theory, theory, renaming)
    document.advance(
        Version(
            theory, document.path, f"renaming {old} to {new}", None if renaming.new in known else renaming
        )
    )
    return [now[0] for now in changes.values()]


def _renamed(statement: Statement, found: list[Mention], renaming: Renaming) -> list[Statement]:
    """The statement with its new spelling, and its layout and comments as they were."""
    source, file = source_of(statement), found[0].file
    text = applied(file.text, (respelt(each, renaming.old, renaming.new) for each in found))
    lead, end = source.file.text[source.lead : source.start], source.file.text[source.end : source.trail]
    text = lead + text.replace("\n", newline_of([statement])) + end[len(end.rstrip()) :]
    excerpt = Excerpt(text, source.file, line_span(statement)[0] - lead.count("\n"))
    excerpt.prolog = file.prolog
    new = statements_in(excerpt)[-1]
    object.__setattr__(new, "id", statement.id)  # it is still ours alone
    return [new]


def rewrite(document: Document, text: str, file: Path | None = None) -> None:
    draft = document.draft()
    if file is None:
        draft.home.text = text
    else:
        draft.included[real(file)] = text
    document.advance(
        Version(document.parsed(draft), document.path, f"editing {file.name if file else 'the base'}")
    )


def _all(document: Document, references: Sequence[Reference]) -> list[Statement]:
    return list({each.id: each for reference in references for each in find(document, reference)}.values())


def _excerpt(document: Document, text: str, within: SourceFile, line: int) -> list[Statement]:
    text = re.sub(r"\r\n?|\n", newline_of(document.theory.statements), text)
    return statements_in(Excerpt(text, within, line))


def _apply(document: Document, changes: Changes, step: str, renumber: bool = False) -> None:
    document.advance(Version(_changed(document, changes, renumber), document.path, step))


def _changed(document: Document, changes: Changes, renumber: bool = False) -> Theory:
    """Replace statements, keyed by `id`. Under None are those to append."""
    home = document.home()
    if (score := score_comments(document.theory)) and _touches_rules(document.theory, changes):
        changes = {**{each.id: [] for each in score}, **changes}  # it was the score of another base
    groups = by_file(document.theory, home.path)
    for path, own in groups.items():
        if path and is_prolog(path) and any(each.id in changes for each in own):
            raise KbshellError(f"{path.name} is an included Prolog file, which is not edited from here.")
    replacements = {key: new for key, new in changes.items() if key is not None}
    theory = document.theory.replaced(replacements).extended(changes.get(None, ()))
    if renumber or theory.all(Include) != document.theory.all(Include):
        for path, own in groups.items():
            groups[path] = [new for old in own for new in changes.get(old.id, (old,))]
        groups[None] += changes.get(None, ())
        return document.parsed(document.draft_of(groups, home, document.path))
    return checked(relink(document.theory, theory.statements))


def _touches_rules(theory: Theory, changes: Changes) -> bool:
    added = (each for new in changes.values() for each in new)
    old = (each for each in theory.statements if each.id in changes)
    return any(isinstance(each, (Rule, Prior)) for each in (*added, *old))


def _named(statements: Sequence[Statement]) -> str:
    shown = [each for each in statements if not isinstance(each, Comment)] or statements
    return f"`{format_statement(shown[0], None)}`" if len(shown) == 1 else f"{len(shown):,} statements"


def _parsed(text: str) -> Statement:
    statements, mistakes = parse_statements(SourceFile(text, ""))
    if mistakes or len(statements) != 1:
        cause = f"{mistakes[0].message} " if mistakes else ""
        raise KbshellError(f"{cause}A weight is written like `0.8` or `ls 12, ln 0.8`.")
    return statements[0]


def _probability(number: float) -> float:
    prior = _parsed(f"prior p {number}.")
    assert isinstance(prior, Prior)
    return prior.probability


def _weight(weight: Weight) -> float | Factors | None:
    """The language itself says what a weight may be."""
    if weight is None:
        return None
    text = "ls {}, ln {}".format(*weight) if isinstance(weight, tuple) else str(weight).strip("() ")
    match _parsed(f"p ({text})."):
        case Rule(conclusions=(Conclusion(weight=read),)):
            return read
    raise KbshellError(f"`{weight}` is not a weight.")


def _chosen(rule: Rule, conclusion: str) -> Conclusion:
    weighable = {
        format_condition(each.target): each for each in rule.conclusions if isinstance(each, Conclusion)
    }
    if not weighable:
        raise KbshellError("A computed conclusion takes no weight.")
    wanted = "".join(conclusion.split())
    found = [
        each for text, each in weighable.items() if wanted in ("", each.target.name, "".join(text.split()))
    ]
    if len(found) != 1:
        raise KbshellError(f"Say which conclusion: {listing(f'`{text}`' for text in weighable)}.")
    return found[0]
