"""Takes out of a learned base what reads an excluded name. What an expert wrote is only pointed out."""

from dataclasses import replace

import numpy as np

from kbshell.consultation.wording import rule_text
from kbshell.errors import KbshellError, counted, named
from kbshell.learning.core.missing_amounts import with_missing_amounts
from kbshell.learning.core.rows import RowIdentity
from kbshell.learning.core.unknowns import neutral_to_unknowns, without_blank_rule
from kbshell.learning.learner import AnyExamples, Examples
from kbshell.learning.revision.additive import is_additive
from kbshell.learning.revision.exclusions import excluded_names, readers_of
from kbshell.learning.revision.review import Marks
from kbshell.learning.revision.sums import amount_of, without_remarks
from kbshell.learning.revision.weighting import drawn_by_weight
from kbshell.model import TRUE, Assignment, Compound, Conditional, Let, Rule, Term, Theory, Unknown, as_value
from kbshell.model.rewriting import names_read_by
from kbshell.progress import Monitor


def purged(theory: Theory, examples: AnyExamples, monitor: Monitor) -> Theory:
    """The theory that a revision starts from. It holds whatever the data say, so they are not asked."""
    names, goal = excluded_names(theory), examples.target.name
    if not readers_of(names, theory) or not is_additive(theory, goal):
        return theory
    plain = without_blank_rule(theory)
    own = {rule.id: rule for rule, _ in plain.vocabulary[goal].rules}
    learned = [
        own[each.id]
        for each in readers_of(names, plain)
        if each.id in own and own[each.id].notes.support is not None and not own[each.id].notes.fixed
    ]
    if not learned:
        return theory
    read = named(sorted(names & {name for rule in learned for name in names_read_by(rule)}))
    if len(learned) == len(own):
        raise KbshellError(f"Every rule reads what the base excludes: {read}. Try `learn` again.")
    rest = _without(without_remarks(plain, learned), learned, names, examples)
    was, now = (Marks.of(each, examples).score[0] for each in (theory, rest))
    cost = (
        f"accuracy from {was:.1%} to {now:.1%}"
        if isinstance(examples, Examples)
        else f"R² from {was:.3f} to {now:.3f}"
    )
    monitor.note(
        f"Removed {counted(len(learned), 'learned rule')} on {read}, which the base excludes. "
        f"On these rows that takes {cost}, and the revision starts from there."
    )
    return rest


def _without(plain: Theory, learned: list[Rule], names: set[str], examples: AnyExamples) -> Theory:
    """Without some rules on these names, and with what allows for missing answers derived again."""
    goal = examples.target.name
    rows = RowIdentity(examples).ordered(np.arange(len(examples)))
    if isinstance(examples, Examples):  # with both its factors, a rule says nothing on average
        rest = plain.replaced({rule.id: [] for rule in learned})
        return neutral_to_unknowns(rest, examples, rows, {rule.id for rule in rest.rules})
    rest = _without_amounts(plain, goal, learned)
    rest = rest.replaced(
        {
            each.id: [replace(each, expression=_answered(each.expression, names))]
            for each in readers_of(names, rest)
            if isinstance(each, Let)
        }
    )
    return with_missing_amounts(rest, goal, drawn_by_weight(examples.take(rows)).inputs)


def _without_amounts(theory: Theory, goal: str, rules: list[Rule]) -> Theory:
    """`always` takes over what the rules added to the average case."""
    own = (rule for rule, _ in theory.vocabulary[goal].rules if not rule.notes.fixed)
    always = next((rule for rule in own if rule.premise == TRUE and amount_of(rule) is not None), None)
    total = sum((amount_of(rule) or 0) * (rule.notes.share or 0) for rule in rules)
    total += (always and amount_of(always)) or 0
    adding = (Assignment(goal, as_value(float(f"{total:.5g}")), "+="),)
    kept = (
        {always.id: [replace(always, conclusions=adding)]} if always else {rules[0].id: [Rule(TRUE, adding)]}
    )
    return theory.replaced({rule.id: [] for rule in rules} | kept)


def _answered(term: Term, names: set[str]) -> Term:
    """The formula of an interval, which no longer widens where one of these names is unknown."""
    if isinstance(term, Conditional) and term.otherwise == 0 and term.condition in [*map(Unknown, names)]:
        return 0
    if not isinstance(term, Compound):
        return term
    parts = tuple(_answered(each, names) for each in term.arguments)
    if term.functor == "+" and parts != term.arguments and 0 in parts:
        return parts[0] or parts[-1]
    return replace(term, arguments=parts)


def note_readers(theory: Theory, monitor: Monitor) -> None:
    """Say which statements still read an excluded name, and why."""
    names = excluded_names(theory)
    if readers := readers_of(names, theory):
        read = named(sorted(names & {name for each in readers for name in names_read_by(each)}))
        others = f" and {counted(len(readers) - 1, 'other')}" if readers[1:] else ""
        monitor.note(
            f"The base excludes {read}, but reads it in `{rule_text(readers[0])}`{others}. "
            "What is fixed or written by hand stays, since only its author can say what should replace it."
        )
