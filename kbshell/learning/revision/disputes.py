"""Tells of the rules that the data speak against, but that a revision must leave as they are."""

from collections.abc import Iterable, Iterator

from kbshell.consultation.wording import rule_text
from kbshell.errors import counted
from kbshell.learning.learner import Examples
from kbshell.learning.revision.additive import is_additive
from kbshell.learning.revision.editing import is_soft
from kbshell.learning.revision.evidence import Evidence, evidence_for, is_only_for_gaps
from kbshell.learning.revision.objective import upstream
from kbshell.model import Rule, Theory, names_tested
from kbshell.progress import Monitor
from kbshell.workbench.diff import Change


def note_disputes(theory: Theory, changes: list[Change], examples: Examples, monitor: Monitor) -> None:
    goal = examples.target.name
    fixed = [rule for each in upstream(theory, goal) for rule, _ in each.rules if rule.notes.fixed]
    new_subjects = _new_subjects(changes)
    for rule, seen in _with_evidence(fixed, theory, examples):
        if seen.rows * (seen.observed - seen.after) ** 2 > 9 * seen.after * (1 - seen.after) + 1e-9:
            monitor.note(_dispute("fixed", rule, seen))  # it is off by over three standard errors
        elif any(names <= {*names_tested(rule.premise)} for names in new_subjects):
            monitor.note(
                f"A new rule tests the same names as the fixed rule `{rule_text(rule)}`, and may offset it."
            )
    own = theory.vocabulary[goal].rules
    hard = [rule for rule, each in own if rule.conditional and not (rule.notes.fixed or is_soft(each))]
    for rule, seen in _with_evidence(hard if hard and is_additive(theory, goal) else [], theory, examples):
        if abs(seen.observed - seen.after) > 0.5:
            monitor.note(f"{_dispute('hard', rule, seen)} In a learned base, only you change such a rule.")


def _with_evidence(
    rules: Iterable[Rule], theory: Theory, examples: Examples
) -> Iterator[tuple[Rule, Evidence]]:
    rules = {rule.id: rule for rule in rules}.values()
    found = evidence_for([Change("reweighted", rule, rule) for rule in rules], theory, theory, examples)
    return ((rule, seen) for rule, seen in zip(rules, found) if seen and seen.rows)


def _new_subjects(changes: list[Change]) -> list[set[str]]:
    """The names that each new rule tests."""
    added = (each.new for each in changes if not (each.old or is_only_for_gaps(each)))
    return [{*names_tested(rule.premise)} for rule in added if isinstance(rule, Rule) and rule.conditional]


def _dispute(kind: str, rule: Rule, seen: Evidence) -> str:
    found = f"{seen.outcome} in {seen.observed:.0%} of its {counted(seen.rows, 'row')}"
    return f"The data dispute the {kind} rule `{rule_text(rule)}`: {found}, not {seen.after:.0%}."
