"""Makes a revision obey `exclude`, also where that was added after the rules were."""

from dataclasses import replace
from typing import TypeVar

from kbshell.language.tables.literals import spelling_key
from kbshell.learning.learner import AnyExamples
from kbshell.model import Column, Exclude, Let, Rule, Theory, names_read
from kbshell.model.dependencies import reachable
from kbshell.model.rewriting import names_read_by

Some = TypeVar("Some", bound=AnyExamples)


def _barred(theory: Theory) -> set[str]:
    keys = {spelling_key(name) for each in theory.all(Exclude) for name in each.names}
    return keys | {
        spelling_key(each.name) for each in theory.all(Column) if spelling_key(each.header) in keys
    }


def excluded_names(theory: Theory) -> set[str]:
    """Those that the base knows."""
    barred = _barred(theory)
    return {name for name in theory.vocabulary if spelling_key(name) in barred} if barred else set()


def tainted_names(theory: Theory) -> set[str]:
    """The excluded names, and those that are worked out from one. No new rule may read them."""
    if not (excluded := excluded_names(theory)):
        return excluded
    reads = {name: [*symbol.names_read()] for name, symbol in theory.vocabulary.items()}
    return {
        name for name in reads if not excluded.isdisjoint(reachable([name], lambda one: reads.get(one, ())))
    }


def readers_of(names: set[str], theory: Theory) -> list[Rule | Let]:
    statements: list[Rule | Let] = [*theory.rules, *theory.all(Let)] if names else []
    return [each for each in statements if not names.isdisjoint(names_read_by(each))]


def without_excluded(examples: Some, theory: Theory) -> Some:
    """The examples without the excluded columns, unless the base reads one already."""
    barred = _barred(theory)
    names = (name for name in examples.inputs.columns if spelling_key(name) in barred)
    read = {name for atom in theory.vocabulary.tested for name in names_read(atom)}
    return replace(examples, inputs=examples.inputs.without(*(name for name in names if name not in read)))
