"""Keeps rules on `is unknown` from spoiling the cases in which an answer is missing for another reason.

Such a rule cannot tell a gap that means something from a question that nobody asked. Another column may:
then the rule tests that too. Otherwise the rule is weakened until a wholly blank column does little harm,
unless the gap says so much that real cases would pay too dearly.
"""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import compress, pairwise

import numpy as np

from kbshell.data.table import Bools, Nominal, Table
from kbshell.learning.core.hiding import Allowance, HidingTrial
from kbshell.learning.core.inputs import inputs_for
from kbshell.learning.parts.rulebase import value_test
from kbshell.model import (
    TRUE,
    Ask,
    Comment,
    Condition,
    Monotone,
    Not,
    Proposition,
    Rule,
    Statement,
    Theory,
    Unknown,
    all_of,
    any_of,
    conjuncts,
    names_tested,
)

Changes = dict[int, list[Statement]]  # by a statement's id, what takes its place

STRENGTHS = np.linspace(1, 0.1, 10)  # the factors on a rule's weight that are tried
LEAST_GAIN = 0.5  # the share that a blank column must leave of what the other columns gain over the shares
TOO_SURE = 0.015  # excess of belief over accuracy with a blank column
AFFORDABLE = 0.04  # the share of the classes' entropy that weakening may add to the log loss of real cases
ALWAYS, SELDOM = 0.97, 0.3  # how often a witness holds where the answer is missing, and where it is not
WEAKENED = "# This is weaker than its rows show, since the answer may also be missing for another reason."
TELLING = "# This gap says much. The rule is wrong about cases in which nobody asked for the answer."


def safe_strengths(trial: HidingTrial, allowance: Allowance) -> dict[int, float]:
    """For each input whose blank column does harm, the factor on its gap rules with which it would not."""
    found = {}
    for column in np.flatnonzero(trial.premises.gap_readers.any(axis=0)).tolist():
        cases = trial.without(column)
        said = trial.said_of_gaps(column)
        losses, excesses = np.transpose(
            [
                trial.figures(cases._replace(held=cases.held - (1 - each) * said), allowance)
                for each in STRENGTHS
            ]
        )
        gains = trial.entropy - losses
        is_safe = gains >= min(LEAST_GAIN * gains.max(), gains.max())
        is_safe &= excesses <= max(TOO_SURE, excesses[gains.argmax()] + TOO_SURE / 3)
        if not is_safe[0]:
            found[column] = float(STRENGTHS[is_safe.argmax()])
    return found


def weakened(
    trial: HidingTrial, allowance: Allowance, strengths: dict[int, float]
) -> tuple[HidingTrial, Bools]:
    """The trial with weaker gap rules, and by input whether its gaps say too much for that."""
    telling = np.zeros(len(trial.premises.inputs), bool)
    movable = np.array([not rule.notes.fixed for rule in trial.base.rules])
    for column, strength in strengths.items():
        factors = np.where(trial.premises.gap_readers[:, column] & movable, strength, 1)
        weaker = replace(trial, base=replace(trial.base, weights=trial.base.weights * factors[:, None]))
        before, after = (each.figures(each.whole(), allowance)[0] for each in (trial, weaker))
        telling[column] = after - before > AFFORDABLE * trial.entropy
        trial = trial if telling[column] else weaker
    return trial, telling


def with_remarks(
    changes: Changes, theory: Theory, trial: HidingTrial, harmful: Iterable[int], telling: Bools
) -> Changes:
    """With a comment on the first gap rule of each of these inputs, unless it has that already."""
    changes, firsts = dict(changes), trial.premises.gap_readers.argmax(axis=0)
    before = {second.id: first for first, second in pairwise(theory.statements)}
    for rule, tells in {trial.base.rules[firsts[at]]: telling[at] for at in harmful}.items():
        text, old = TELLING if tells else WEAKENED, before.get(rule.id)
        if isinstance(old, Comment) and old.text in (TELLING, WEAKENED):
            changes[old.id] = [replace(old, text=text)]
        else:
            changes[rule.id] = [Comment(text), *changes.get(rule.id, [rule])]
    return changes


def with_witnesses(theory: Theory, trial: HidingTrial, harmful: Iterable[int], table: Table) -> Theory:
    """Where another column shows which gaps of these inputs are real, their rules test that as well."""
    rules: dict[int, Rule] = {}
    questions: dict[str, Ask] = {}
    for column in harmful:
        name = trial.premises.inputs[column]
        if name not in table or not (found := _witness(theory, table, name)):
            continue
        witness, question = found
        for rule in compress(trial.base.rules, trial.premises.gap_readers[:, column]):
            rule = rules.get(rule.id, rule)
            if not rule.notes.fixed and question.name not in names_tested(rule.premise):
                rules[rule.id] = replace(rule, premise=all_of([*conjuncts(rule.premise or TRUE), witness]))
                questions |= {} if question.name in theory.vocabulary else {question.name: question}
    changes: Changes = {key: [rule] for key, rule in rules.items()}
    if questions:
        last = [trial.base.rules[0], *theory.all(Ask)][-1]
        changes[last.id] = [*changes.get(last.id, [last]), *questions.values()]
    return theory.replaced(changes)


def _witness(theory: Theory, table: Table, name: str) -> tuple[Condition, Ask] | None:
    """The test of another column that holds wherever `name` is missing, and elsewhere most seldom."""
    gaps, barred = table[name].missing, {name, *(each.name for each in theory.all(Monotone))}
    if gaps.all() or not gaps.any():
        return None
    found = [
        (holds[~gaps].mean(), test, question)
        for holds, test, question in _tests(theory, table, gaps)
        if question.name not in barred and holds[gaps].mean() >= ALWAYS and holds[~gaps].mean() <= SELDOM
    ]
    return min(found, key=lambda each: each[0])[1:] if found else None


def _tests(theory: Theory, table: Table, rows: Bools) -> Iterator[tuple[Bools, Condition, Ask]]:
    """For each column: that it is missing, and that it is that or has the commonest value of these rows."""
    for each in inputs_for(theory, table):
        question, column = each.questions[0], each.read(table)
        yield table[question.name].missing, Unknown(question.name), question
        if isinstance(column, Nominal) and each.term == question.name and not column.missing[rows].all():
            code = int(np.bincount(column.codes[rows & ~column.missing]).argmax())
            if each.is_yes_no:
                test: Condition = Proposition(column.name) if code else Not(Proposition(column.name))
            else:
                test = value_test(column, [code])
            yield (column.codes == code) | column.missing, any_of([test, Unknown(column.name)]), question
