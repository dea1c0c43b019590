"""`revise`, `tune` and `merge`: a better base from an old one, with what an expert needs to review it."""

from collections.abc import Collection, Mapping
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple, Unpack

from kbshell.base import KnowledgeBase, load
from kbshell.data.options import AS_FOUND, ReadKeywords, ReadOptions, Source
from kbshell.data.table import Bools, Table
from kbshell.errors import KbshellError, did_you_mean, listing, named, option
from kbshell.files import PathLike
from kbshell.language import link
from kbshell.learning.kexplus.wild import wild_note
from kbshell.learning.learner import AnyExamples, Examples
from kbshell.learning.preparing import ClassWeights, Roles, header, split_words
from kbshell.learning.revision.corrections import with_corrections_named
from kbshell.learning.revision.declarations import Conflict
from kbshell.learning.revision.disputes import note_disputes
from kbshell.learning.revision.editing import with_goals, with_rules_together
from kbshell.learning.revision.evidence import (
    Evidence,
    changes_between,
    evidence_for,
    is_only_for_gaps,
)
from kbshell.learning.revision.exclusions import excluded_names, without_excluded
from kbshell.learning.revision.features import with_columns
from kbshell.learning.revision.feedback import gathered
from kbshell.learning.revision.gaps import is_softened, with_gap_rules, without_gap_rules
from kbshell.learning.revision.methods import REVISERS, Tuning
from kbshell.learning.revision.outcomes import read_outcomes, with_strangers
from kbshell.learning.revision.promises import keeping_promises
from kbshell.learning.revision.purging import note_readers, purged
from kbshell.learning.revision.relational import PlainView, refitted
from kbshell.learning.revision.review import Marks, Quality, Review, RevisionMethod, review, wild_rows
from kbshell.learning.revision.tuning import Tuner
from kbshell.learning.revision.weighting import RowWeighting
from kbshell.learning.training import Splitting
from kbshell.model import Theory
from kbshell.model.heading import without_score
from kbshell.progress import Monitor, Warner
from kbshell.scoring.folders import on_tables
from kbshell.scoring.profile import recorded
from kbshell.workbench.diff import Diff
from kbshell.workbench.testing import run_tests


class Revision(NamedTuple):
    """If there are no `changes`, `base` is the old one, and `after` is the score of what was tried."""

    base: KnowledgeBase
    changes: Diff
    evidence: list[Evidence | None]  # for each change
    before: Quality
    after: Quality
    basis: str  # the rows that those two scores are from
    training: Quality  # of `base`, on all the labelled rows
    rows: int
    skipped: int
    broken_tests: list[str]
    fidelity: float | None
    wild: int = 0  # of the `rows`, those whose number is left out of `training` and the evidence

    @property
    def caution(self) -> str | None:
        """Extracted rules are handed out even if they score worse. This says so, where that is by much."""
        (was, _), (now, _) = self.before, self.after
        if self.fidelity is None or not self.changes or was - now <= max(0.01, 0.1 * (1 - was)):
            return None
        return (
            f"The logical rules are clearly worse than the old base: right in {now:.1%} of the rows, not "
            f"{was:.1%}. Unless you need logical rules, tune without {option('extract', True)}."
        )

    def to_json(self) -> dict[str, Any]:
        changes = [
            change.to_json() | {"evidence": why, "only_for_gaps": is_only_for_gaps(change)}
            for change, why in zip(self.changes.changes, self.evidence)
        ]
        facts = {key: value for key, value in self._asdict().items() if key not in ("base", "evidence")}
        return {"changed": bool(self.changes), **facts, "changes": changes, **self.base.size._asdict()}


class Merged(NamedTuple):
    """With data, `scores` holds that of each base that has the goal, and last that of the merged one."""

    base: KnowledgeBase
    conflicts: list[Conflict]
    scores: list[Quality | None]
    broken_tests: list[str]

    def to_json(self) -> dict[str, Any]:
        conflicts = [conflict.to_json() for conflict in self.conflicts]
        facts = {"conflicts": conflicts, "scores": self.scores, "broken_tests": self.broken_tests}
        return facts | self.base.size._asdict()


class RevisionKeywords(ReadKeywords, total=False):
    """What `revise` and `tune` share."""

    goal: str | None  # by default the first that has a column
    validate: Source  # a table to judge the result on
    keep: Collection[str]  # columns to use though they look like identifiers
    weights: str | None  # a column of row weights, or "none"; by default as the base records
    class_weights: ClassWeights  # a weight for each class, "balanced" or "none"; likewise
    group: str | None  # a column, whose rows with one value stay on one side of a split
    by_date: str | None  # a column, by which the latest rows are held out
    seed: int
    time_limit: float | None
    options: ReadOptions
    monitor: Monitor | None


def revise(
    base: KnowledgeBase | PathLike,
    data: Source = None,
    *,
    method: str = "kex+",
    **keywords: Unpack[RevisionKeywords],
) -> KnowledgeBase:
    """A copy of a base with the edits that the data pay for. `revise_and_review` also says why.

    >>> old = kbshell.learn("clients-2023.csv")
    >>> "self-employed" in str(kbshell.revise(old, "clients-2024.csv")).split("goal")[1]
    True
    """
    return revise_and_review(base, data, method=method, **keywords).base


def tune(
    base: KnowledgeBase | PathLike,
    data: Source = None,
    *,
    grow: bool = False,
    extract: bool = False,
    pull: float = Tuning.pull,
    **keywords: Unpack[RevisionKeywords],
) -> KnowledgeBase:
    """A copy of a base with its weights fitted to the data. `tune_and_review` also says how much that gains.

    >>> old = kbshell.parse("if x > 5 then big (0.55).")
    >>> new = kbshell.tune(old, {"x": [*range(12)] * 5, "big": ([False] * 6 + [True] * 6) * 5})
    >>> new.run({"x": 9}).belief("big") > 0.8
    True
    """
    revision = tune_and_review(base, data, grow=grow, extract=extract, pull=pull, **keywords)
    if revision.caution:
        (keywords.get("monitor") or Warner()).note(revision.caution)
    return revision.base


def merge(
    *bases: KnowledgeBase | PathLike,
    data: Source = None,
    goal: str | None = None,
    weights: str | None = None,
    class_weights: ClassWeights = None,
    options: ReadOptions = AS_FOUND,
    monitor: Monitor | None = None,
    **reading: Unpack[ReadKeywords],
) -> KnowledgeBase:
    """Several bases as one, as `merge_and_review` makes it. Each conflict is a warning.

    >>> one, other = kbshell.parse("if cough then flu (0.8)."), kbshell.parse("if fever then flu (0.7).")
    >>> kbshell.merge(one, other).size.rules
    2
    """
    monitor = monitor or Warner()
    merger = merge_and_review(
        *bases,
        data=data,
        goal=goal,
        weights=weights,
        class_weights=class_weights,
        options=options,
        monitor=monitor,
        **reading,
    )
    for conflict in merger.conflicts:
        monitor.note("Conflict between `{one}` and `{other}`: {outcome}.".format(**conflict.to_json()))
    return merger.base


def revise_and_review(
    base: KnowledgeBase | PathLike,
    data: Source = None,
    *,
    method: str = "kex+",
    **keywords: Unpack[RevisionKeywords],
) -> Revision:
    """Revise by `kex+` or `kex`. With no data, the feedback that has gathered is used.

    >>> revision = kbshell.revise_and_review(kbshell.learn("clients-2023.csv"), "clients-2024.csv")
    >>> revision.after.log_loss < revision.before.log_loss
    True
    """
    if method not in REVISERS:
        hint = did_you_mean(method, REVISERS) or f"The methods are {listing(REVISERS)}."
        raise KbshellError(f"There is no revision method `{method}`. {hint}")
    given = {"method": None if method == "kex+" else method}
    return _improve(REVISERS[method](), "revise", given, True, _opened(base), data, **keywords)


def tune_and_review(
    base: KnowledgeBase | PathLike,
    data: Source = None,
    *,
    grow: bool = False,
    extract: bool = False,
    pull: float = Tuning.pull,
    **keywords: Unpack[RevisionKeywords],
) -> Revision:
    """Tune the weights; `grow` changes links too, and `extract` ends in logical M-of-N rules.

    A greater `pull` keeps the weights nearer the expert's.

    >>> revision = kbshell.tune_and_review(kbshell.learn("clients-2023.csv"), "clients-2024.csv")
    >>> revision.after.log_loss < revision.before.log_loss
    True
    """
    tuning = Tuning(pull, grow, extract, keywords.get("seed", 0))
    given = {"grow": grow, "extract": extract, "pull": None if pull == Tuning.pull else pull}
    return _improve(tuning, "tune", given, grow, _opened(base), data, **keywords)


def merge_and_review(
    *bases: KnowledgeBase | PathLike,
    data: Source = None,
    goal: str | None = None,
    weights: str | None = None,
    class_weights: ClassWeights = None,
    options: ReadOptions = AS_FOUND,
    monitor: Monitor | None = None,
    **reading: Unpack[ReadKeywords],
) -> Merged:
    """Merge bases. With `data`, conflicts over rules that a goal rests on are settled.

    >>> yes, no = kbshell.parse("if cough then flu (0.8)."), kbshell.parse("if cough then not flu (0.8).")
    >>> len(kbshell.merge_and_review(yes, no).conflicts)
    1
    """
    from kbshell.learning.revision import merging  # it loads networkx

    if len(bases) < 2:
        raise KbshellError("It takes two or more bases to merge.")
    olds, monitor = [_opened(base) for base in bases], monitor or Warner()
    merger = merging.Merger([without_score(old.theory) for old in olds])
    merged = KnowledgeBase(merger.theory())
    scores: list[Quality | None] = []
    if data is not None:
        if merged.theory.is_relational:
            raise KbshellError("Data cannot settle conflicts in a base that uses relations.")
        weighting = RowWeighting(weights, class_weights).following([old.theory for old in olds])
        examples, _ = read_outcomes(
            merged, data, Roles(goal), replace(options, **reading), monitor, weighting
        )
        if not isinstance(examples, Examples):
            raise KbshellError(
                f"Data can settle conflicts over classes, but `{examples.target.name}` is a number."
            )
        merged = KnowledgeBase(merger.settle(examples, monitor))
        scores = [_score(each.theory, examples) for each in (*olds, merged)]
    return Merged(merged, merger.conflicts, scores, _broken_tests(olds, merged))


def _improve(
    method: RevisionMethod,
    by: str,
    given: Mapping[str, object],
    growing: bool,
    base: KnowledgeBase,
    data: Source,
    *,
    goal: str | None = None,
    validate: Source = None,
    keep: Collection[str] = (),
    weights: str | None = None,
    class_weights: ClassWeights = None,
    group: str | None = None,
    by_date: str | None = None,
    seed: int = 0,
    time_limit: float | None = None,
    options: ReadOptions = AS_FOUND,
    monitor: Monitor | None = None,
    **reading: Unpack[ReadKeywords],
) -> Revision:
    options, monitor, old = replace(options, **reading), monitor or Warner(time_limit), base.theory
    source = gathered(base) if data is None else data
    # Feedback is no sample, and has no column of weights.
    weighting = RowWeighting(weights, class_weights, optional=data is None and not weights).following([old])
    roles = Roles(goal, group=group, by_date=by_date)
    given = {**given, **weighting.options, "group": group, "by_date": by_date}
    splitting = Splitting(None, seed, split_words(group, by_date))
    if old.is_relational:
        return _refit(
            method, by, given, base, source, roles, weighting, validate, splitting, options, monitor
        )
    examples, skipped = read_outcomes(base, source, roles, options, monitor, weighting)
    read = examples.inputs
    keep = [header(name, examples.inputs) for name in ([keep] if isinstance(keep, str) else keep)]
    start = purged(old, examples, monitor)
    examples = with_strangers(without_excluded(examples, start), old, keep if growing else None, monitor)
    later = None
    if validate is not None:
        asking = KnowledgeBase(with_columns(start, examples.inputs))
        later, _ = read_outcomes(
            asking, validate, Roles(examples.target.name), options, monitor, weighting.for_validation
        )
        if absent := [name for name in examples.inputs.columns if name not in later.inputs]:
            monitor.note(f"Left out what the validation data have no column for: {named(absent)}.")
            examples = replace(examples, inputs=examples.inputs.without(*absent))
    theory, before, after, basis, fidelity = _reviewed(method, start, examples, later, monitor, splitting)
    if start is not old and theory is start:  # what was tried beyond that was turned down
        after = before
    note_readers(theory, monitor)
    changes = changes_between(old, theory)
    new = KnowledgeBase(old)
    if changes:
        explained = with_corrections_named(theory, old, examples) if growing else theory
        finished = link(with_goals(without_score(with_rules_together(explained, old)), old.goals).statements)
        table, given = (
            Table([*examples.inputs, examples.target]),
            {**given, "keep": keep, "time_limit": time_limit},
        )
        name, row_weights = examples.target.name, examples.weights
        new = KnowledgeBase(recorded(finished, table, source, by, given, seed, name, options, row_weights))
    purged_columns = (
        read[name] for name in excluded_names(old) if name in read and name not in examples.inputs
    )
    seen_by_both = replace(examples, inputs=Table([*examples.inputs, *purged_columns], len(examples)))
    marks = Marks.of(new.theory, examples)
    wild = _noted_wild(old, marks, seen_by_both, monitor)
    evidence = evidence_for(
        changes.changes, old, theory, seen_by_both.take(~wild) if wild.any() else seen_by_both
    )
    if isinstance(examples, Examples):
        note_disputes(theory, changes.changes, examples, monitor)
    training, broken = marks.take(~wild).score, _broken_tests([base], new)
    revision = Revision(
        new, changes, evidence, before, after, basis, training, len(examples), skipped, broken, fidelity
    )
    return revision._replace(wild=int(wild.sum()))


def _noted_wild(old: Theory, new: Marks, examples: AnyExamples, monitor: Monitor) -> Bools:
    """The rows whose numbers neither base comes near."""
    wild = wild_rows(Marks.of(old, examples), new) if new.is_number else wild_rows(new)
    if wild.any():
        worst, effect = new.truths[wild][new.losses[wild].argmax()], "and the report leaves them out"
        monitor.note(wild_note(examples.target.name, int(wild.sum()), worst, effect))
    return wild


def _reviewed(
    method: RevisionMethod,
    old: Theory,
    examples: AnyExamples,
    later: AnyExamples | None,
    monitor: Monitor,
    splitting: Splitting,
) -> Review:
    """Rules for missing answers are fitted last, and once, since the folds hardly have a row for them."""
    plain = without_gap_rules(old)
    found = review(keeping_promises(method), plain, examples, later, monitor, splitting)
    if found.theory == plain:
        return found._replace(theory=old)
    # Where only weights were to change, or a few rules, an expert's base gets no further ones.
    has_grown = isinstance(method, Tuning) and (method.grow or len(found.theory.rules) > len(plain.rules))
    if isinstance(examples, Examples) and (
        has_grown or plain is not old or is_softened(old, found.theory, examples.target.name)
    ):
        return found._replace(theory=with_gap_rules(found.theory, examples))
    return found


def _refit(
    method: RevisionMethod,
    by: str,
    given: Mapping[str, object],
    base: KnowledgeBase,
    data: Source,
    roles: Roles,
    weighting: RowWeighting,
    validate: Source,
    splitting: Splitting,
    options: ReadOptions,
    monitor: Monitor,
) -> Revision:
    """New weights for a base with relations. The data may be a folder or a workbook of its tables."""
    tuning, old = method if isinstance(method, Tuning) else Tuning(), base.theory
    if tuning.grow or tuning.extract:
        raise KbshellError("In a base with relations, data can change the weights only. Try `induce`.")

    def read(source: Source, roles: Roles, weighting: RowWeighting) -> tuple[KnowledgeBase, AnyExamples, int]:
        moved, rows, reading = on_tables(base, source, options)
        own = base if moved is base else KnowledgeBase(moved.theory)
        return own, *read_outcomes(own, rows, roles, reading, monitor, weighting)

    moved, written, skipped = read(data, roles, weighting)
    view = PlainView(old, base.network().symbol(goal := written.target.name))
    examples, later = (
        view.examples(moved, written),
        None
        if validate is None
        else view.examples(*read(validate, Roles(goal), weighting.for_validation)[:2]),
    )
    seed = splitting.seed
    refit = partial(refitted, Tuner(tuning.pull, seed=seed))
    plain, before, after, basis, _ = review(refit, view.theory, examples, later, monitor, splitting)
    theory = view.restored(plain)
    if changes := changes_between(old, theory):
        table, rows = Table([*written.inputs, written.target]), on_tables(base, data, options)[1]
        theory = link(without_score(theory).statements)
        theory = recorded(theory, table, rows, by, given, seed, goal, options, written.weights)
    evidence = evidence_for(
        [view.plain_change(each, plain) for each in changes.changes], view.theory, plain, examples
    )
    new, training = KnowledgeBase(theory), Marks.of(plain, examples).score
    return Revision(
        new,
        changes,
        evidence,
        before,
        after,
        basis,
        training,
        len(examples),
        skipped,
        _broken_tests([base], new),
        None,
    )


def _opened(base: KnowledgeBase | PathLike) -> KnowledgeBase:
    return base if isinstance(base, KnowledgeBase) else load(base)


def _score(theory: Theory, examples: Examples) -> Quality | None:
    """None for a base that does not conclude the goal."""
    goal = theory.vocabulary.get(examples.target.name)
    return Marks.of(theory, examples).score if goal and goal.rules else None


def _broken_tests(olds: list[KnowledgeBase], new: KnowledgeBase) -> list[str]:
    """The titles of the tests that fail now, and did not before."""
    failed = {outcome.test.title for old in olds for outcome in run_tests(old).failed}
    return [outcome.test.title for outcome in run_tests(new).failed if outcome.test.title not in failed]
