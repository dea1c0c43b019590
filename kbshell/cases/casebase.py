"""The case base: retrieve, reuse, revise and retain, on one file."""

import os
from collections.abc import Mapping, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple, Self, Unpack

import numpy as np

from kbshell.cases.auditing import Audit, audit
from kbshell.cases.embedding import obtain
from kbshell.cases.knowledge import Query
from kbshell.cases.questions import CaseQuestion, next_question
from kbshell.cases.reasoner import Reasoner, Retrieved
from kbshell.cases.retention import IB3_NEIGHBOURS, POLICIES, Records, ib3_step
from kbshell.cases.tuning import TunedCases
from kbshell.consultation.wording import rule_text
from kbshell.data.casefile import Case, CaseFile
from kbshell.data.growing import as_cell
from kbshell.data.options import AS_FOUND, ReadOptions
from kbshell.data.table import MISSING, Bools, Floats, Ints, Nominal, Series, Table
from kbshell.engine import TIE
from kbshell.errors import KbshellError, listing, option
from kbshell.files import PathLike, read_text
from kbshell.model import Value
from kbshell.progress import Monitor, Warner

if TYPE_CHECKING:
    import polars as pl

    from kbshell.data.options import ReadKeywords, Source
    from kbshell.scoring.figures import Classification, Estimation


class Neighbour(NamedTuple):
    case: Case
    similarity: float
    parts: dict[str, float]  # what each attribute adds to the similarity
    adapted: Value
    vote: float  # its share of the say
    words: dict[str, list[str]]  # for each text, those of its words that matched


class Proposal(NamedTuple):
    """The solution is None where no case passes the filter, none is similar, or the vote is even."""

    query: dict[str, Value]
    solution: Value | None
    belief: float | None
    beliefs: dict[Value, float]
    spread: float | None  # the standard deviation of the numbers that an estimate is the mean of
    neighbours: list[Neighbour]
    weights: dict[str, float]  # the most that each attribute can add to a similarity
    violations: list[str]
    notes: list[str]
    nothing_similar: bool  # the description is like no case's, though the nearest are given

    def to_data(self) -> dict[str, Any]:
        neighbours = [each.case._asdict() | each._asdict() for each in self.neighbours]
        return self._asdict() | {
            "neighbours": [{k: v for k, v in each.items() if k != "case"} for each in neighbours]
        }


class Retained(NamedTuple):
    id: int | None  # None if the policy had no use for the case
    dropped: list[int]  # the cases that IB3 gave up on
    notes: list[str]  # on values that no other case has, as slips are


class CaseBase:
    """Past cases with their solutions. A change is on disk, for all to see, once its call returns."""

    def __init__(self, path: PathLike, create: bool = False) -> None:
        self.file = CaseFile(path, create)
        self._tuning = TunedCases(self.file)
        with self.file.reading():
            pass  # a foreign file is refused here and now

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self.file.close()

    def __fspath__(self) -> str:
        """It does as data, or as a model, wherever its path would."""
        return os.fspath(self.file.path)

    def __len__(self) -> int:
        with self.file.reading():
            return len(self.file)

    def __repr__(self) -> str:
        return f"<CaseBase of {len(self):,} cases for {self.target}>"

    def __getitem__(self, id_: int) -> Case:
        with self.file.reading():
            return self.file.cases(self.file.rows([id_]))[0]

    @property
    def reasoner(self) -> Reasoner:
        with self.file.reading():
            return self._tuning.reasoner

    # Retrieve and reuse

    def solve(
        self, query: Mapping[str, Any], k: int | None = None, where: str | None = None, adapt: bool = True
    ) -> Proposal:
        """Propose a solution from the `k` most similar of the cases for which the premise `where` holds."""
        with self.file.reading():
            reasoner = self.reasoner
            asked, barred = reasoner.query(query), None
            if not any(reasoner.weights[name] for name in asked):
                counting = listing(reasoner.compared)
                raise KbshellError(f"The query has nothing to compare. Give any of {counting}.")
            notes = [*reasoner.doubts(asked)]
            if where:
                passing, doubts = reasoner.passing(where, asked)
                barred, notes = ~passing, notes + doubts
            found = reasoner.retrieve(asked, count := self._count(k), barred)
            solution, beliefs, spread, adapted, votes = reasoner.reuse(asked, found, adapt)
            if len(found.rows) > count:
                notes.append(f"More than {count} cases are equally similar, so {len(found.rows):,} vote.")
            rows, similarities = found.rows[:count], found.similarities.tolist()
            cases, parts = self.file.cases(rows), _parts(found, rows)
            words = [_matching_words(reasoner, asked, case) for case in cases]
            neighbours = [*map(Neighbour, cases, similarities, parts, adapted, votes.tolist(), words)]
            if is_novel := bool(cases) and reasoner.is_novel(asked, found):
                solution, spread, notes = None, None, [*reasoner.doubts(asked)]
            elif self._is_split(found, beliefs):
                solution = None
            violations = _violations(reasoner, {**asked, self.target: solution})
        belief = None if solution is None else beliefs.get(solution)
        return Proposal(
            asked, solution, belief, beliefs, spread, neighbours, found.shares, violations, notes, is_novel
        )

    def next_question(self, answers: Mapping[str, Any]) -> CaseQuestion | None:
        """What to ask next about a problem, or None when it is time to solve. An answer may be None."""
        with self.file.reading():
            return next_question(self.reasoner, self.reasoner.query(answers), answers, len(answers))

    def _is_split(self, found: Retrieved, beliefs: Mapping[Value, float]) -> bool:
        """Whether the vote is even. A correction of this very problem settles it."""
        best = max(beliefs.values(), default=0)
        if sum(belief > best - TIE for belief in beliefs.values()) < 2:
            return False
        return found.similarities[0] < 1 or self.file.cases(found.rows[:1])[0].proposed is None

    def _count(self, k: int | None) -> int:
        if k is not None and k < 1:
            raise KbshellError(f"It takes at least one neighbour, not {k}.")
        return k or self.file.settings["k"]

    # Revise and retain

    def retain(
        self,
        case: Mapping[str, Any] | Proposal,
        solution: Any = None,
        *,
        origin: str = "retained",
        policy: str | None = None,
        force: bool = False,
    ) -> Retained:
        """Keep a case with its solution. A proposal is confirmed as it is, or corrected by `solution`.

        Unless `force`, a case that breaks a constraint is refused.
        """
        with self.file.writing():
            reasoner, target = self.reasoner, self.target
            proposed = case.solution if isinstance(case, Proposal) else None
            given = {**case.query, target: proposed} if isinstance(case, Proposal) else dict(case)
            values = self.checked(given if solution is None else given | {target: solution}, force)
            notes = [*reasoner.doubts(values)]
            keep, dropped = self._judge(
                reasoner, values, _policy(policy or self.file.settings["policy"], reasoner)
            )
            if dropped:
                self.file.remove(dropped)
            if not keep:
                return Retained(None, dropped, notes)
            self.file.add([[*map(as_cell, values.values())]], origin, proposed)
            self._keep_vectors(values)
            if len(self.file) >= 2 * self.file.settings["fitted"]:
                self.tune(monitor=Monitor())
            return Retained(self.file.ids(slice(-1, None))[0], dropped, notes)

    def _keep_vectors(self, values: Query) -> None:
        self._tuning.store_vectors((values[name] for name in self.reasoner.texts), Monitor())

    def checked(self, given: Mapping[str, Any], force: bool = False) -> dict[str, Value | None]:
        """A whole case, in the order of the columns, if it is fit to be kept."""
        reasoner = self.reasoner
        values = dict.fromkeys(reasoner.columns) | {
            name: reasoner.value(name, raw) for name, raw in given.items()
        }
        if values[self.target] is None:
            raise KbshellError(f"A case needs its solution, a value for `{self.target}`.")
        if sum(value is not None for value in values.values()) < 2:
            raise KbshellError("A case needs an attribute besides its solution.")
        if not force and (violations := _violations(reasoner, values)):
            remedy = f"Correct it, or add {option('force', True)}."
            raise KbshellError(f"The case breaks a constraint: {violations[0]}\n{remedy}")
        return values

    def _judge(self, reasoner: Reasoner, values: Query, policy: str) -> tuple[bool, list[int]]:
        """Whether to keep a case, and which to drop."""
        if policy == "always":
            return True, []
        query, solution = {**values, self.target: None}, values[self.target]
        if policy == "ib2":
            return reasoner.reuse(query, reasoner.retrieve(query, self._count(None))).solution != solution, []
        rows, codes = reasoner.retrieve(query, IB3_NEIGHBOURS).rows[:IB3_NEIGHBOURS], reasoner.target.cells
        near = self.file.cases(rows)
        tried, won = np.array([(each.tried, each.won) for each in near], int).reshape(-1, 2).T
        agree = np.array([each.solution == solution for each in near], bool)
        retention = ib3_step(
            Records(tried, won, np.bincount(codes)[codes[rows]] / len(codes), len(codes)), agree
        )
        for each, right in zip(near[: retention.consulted], agree):
            self.file.score(each.id, right)
        return retention.keep, [near[place].id for place in retention.dropped]

    # Upkeep

    def cases(self, where: str | None = None, last: int | None = None) -> list[Case]:
        """The cases, oldest first: all or the `last` few, of those for which the premise `where` holds."""
        with self.file.reading():
            rows = np.flatnonzero(self.reasoner.passing(where, {})[0]) if where else np.arange(len(self.file))
            return self.file.cases(rows[-last:] if last else rows)

    def edit(self, id_: int, changes: Mapping[str, Any], force: bool = False) -> Case:
        """Change attributes of a case, or its solution. None makes a gap."""
        with self.file.writing():
            old = self[id_]
            values = self.checked({**old.values, self.target: old.solution, **changes}, force)
            self.file.replace(id_, [*values.values()])
            self._keep_vectors(values)
            return self[id_]

    def forget(self, *ids: int) -> None:
        """Remove cases for good. Their ids are not used again."""
        with self.file.writing():
            self.file.remove(ids)
            self.file.set(fitted=min(self.file.settings["fitted"], len(self.file)))

    def frame(self, history: bool = False) -> "pl.DataFrame":
        """The cases as a polars frame. `history` puts each one's id, time, origin and revision first."""
        from kbshell.cases.frames import frame_of

        return frame_of(self.file, history)

    def audit(self, k: int | None = None, monitor: Monitor | None = None) -> Audit:
        """Duplicate, conflicting and noisy cases, and the score of solving each case from the others."""
        with self.file.reading():
            reasoner, ids, tuning = self.reasoner, self.file.ids(), self._tuning
            refit = partial(tuning.taught_by, reasoner) if tuning.has_learned else None
        return audit(reasoner, refit, ids, self._count(k), monitor or Monitor())

    def tune(
        self,
        rules: PathLike | None = None,
        *,
        learn: bool | None = None,
        k: int | None = None,
        policy: str | None = None,
        text_model: PathLike | None = None,
        refusals: float | None = None,
        monitor: Monitor | None = None,
    ) -> None:
        """Change settings, and work out afresh the measures and weights that the rules leave open.

        `rules` is a .kb file, whose text takes the place of the base's. Without `learn`, weights are equal.
        `text_model` compares texts by meaning, and "none" by their words again. `refusals` is the share of
        descriptions like the base's own that may get "nothing similar".
        """
        changes: dict[str, Any] = {
            "rules": rules and read_text(rules),
            "learn": learn,
            "k": k if k is None else self._count(k),
            "policy": policy,
            "refusals": refusals,
        }
        if refusals is not None and not 0 <= refusals <= 0.5:
            raise KbshellError(f"The share of refusals lies from 0 to 0.5, which {refusals} does not.")
        if text_model is not None:
            changes["text_model"] = [] if text_model == "none" else [*obtain(os.fspath(text_model))]
        changes = {name: each for name, each in changes.items() if each is not None}
        with self.file.writing():
            self._tuning.tune(changes, rules, monitor or Warner())
            _policy(self.file.settings["policy"], self.reasoner)

    # As a model, for `predict` and `evaluate`

    @property
    def target(self) -> str:
        return self.file.columns[-1].name

    @property
    def classes(self) -> tuple[Value, ...]:
        """The solutions that it can propose. An estimate has none."""
        reasoner = self.reasoner
        concluded = reasoner.knowledge.solution.values
        return () if reasoner.target.numeric else tuple(dict.fromkeys([*reasoner.target.values, *concluded]))

    @property
    def columns(self) -> Table:
        reasoner = self.reasoner
        read = reasoner.knowledge.adaptation.attributes
        return Table(
            _as_input(reasoner.columns[name].series(), name in reasoner.texts)
            for name, weight in reasoner.weights.items()
            if weight or name in read
        )

    def beliefs(self, inputs: Table) -> Floats:
        """For each row, the belief in each class, or else the one estimate."""
        return self.judged(inputs)[0]

    def judged(self, inputs: Table) -> tuple[Floats, Bools]:
        """The beliefs, and the rows to which no case is similar."""
        reasoner, classes, count = self.reasoner, self.classes, self._count(None)
        if not len(reasoner):
            raise KbshellError(f"{self.file.path} has no cases to go by.")
        outcomes, refused = np.empty((len(inputs), len(classes) or 1)), np.zeros(len(inputs), bool)
        for row in range(len(inputs)):
            query = inputs.row(row)
            found = reasoner.retrieve(query, count)
            reused, refused[row] = reasoner.reuse(query, found), reasoner.is_novel(query, found)
            # The nudge lets a correction settle a tie, as it does in `solve`.
            nudge = 0 if self._is_split(found, reused.beliefs) else 10 * TIE
            tied = [reused.beliefs.get(each, 0) + nudge * (each == reused.solution) for each in classes]
            outcomes[row] = np.array(tied if classes else [reused.solution], float)
        return outcomes, refused

    def predict(
        self,
        data: "Source",
        *,
        explain: bool = False,
        options: ReadOptions = AS_FOUND,
        monitor: Monitor | None = None,
        **reading: Unpack["ReadKeywords"],
    ) -> Any:
        """The rows of a file or a frame, with the solution and beliefs for each."""
        from kbshell.scoring.predicting import predict

        return predict(self, data, explain=explain, options=options, monitor=monitor, **reading)

    def evaluate(
        self,
        data: "Source",
        *,
        positive: Value | None = None,
        by: str | None = None,
        weights: str | None = None,
        options: ReadOptions = AS_FOUND,
        monitor: Monitor | None = None,
        **reading: Unpack["ReadKeywords"],
    ) -> "Classification | Estimation":
        """How well the solutions match those in a file or a frame."""
        from kbshell.scoring.evaluating import evaluate

        return evaluate(
            self, data, positive=positive, by=by, weights=weights, options=options, monitor=monitor, **reading
        )


def _parts(found: Retrieved, rows: Ints) -> Sequence[dict[str, float]]:
    parts = np.array([found.shares[name] - probe.distances(rows) for name, probe in found.probes.items()])
    return [dict(zip(found.probes, each)) for each in parts.T.tolist()]


def _as_input(column: Series, is_text: bool) -> Series:
    """A text has no values that a table's cells should be among."""
    return Nominal(column.name, np.full(len(column), MISSING), ()) if is_text else column


def _matching_words(reasoner: Reasoner, query: Query, case: Case) -> dict[str, list[str]]:
    return {
        name: measure.words.matching(asked, found)
        for name, measure in reasoner.texts.items()
        if (asked := query.get(name)) is not None and (found := case.values[name]) is not None
    }


def _violations(reasoner: Reasoner, values: Query) -> list[str]:
    return [each.message or rule_text(each) for each in reasoner.knowledge.broken(values)]


def _policy(name: str, reasoner: Reasoner) -> str:
    if name not in POLICIES:
        raise KbshellError(f"There is no policy `{name}`. The policies are {listing(POLICIES)}.")
    if name != "always" and reasoner.target.numeric:
        raise KbshellError(f"The policy {name} needs classes, and `{reasoner.target.name}` is a number.")
    return name
