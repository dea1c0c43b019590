"""The rows of a decision table that overlap or are never reached, and the cases that no row matches."""

from collections.abc import Hashable, Iterator

import numpy as np

from kbshell.data.table import Bools, Floats
from kbshell.engine import TIE, Evaluation
from kbshell.errors import Diagnostic
from kbshell.language import format_condition
from kbshell.logic.boxes import Part, boxes_of, contains, formula_of, merged, overlapping_pairs, partition
from kbshell.logic.intervals import UNKNOWN
from kbshell.logic.regions import Box, every
from kbshell.logic.trials import Answers
from kbshell.model import TRUE, Atom, Condition, Conditional, Relation, all_of, atoms, conjuncts, names_read
from kbshell.model.conditions import terms_in
from kbshell.model.tables import DecisionTable, RowSource, row_of
from kbshell.model.terms import is_aggregate, subterms
from kbshell.model.vocabulary import tested_values
from kbshell.workbench.checks.gaps import is_before_or_after_all_dates
from kbshell.workbench.checks.survey import TheorySurvey, spelt
from kbshell.workbench.checks.witnesses import Report, SuspectedFault, Witnesses

MOST_OF_A_KIND = 100


def is_checked(survey: TheorySurvey, table: DecisionTable) -> bool:
    """Whether one row should give the result. Other tables are checked as the rules that they stand for."""
    weighted = any(each.weight is not None for rule in table.rules for each in rule.conclusions)
    if (
        weighted
        or table.policy not in ("unique", "any", "first")
        or (len({r.notes.priority for r in table.rules}) > 1 and table.policy != "first")
    ):
        return False
    tested = {
        atom for each in (survey.scope_of(table), *map(survey.premise_of, table.rows)) for atom in atoms(each)
    }
    terms = (each for atom in tested for term in terms_in(atom) for each in subterms(term))
    return (
        all(name in survey.vocabulary for name in survey.results_of(table))
        and all(_is_known(atom, survey) for atom in tested)
        and not any(isinstance(term, Conditional) or is_aggregate(term) for term in terms)
    )


def _is_known(atom: Atom, survey: TheorySurvey) -> bool:
    """A row that concludes nothing makes no rule, so it may test a name or a value that the base lacks."""
    names = {*names_read(atom)}
    if isinstance(atom, Relation) or not survey.vocabulary.keys() >= names:
        return False
    symbols = [each for name in names if (each := survey.vocabulary[name]).values]
    return all(symbol.has_value(value) for symbol in symbols for value in tested_values(atom))


class TableCheck:
    def __init__(self, survey: TheorySurvey, witnesses: Witnesses, table: DecisionTable) -> None:
        self.survey, self.witnesses, self.table = survey, witnesses, table
        self.symbol = survey.vocabulary[survey.results_of(table)[0]]
        self.rows = [row for row in table.rows if row.premise is not None]
        self.tests = {row: survey.premise_of(row) for row in self.rows}
        self.scope = survey.scope_of(table)
        owned = [(row, box) for row in self.rows for box in boxes_of(survey.space.formula(self.tests[row]))]
        self.owners, self.boxes = [row for row, _ in owned], [box for _, box in owned]
        self._links = {row_of(link.rule): at for at, link in enumerate(survey.network.links)}

    def findings(self) -> Iterator[Diagnostic]:
        is_ordered, has_otherwise = self.table.policy == "first", len(self.rows) < len(self.table.rows)
        parts = (
            []
            if has_otherwise and not is_ordered
            else list(partition(self.survey.space, self.boxes, {}, is_ordered))
        )
        suspects = [self._unreachable(parts) if is_ordered else self._overlaps()]
        # A rule elsewhere may fill what the table leaves open.
        is_alone = self.survey.is_one_table(self.symbol)
        suspects += [self._gaps(parts)] * (is_alone and not has_otherwise)
        for suspect, answers in self.witnesses.confirmed(suspects, MOST_OF_A_KIND):
            yield suspect.report(answers)

    def _overlaps(self) -> Iterator[SuspectedFault]:
        results = {rule.source: rule.conclusions for rule in self.table.rules}
        sides: list[Hashable] = [
            results.get(row) if self.table.policy == "any" else row for row in self.owners
        ]
        seen = set()
        for one, other in overlapping_pairs(self.boxes, sides):
            if (pair := (self.owners[one], self.owners[other])) not in seen:
                seen.add(pair)
                yield self._overlap(*pair, agree=results.get(pair[0]) == results.get(pair[1]))

    def _overlap(self, first: RowSource, second: RowSource, agree: bool) -> SuspectedFault:
        both = all_of([*conjuncts(self.tests[first]), *conjuncts(self.tests[second])])

        def report(answers: Answers) -> Diagnostic:
            outcome = "They agree" if agree else "They disagree, so there is no decision"
            message = f"{second.name.capitalize()} overlaps {first.name}, given {spelt(answers)}. {outcome}."
            hint = f"Narrow one of them, or give the table the policy `[{'any' if agree else 'first'}]`."
            if not agree and self._hides(first, second):
                hint = f"Narrow {first.name}, or put {second.name} above it and use the policy `[first]`."
            return Diagnostic("overlap", message, second.locate(), hint)

        return self._suspect(both, report)

    def _hides(self, first: RowSource, second: RowSource) -> bool:
        """Whether under `first` the second row would never be reached."""
        outer, inner = (boxes_of(self.survey.space.formula(self.tests[row])) for row in (first, second))
        return all(any(contains(each, box) for each in outer) for box in inner)

    def _suspect(self, condition: Condition, report: Report) -> SuspectedFault:
        condition = all_of([*conjuncts(self.scope), *conjuncts(condition)])
        return SuspectedFault(
            self.symbol,
            self.survey.space.formula(condition),
            lambda run: run.signals([condition])[0] > TIE,
            report,
        )

    def _unreachable(self, parts: list[Part]) -> Iterator[SuspectedFault]:
        """The partition is one of known values, so it says nothing of a row that asks for an unknown one."""
        reached = {
            self.owners[at] for part in parts for at in (part.boxes if part.cover is None else [part.cover])
        }
        reached |= {row for row, box in zip(self.owners, self.boxes) if any(map(UNKNOWN.meets, box.values()))}
        return (self._shadowed(row) for row in dict.fromkeys(self.owners) if row not in reached)

    def _shadowed(self, row: RowSource) -> SuspectedFault:
        def report(answers: Answers) -> Diagnostic:
            network = self.survey.network
            holding = np.flatnonzero(self._premises(network.evaluate(network.case(answers)))[:, 0] > TIE)
            first = self.rows[holding[0]] if len(holding) and self.rows[holding[0]] is not row else None
            message = f"{row.name.capitalize()} is never reached: an earlier row always matches first"
            message += f", as {first.name} does given {spelt(answers)}." if first else "."
            return Diagnostic("unreachable-row", message, row.locate(), "Move it up, or delete it.")

        return self._suspect(self.tests[row], report)

    def _premises(self, run: Evaluation) -> Floats:
        """The signal of each row. One that concludes nothing is no rule, so it is evaluated apart."""
        places = np.array([self._links.get(row, -1) for row in self.rows], int)
        signals: Floats = run.premises()[places].astype(float)
        if (apart := np.flatnonzero(places < 0)).size:
            signals[apart] = run.signals([self.tests[self.rows[at]] for at in apart])
        return signals

    def _gaps(self, parts: list[Part]) -> Iterator[SuspectedFault]:
        latest: list[tuple[Evaluation, Bools]] = []

        def shows(run: Evaluation) -> Bools:
            if not latest or latest[0][0] is not run:
                is_unmatched = (self._premises(run) < -TIE).all(axis=0)
                latest[:] = [(run, is_unmatched & (run.signals([self.scope])[0] > TIE))]
            return latest[0][1]

        for region in merged([part.region for part in parts if not part.boxes]):
            if not is_before_or_after_all_dates(region):
                within = every([formula_of(region), self.survey.space.formula(self.scope)])
                yield SuspectedFault(self.symbol, within, shows, self._gap_report(region))

    def _gap_report(self, region: Box) -> Report:
        def report(answers: Answers) -> Diagnostic:
            tests = [self.survey.space.condition(*each) for each in region.items()]
            text, example = (
                format_condition(all_of(part for each in tests if each for part in conjuncts(each))),
                spelt(answers),
            )
            is_told = self.scope == TRUE and all(tests) and text.replace(" and ", ", ") != example
            message = f"No row matches {text}, as for {example}." if is_told else f"No row matches {example}."
            hint = "Add a row for this case or an `otherwise` row, or narrow the inputs' declarations."
            return self.table.diagnose("no-value", message, self.table.outputs[0], hint=hint)

        return report
