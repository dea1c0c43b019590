"""Edits to a base. One that holds a mistake, or clashes with the rest, changes nothing."""

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

from kbshell.errors import KbshellError, LanguageError, did_you_mean, listing
from kbshell.language import format_condition, format_statement, link, parse_statements
from kbshell.language.loading import is_prolog, real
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
    Value,
    as_value,
)
from kbshell.model.source import SourceFile
from kbshell.workbench.editing.document import Version, checked
from kbshell.workbench.editing.finding import Finder, Reference, line_span, source_of

if TYPE_CHECKING:
    from kbshell.workbench.editing.renaming import Renaming

Changes: TypeAlias = dict[Any, Sequence[Statement]]


class Editor(Finder):
    def add(self, text: str) -> list[Statement]:
        """Append statements, and return them."""
        self.statements()
        own, home = self._own(), self.home()
        line = line_span(own[-1])[1] + 1 if own else 1
        added = self._excerpt(text.strip("\r\n") + "\n", home, line)
        if own and added and gap_between(own[-1], added[0]):
            added = self._excerpt("\n" + text.strip("\r\n") + "\n", home, line)
        if added:
            self._apply({None: added}, f"adding {_named(added)}")
        return added

    def replace(self, reference: Reference, text: str, comments: bool = True) -> list[Statement]:
        """Put any number of statements in the place of one, and return them. Its `comments` can stay."""
        old = self.find_one(reference)
        source, (first, last) = source_of(old), line_span(old)
        lead, remark = (
            source.file.text[source.lead : source.start],
            source.file.text[source.end : source.trail],
        )
        kept = " ".join([*source.comments, remark.strip()]).strip() if comments else ""
        text = lead + text.strip() + (kept and f"  {kept}") + "\n"
        new = self._excerpt(text, source.file, first - lead.count("\n"))
        crowded = len(new) > 1 and line_span(new[-1])[1] > last
        self._apply({id(old): new}, f"replacing {_named([old])}", renumber=crowded)
        return new

    def delete(self, *references: Reference) -> list[Statement]:
        """Remove statements, and return them."""
        found = self._all(references)
        self._apply({id(each): () for each in found}, f"deleting {_named(found)}")
        return found

    def disable(self, *references: Reference) -> list[Statement]:
        """Keep rules in the file, but out of all reasoning."""
        return self._switch(references, disabled=True)

    def enable(self, *references: Reference) -> list[Statement]:
        return self._switch(references, disabled=False)

    def _switch(self, references: Sequence[Reference], disabled: bool) -> list[Statement]:
        rules = [each for each in self._all(references) if isinstance(each, Rule)]
        if not rules:
            raise KbshellError("Only a rule can be disabled or enabled.")
        changes: Changes = {
            id(rule): [replace(rule, notes=rule.notes._replace(disabled=disabled))] for rule in rules
        }
        self._apply(changes, f"{'disabling' if disabled else 'enabling'} {_named(rules)}")
        return [new[0] for new in changes.values()]

    def reweight(
        self, reference: Reference, weight: float | tuple[float, float] | str | None, conclusion: str = ""
    ) -> Statement:
        """Give a rule a weight, a pair (ls, ln), or with None no weight. It changes a prior too.

        A rule with several conclusions needs to be told which, as in `"loan = grant"`.
        """
        old = self.find_one(reference)
        weight = _weight(weight)
        new: Statement
        if isinstance(old, Prior):
            if not isinstance(weight, (int, float)):
                raise KbshellError("A prior is one number between 0 and 1.")
            new = replace(_parsed(f"prior {format_condition(old.target)} {weight}."), source=old.source)
        elif isinstance(old, Rule):
            chosen = _chosen(old, conclusion)
            conclusions = (
                replace(chosen, weight=weight) if each is chosen else each for each in old.conclusions
            )
            new = replace(old, conclusions=tuple(conclusions))
        else:
            raise KbshellError("Only a rule or a prior has a weight.")
        self._apply({id(old): [new]}, f"reweighting {_named([old])}")
        return new

    def rename(self, old: Value, new: Value, of: str | None = None) -> list[Statement]:
        """Respell a name, a relation or a label everywhere; or a value `of` an attribute.

        If `new` is in use, the two become one, which is how a typo is mended. Returns what changed.
        """
        from kbshell.workbench.editing.renaming import Renaming

        renaming = Renaming(as_value(old), as_value(new), of) if of else Renaming(old, new)
        if new == "":
            raise KbshellError("A name cannot be empty.")
        changes: Changes = {id(was): [now] for was, now in self._renamed(renaming)}
        vocabulary = self.theory.vocabulary
        known = vocabulary[of].values if of and of in vocabulary else vocabulary
        if not changes:
            what = f"`{of} = {old}`" if of else f"`{old}`"
            raise KbshellError(f"Nothing mentions {what}. {did_you_mean(old, known)}".strip())
        self._apply(changes, f"renaming {old} to {new}", None if renaming.new in known else renaming)
        return [now[0] for now in changes.values()]

    def rewrite(self, text: str, file: Path | None = None) -> None:
        """Give the main file, or an included one, a whole new text."""
        draft = self.draft()
        if file is None:
            draft.home.text = text
        else:
            draft.included[real(file)] = text
        self._advance(Version(self._parse(draft), self.path, f"editing {file.name if file else 'the base'}"))

    def _all(self, references: Sequence[Reference]) -> list[Statement]:
        return list({id(each): each for reference in references for each in self.find(reference)}.values())

    def _excerpt(self, text: str, within: SourceFile, line: int) -> list[Statement]:
        text = re.sub(r"\r\n?|\n", newline_of(self.theory.statements), text)
        statements, mistakes = parse_statements(Excerpt(text, within, line))
        if mistakes:
            raise LanguageError(mistakes)
        return statements

    def _apply(
        self, changes: Changes, step: str, renaming: "Renaming | None" = None, renumber: bool = False
    ) -> None:
        """Replace statements, keyed by `id`. Under None are those to append."""
        home = self.home()
        groups = by_file(self.theory, home.path)
        for path, own in groups.items():
            if path and is_prolog(path) and any(id(each) in changes for each in own):
                raise KbshellError(f"{path.name} is an included Prolog file, which is not edited from here.")
            groups[path] = [new for old in own for new in changes.get(id(old), (old,))]
        groups[None] += changes.get(None, ())
        theory = self.theory.replaced(changes).extended(changes.get(None, ()))
        if renumber or theory.all(Include) != self.theory.all(Include):
            theory = self._parse(self._draft_of(groups, home, self.path))
        else:
            theory = checked(link(theory.statements))
        self._advance(Version(theory, self.path, step, renaming))


def _named(statements: Sequence[Statement]) -> str:
    shown = [each for each in statements if not isinstance(each, Comment)] or statements
    return f"`{format_statement(shown[0], None)}`" if len(shown) == 1 else f"{len(shown):,} statements"


def _parsed(text: str) -> Statement:
    statements, mistakes = parse_statements(SourceFile(text, ""))
    if mistakes or len(statements) != 1:
        cause = f"{mistakes[0].message} " if mistakes else ""
        raise KbshellError(f"{cause}A weight is written like `0.8` or `ls 12, ln 0.8`.")
    return statements[0]


def _weight(weight: float | tuple[float, float] | str | None) -> float | Factors | None:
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
