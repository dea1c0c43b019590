"""`revise`, `tune` and `merge`: a better base from an old one, with what an expert needs to review it."""

from collections.abc import Collection
from dataclasses import replace
from typing import Any, NamedTuple

from kbshell.base import KnowledgeBase, load
from kbshell.consultation.wording import rule_text
from kbshell.data.matching import read_for
from kbshell.data.options import AS_FOUND, ReadOptions, Source
from kbshell.data.sheet import joined
from kbshell.data.sources import sheets
from kbshell.data.table import Nominal, Table
from kbshell.errors import KbshellError, counted, did_you_mean, listing, named
from kbshell.files import PathLike
from kbshell.language import link
from kbshell.learning.learner import Examples
from kbshell.learning.revision.declarations import Conflict
from kbshell.learning.revision.editing import with_goals
from kbshell.learning.revision.evidence import Evidence, changes_between, doubted_fixed_rules, evidence_for
from kbshell.learning.revision.feedback import gathered
from kbshell.learning.revision.material import with_columns
from kbshell.learning.revision.methods import REVISERS, Tuning
from kbshell.learning.revision.review import Marks, Method, Score, review
from kbshell.learning.screening import screened
from kbshell.model import Kind, Symbol, Theory
from kbshell.progress import Monitor, Warner
from kbshell.workbench.diff import Diff
from kbshell.workbench.impact import has_column
from kbshell.workbench.testing import run_tests


class Revision(NamedTuple):
    """If there are no `changes`, `base` is the old one, and `after` is the score of what was tried."""

    base: KnowledgeBase
    changes: Diff
    evidence: list[Evidence | None]  # for each change
    before: Score
    after: Score
    basis: str  # the rows that those two scores are from
    training: Score  # of `base`, on all the labelled rows
    rows: int
    skipped: int
    broken_tests: list[str]
    fidelity: float | None

    def to_json(self) -> dict[str, Any]:
        changes = [
            change.to_json() | {"evidence": why} for change, why in zip(self.changes.changes, self.evidence)
        ]
        facts = {key: value for key, value in self._asdict().items() if key not in ("base", "evidence")}
        return {"changed": bool(self.changes), **facts, "changes": changes, **self.base.size._asdict()}


class Merged(NamedTuple):
    """With data, `scores` holds that of each base that has the goal, and last that of the merged one."""

    base: KnowledgeBase
    conflicts: list[Conflict]
    scores: list[Score | None]
    broken_tests: list[str]

    def to_json(self) -> dict[str, Any]:
        conflicts = [conflict.to_json() for conflict in self.conflicts]
        facts = {"conflicts": conflicts, "scores": self.scores, "broken_tests": self.broken_tests}
        return facts | self.base.size._asdict()


def revise(base: KnowledgeBase | PathLike, data: Source = None, **choices: Any) -> KnowledgeBase:
    """A copy of a base with the edits that the data pay for. See `revise_and_review` for the keywords."""
    return revise_and_review(base, data, **choices).base


def tune(base: KnowledgeBase | PathLike, data: Source = None, **choices: Any) -> KnowledgeBase:
    """A copy of a base with its weights fitted to the data. See `tune_and_review` for the keywords."""
    return tune_and_review(base, data, **choices).base


def merge(*bases: KnowledgeBase | PathLike, monitor: Monitor | None = None, **choices: Any) -> KnowledgeBase:
    """Several bases as one. The keywords are those of `merge_and_review`, and each conflict is a warning."""
    monitor = monitor or Warner()
    merger = merge_and_review(*bases, monitor=monitor, **choices)
    for conflict in merger.conflicts:
        monitor.note("Conflict between `{one}` and `{other}`: {outcome}.".format(**conflict.to_json()))
    return merger.base


def revise_and_review(
    base: KnowledgeBase | PathLike, data: Source = None, *, method: str = "kex+", **choices: Any
) -> Revision:
    """Revise by `kex+` or `kex`. With no data, the feedback that has gathered is used.

    Further keywords: `goal`, `validate`, `keep`, `seed`, `time_limit`, `monitor`, and those of ReadOptions.
    """
    if method not in REVISERS:
        hint = did_you_mean(method, REVISERS) or f"The methods are {listing(REVISERS)}."
        raise KbshellError(f"There is no revision method `{method}`. {hint}")
    return _improve(REVISERS[method], True, _opened(base), data, **choices)


def tune_and_review(
    base: KnowledgeBase | PathLike,
    data: Source = None,
    *,
    grow: bool = False,
    extract: bool = False,
    pull: float = Tuning.pull,
    seed: int = 0,
    **choices: Any,
) -> Revision:
    """Tune the weights; `grow` changes links too, and `extract` ends in logical M-of-N rules.

    A greater `pull` keeps the weights nearer the expert's. Further keywords are as for `revise_and_review`.
    """
    return _improve(Tuning(pull, grow, extract, seed), grow, _opened(base), data, seed=seed, **choices)


def merge_and_review(
    *bases: KnowledgeBase | PathLike,
    data: Source = None,
    goal: str | None = None,
    options: ReadOptions = AS_FOUND,
    monitor: Monitor | None = None,
    **reading: Any,
) -> Merged:
    """Merge bases. With `data`, conflicts over rules that a goal rests on are settled."""
    from kbshell.learning.revision import merging  # it loads networkx

    if len(bases) < 2:
        raise KbshellError("It takes two or more bases to merge.")
    olds, monitor = [_opened(base) for base in bases], monitor or Warner()
    merger = merging.Merger([old.theory for old in olds])
    merged = KnowledgeBase(merger.theory())
    scores: list[Score | None] = []
    if data is not None:
        examples, _ = _read(merged, data, goal, replace(options, **reading), monitor)
        merged = KnowledgeBase(merger.settle(examples, monitor))
        scores = [_score(each.theory, examples) for each in (*olds, merged)]
    return Merged(merged, merger.conflicts, scores, _broken_tests(olds, merged))


def _improve(
    method: Method,
    growing: bool,
    base: KnowledgeBase,
    data: Source,
    *,
    goal: str | None = None,
    validate: Source = None,
    keep: Collection[str] = (),
    seed: int = 0,
    time_limit: float | None = None,
    options: ReadOptions = AS_FOUND,
    monitor: Monitor | None = None,
    **reading: Any,
) -> Revision:
    options, monitor, old = replace(options, **reading), monitor or Warner(time_limit), base.theory
    examples, skipped = _read(base, gathered(base) if data is None else data, goal, options, monitor)
    examples = _with_strangers(examples, old, keep if growing else None, monitor)
    later = None
    if validate is not None:
        asking = KnowledgeBase(with_columns(old, examples.inputs))
        later, _ = _read(asking, validate, examples.target.name, options, monitor)
        if absent := [name for name in examples.inputs.columns if name not in later.inputs]:
            monitor.note(f"Left out what the validation data have no column for: {named(absent)}.")
            examples = replace(examples, inputs=examples.inputs.without(*absent))
    theory, before, after, basis, fidelity = review(method, old, examples, later, monitor, seed)
    changes = changes_between(old, theory)
    new = KnowledgeBase(link(with_goals(theory, old.goals).statements) if changes else old)
    evidence = evidence_for(changes.changes, old, theory, examples)
    for rule, seen in doubted_fixed_rules(theory, examples):
        found = f"{seen.outcome} in {seen.observed:.0%} of its {counted(seen.rows, 'row')}"
        monitor.note(f"The data dispute the fixed rule `{rule_text(rule)}`: {found}, not {seen.after:.0%}.")
    training, broken = Marks.of(new.theory, examples).score, _broken_tests([base], new)
    return Revision(
        new, changes, evidence, before, after, basis, training, len(examples), skipped, broken, fidelity
    )


def _opened(base: KnowledgeBase | PathLike) -> KnowledgeBase:
    return base if isinstance(base, KnowledgeBase) else load(base)


def _read(
    base: KnowledgeBase, source: Source, goal: str | None, options: ReadOptions, monitor: Monitor
) -> tuple[Examples, int]:
    """The rows with a class that the goal knows, in all their columns, and how many others there were."""
    if base.theory.is_relational:
        raise KbshellError("Data cannot revise a base that uses relations.")
    if goal is None and not base.goals:
        raise KbshellError("The knowledge base has no goal, so there is nothing to revise. Try `learn`.")
    sheet = joined(sheets(source, options, monitor))
    goal = goal or next(
        (name for name in base.goals if has_column(base, name, sheet, options)), base.goals[0]
    )
    classes = _classes(base.network().symbol(goal))
    inputs, labels, others = read_for(base.theory, sheet, options, monitor, goal=goal, others=True)
    assert isinstance(labels, Nominal)
    if unlabelled := int(labels.missing.sum()):
        monitor.note(f"Skipped {counted(unlabelled, 'row')} with no `{goal}`.")
    if strangers := int((labels.codes >= classes).sum()):
        unknown = named(labels.values[classes:])
        monitor.note(
            f"Skipped {counted(strangers, 'row')} of a class that the base does not know: {unknown}."
        )
    if unlabelled + strangers == len(labels):
        raise KbshellError(f"{sheet.name} has no row with a value for `{goal}`.")
    examples = Examples(
        Table([*inputs, *others], len(labels)), replace(labels, values=labels.values[:classes])
    )
    return examples.take(~labels.missing & (labels.codes < classes)), unlabelled + strangers


def _classes(goal: Symbol) -> int:
    if not goal.rules:
        raise KbshellError(f"No rule concludes `{goal.name}`, so there is nothing to revise. Try `learn`.")
    if goal.kind.numeric or (goal.kind is Kind.ANY_OF and goal.domain):
        raise KbshellError(
            f"Data can revise a yes/no or `one of` goal, but `{goal.name}` is `{goal.kind.value}`."
        )
    if goal.kind is not Kind.YES_NO and len(goal.values) < 2:
        raise KbshellError(
            f"`{goal.name}` has only one value. Declare them all: `goal {goal.name}: one of …`."
        )
    return max(len(goal.outcomes), 2)


def _with_strangers(
    examples: Examples, theory: Theory, keep: Collection[str] | None, monitor: Monitor
) -> Examples:
    """Report the columns that the base does not know. They stay if new rules may be made, as `keep` tells."""
    names = [name for name in examples.inputs.columns if name not in theory.vocabulary]
    if not names:
        return examples
    known, strangers = examples.inputs.without(*names), Table(examples.inputs[name] for name in names)
    kept = Table([]) if keep is None else screened(replace(examples, inputs=strangers), monitor, keep).inputs
    if names := names if keep is None else list(kept.columns):
        use = (
            f"{'Only --grow would' if keep is None else 'New rules may'} use {'them' if names[1:] else 'it'}"
        )
        monitor.note(f"The base does not know {counted(len(names), 'column')}: {named(names)}. {use}.")
    return replace(examples, inputs=Table([*known, *kept], len(examples)))


def _score(theory: Theory, examples: Examples) -> Score | None:
    """None for a base that does not conclude the goal."""
    goal = theory.vocabulary.get(examples.target.name)
    return Marks.of(theory, examples).score if goal and goal.rules else None


def _broken_tests(olds: list[KnowledgeBase], new: KnowledgeBase) -> list[str]:
    """The titles of the tests that fail now, and did not before."""
    failed = {outcome.test.title for old in olds for outcome in run_tests(old).failed}
    return [outcome.test.title for outcome in run_tests(new).failed if outcome.test.title not in failed]
