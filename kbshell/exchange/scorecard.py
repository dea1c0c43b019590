"""A two-class base as a scorecard: whole points whose sum is higher for the better class."""

import hashlib
import io
import math
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from itertools import groupby, pairwise
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl

from kbshell.data.matching import read_for
from kbshell.data.options import ReadOptions, Source
from kbshell.data.table import Floats, Table
from kbshell.data.writing import as_csv, write_workbook
from kbshell.engine import TIE, Network
from kbshell.engine.answers import Answer
from kbshell.engine.premises import ramp_in
from kbshell.errors import KbshellError, counted, option
from kbshell.files import PathLike, read_bytes
from kbshell.language import format_condition
from kbshell.language.lowering import guard_of
from kbshell.model import (
    TRUE,
    Among,
    Atom,
    Comparison,
    Conclusion,
    Condition,
    Fuzzy,
    Kind,
    Not,
    Proposition,
    Provenance,
    Subtype,
    Symbol,
    Term,
    Theory,
    Unknown,
    Value,
    all_of,
    as_date,
    as_value,
    atoms,
    conjuncts,
    names_tested,
)
from kbshell.model.conditions import expressions
from kbshell.progress import Monitor
from kbshell.scoring.outcomes import ranked_outcomes
from kbshell.scoring.references import thresholds
from kbshell.scoring.risk import is_hard
from kbshell.scoring.turning import logit, turning_points

MOST_STEPS = 500  # that one slope is cut into


class CardLine(NamedTuple):
    """The log-odds of the better class that a case gains where a condition holds."""

    characteristic: str
    condition: Condition
    evidence: float


def to_scorecard(
    theory: Theory,
    goal: str | None,
    score: float,
    odds: float,
    double: float,
    step: float,
    data: Source | None,
    destination: PathLike | None,
    options: ReadOptions,
    monitor: Monitor,
) -> str | bytes:
    """The card as CSV, or as a workbook for an .xlsx destination. A case at `odds` gets `score`."""
    if not (odds > 0 and double > 0 and step > 0):
        raise KbshellError("The odds, the points that double them, and the step must be above 0.")
    card = Scorecard(theory, goal, score, odds, double, step)
    rows = _rows(theory, card.goal.name, data, options, monitor)
    if rows is None:
        advice = f"To count the decisions that it changes, give {option('data')}."
        monitor.note(f"Rounding moves a score by at most half a point for each line that applies. {advice}")
    else:
        changed = card.changed(rows)
        share = f" ({changed / max(len(rows), 1):.2%})"
        monitor.note(
            f"Rounding to whole points changes {changed:,} of {counted(len(rows), 'decision')}{share}."
        )
        if changed:
            monitor.note(f"A smaller {option('step')} or a larger {option('double')} changes fewer.")
    frame = pl.DataFrame(
        [*card.rows()], {"characteristic": str, "condition": str, "points": int}, orient="row"
    )
    if not str(destination).lower().endswith(".xlsx"):
        return as_csv(frame).decode()
    write_workbook(frame, file := io.BytesIO(), "Scorecard", width=45)
    return file.getvalue()


def _rows(
    theory: Theory, goal: str, data: Source | None, options: ReadOptions, monitor: Monitor
) -> Table | None:
    if data is not None:
        return read_for(theory, data, options, monitor, goal=goal, labelled=False).inputs
    with suppress(KbshellError):  # it may have been read with options that nobody gave now
        if path := _learned_file(theory):
            return read_for(theory, path, options, goal=goal, labelled=False).inputs
    return None


def _learned_file(theory: Theory) -> Path | None:
    """The data that the base was learned from, if they lie unchanged beside it or here."""
    for record in reversed(theory.all(Provenance)):
        home = record.source and record.source.file.path
        for path in (Path(home or "").parent / record.data, Path(record.data)):
            if path.is_file() and hashlib.sha256(read_bytes(path)).hexdigest() == record.sha256:
                return path
    return None


class Scorecard:
    """A graded rule is cut into bins that lie about `step` points apart."""

    def __init__(
        self, theory: Theory, goal: str | None, score: float, odds: float, double: float, step: float
    ) -> None:
        if not theory.goals or theory.is_relational or theory.calculus != "prospector":
            raise KbshellError("A scorecard takes a goal whose rules multiply odds, with no relations.")
        self.network = Network(theory)
        self.goal = self.network.symbol(goal or theory.goals[0])
        is_pair = self.goal.kind is Kind.YES_NO or (
            self.goal.kind is Kind.ONE_OF and len(self.goal.values) == 2
        )
        if not is_pair or all(is_hard(each) for _, each in self.goal.rules):
            raise KbshellError(
                f"A scorecard takes two classes and weighted rules, which `{self.goal.name}` lacks."
            )
        self.better, self.worse = ranked_outcomes(self.goal)
        self.factor, self.step = double / math.log(2), step
        self.offset, self.scale = score - self.factor * math.log(odds), (score, odds, double)
        self.lines: list[CardLine] = []
        self._limits = thresholds(self.network.theory.vocabulary)
        start, by_input = logit(self._belief(self.goal.priors)), defaultdict(list)
        for rule, conclusion in self.goal.rules:
            if isinstance(conclusion, Conclusion):
                premise, logs = self.goal.premise_of(rule), self._logs(conclusion)
                if is_hard(conclusion) and not any(logs):
                    continue
                if premise == TRUE:
                    start += logs[0]
                elif (name := self._only_input(premise)) and rule.notes.threshold is None:
                    by_input[name].append((premise, logs))
                elif rule.notes.threshold is not None or any(map(_has_shoulders, atoms(premise))):
                    raise KbshellError(
                        f"`{format_condition(premise)}` has no fixed points. A scorecard takes no "
                        "`threshold`, and `fuzzy` only in a rule on one input that is always asked."
                    )
                else:
                    self.lines += self._rule_lines(premise, logs)
        bins = (
            line for name, rules in by_input.items() for line in self._bins(self.network.symbol(name), rules)
        )
        self.lines = [*bins, *(line for line in self.lines if self.points(line))]
        # The cut-offs move with the rounding of the start, so that it changes no decision.
        self._start = round(self.offset + self.factor * start)
        self.offset = self._start - self.factor * start

    def points(self, line: CardLine) -> int:
        return round(self.factor * line.evidence)

    def _steps(self, low: float, high: float, logs: tuple[float, float]) -> list[float]:
        """Round numbers from one end of a rule's slope to the other."""
        count = min(math.ceil(self.factor * abs(logs[0] - logs[1]) / self.step) or 1, MOST_STEPS)
        places = 1 - math.floor(math.log10((high - low) / count))
        inner = np.linspace(low, high, count + 1)[1:-1].tolist()
        return sorted({low, high, *(round(each, places) for each in inner)})

    def _belief(self, beliefs: Sequence[float]) -> float:
        """The belief in the better class, from those of the goal's outcomes."""
        if self.goal.kind is Kind.YES_NO:
            return beliefs[0] if self.better == "true" else 1 - beliefs[0]
        return beliefs[self.goal.values.index(self.better)]

    def _sign(self, conclusion: Conclusion) -> int:
        return 1 if ("true" if conclusion.value is None else conclusion.value) == self.better else -1

    def _logs(self, conclusion: Conclusion) -> tuple[float, float]:
        """Where the premise holds, and where it fails. A side that leaves no doubt has no points."""
        ls, ln = (math.log(each) if 0 < each < math.inf else 0 for each in conclusion.factors)
        return self._sign(conclusion) * ls, self._sign(conclusion) * ln

    def _only_input(self, premise: Condition) -> str | None:
        """The input that a premise tests, if it is one, is always asked, and is compared with constants."""
        names = names_tested(premise)
        vocabulary = self.network.theory.vocabulary
        for symbol in map(vocabulary.__getitem__, names):
            if not (symbol.is_input or symbol.is_defined or symbol.kind.numeric):
                raise KbshellError(
                    f"`{symbol.name}` is a matter of degree, so the rules that read it have no fixed points."
                )
        terms = (term for atom in atoms(premise) for term in expressions(atom))
        is_plain = len(names) == 1 and all(isinstance(term, Value) for term in terms)
        if not is_plain or guard_of(names[0]) in vocabulary:
            return None
        symbol = vocabulary[names.pop()]
        return symbol.name if symbol.is_input and symbol.kind is not Kind.ANY_OF else None

    def _rule_lines(self, premise: Condition, logs: tuple[float, float]) -> Iterator[CardLine]:
        ls, ln = logs
        characteristic, parts = ", ".join(names_tested(premise)), conjuncts(premise)
        if (ramp := ramp_in(premise)) is None:
            yield from (CardLine(characteristic, premise, ls), CardLine(characteristic, Not(premise), ln))
            return
        rest, term = [part for part in parts if part is not ramp], ramp.expression
        low, high = (corner for corner in ramp.corners if math.isfinite(corner))
        edges, rises = self._steps(low, high, logs), math.isinf(ramp.corners[-1])
        spell = as_date if self.network.theory.vocabulary.is_date(term) else as_value
        is_whole = isinstance(term, str) and _is_whole(self.network.symbol(term))
        stops = sorted(
            {edges[0], *(max(each // 1, edges[0]) if is_whole else each for each in edges[1:-1]), edges[-1]}
        )
        for start, end in pairwise([*stops, math.inf] if rises else [-math.inf, *stops]):
            along = min(max(((start + is_whole + end) / 2 - edges[0]) / (edges[-1] - edges[0]), 0), 1)
            step = _within(term, [(">", start), ("<=", end)], spell)
            yield CardLine(
                characteristic, all_of([*rest, *step]), ln + (ls - ln) * (along if rises else 1 - along)
            )
        reach = Comparison(term, ">", spell(low)) if rises else Comparison(term, "<=", spell(high))
        yield CardLine(characteristic, Not(all_of([*rest, reach])), ln)

    def _bins(self, symbol: Symbol, rules: list[tuple[Condition, tuple[float, float]]]) -> Iterator[CardLine]:
        """One input's rules as bins that do not overlap. Neighbours with equal points are one."""
        name, premises = symbol.name, [premise for premise, _ in rules]
        samples: list[Answer] = [False, True] if symbol.kind is Kind.YES_NO else [*symbol.values]
        spell = as_date if symbol.kind is Kind.DATE else as_value
        if symbol.kind.numeric:
            steps = {
                each
                for premise, logs in rules
                for slope in _slopes(premise)
                for each in self._steps(*slope, logs)
            }
            cells = _cells(self._limits[name], steps, _is_whole(symbol))
            samples = [spell(sample) for sample, _, _ in cells]
        elif symbol.kind is Kind.ONE_OF and not (symbol.ask and symbol.ask.open):
            samples.append("\0")  # any value that is not listed
        variants = self.network.variants([{name: each} for each in (*samples, None)])
        signals = self.network.evaluate(variants).signals(premises, logical=False)
        evidence = np.zeros(len(samples) + 1)
        for signal, (premise, (ls, ln)) in zip(signals, rules):
            if any(isinstance(atom, Fuzzy) and atom.graded for atom in atoms(premise)):
                evidence[:-1] += ln + (ls - ln) * (1 + signal[:-1]) / 2  # an unknown answer moves nothing
            else:
                evidence += np.where(signal > 0, ls * signal, -ln * signal)
        if symbol.kind.numeric:
            for _, run in groupby(zip(cells, evidence), key=lambda pair: round(self.factor * pair[1])):
                (first, amount), *others = run
                last = others[-1][0] if others else first
                tests = _within(name, [first[1], last[2]], spell) or [Not(Unknown(name))]
                yield CardLine(name, all_of(tests), amount)
        else:
            yield from (
                CardLine(name, _is(symbol, sample), amount)
                for sample, amount in zip(samples, evidence)
                if sample != "\0" or amount
            )
        if symbol.default is None:
            yield CardLine(name, Unknown(name), evidence[-1])

    def cutoffs(self) -> list[float]:
        """The score above which the better class is decided, and then the ends of the goal's band."""
        return [self.offset + self.factor * each for each in turning_points(self.goal, self.better)]

    def rows(self) -> Iterator[tuple[str, str, int | None]]:
        yield "(start)", "every case", self._start
        yield from (
            (line.characteristic, format_condition(line.condition), self.points(line)) for line in self.lines
        )
        yield from (("(decision)", text, None) for text in self._decisions())
        score, odds, double = self.scale
        scale = f"{score:g} points are odds of {odds:g} to 1, which double every {double:g} points"
        yield "(scale)", scale, None

    def _decisions(self) -> Iterator[str]:
        name, (cutoff, *band) = self.goal.name, self.cutoffs()
        yield f"{name} = {self.better} from {math.floor(cutoff + TIE) + 1} points, else {self.worse}"
        if band:
            yield f"referred from {math.ceil(band[0] - TIE)} to {math.floor(band[1] + TIE)} points"
        for rule, conclusion in self.goal.rules:
            if isinstance(conclusion, Conclusion):
                premise = self.goal.premise_of(rule)
                for factor, condition in zip(conclusion.factors, (premise, Not(premise))):
                    if factor in (0, math.inf):
                        outcome = self.better if (self._sign(conclusion) > 0) == (factor > 0) else self.worse
                        yield f"{name} = {outcome} at any score if {format_condition(condition)}"

    def scores(self, inputs: Table) -> Floats:
        conditions = [line.condition for line in self.lines]
        points = np.array([*map(self.points, self.lines)], float)
        parts = self.network.map(lambda evaluation: points @ (evaluation.signals(conditions) > TIE), inputs)
        return np.asarray(np.concatenate(parts) + self._start)

    def changed(self, inputs: Table) -> int:
        """How many rows the card decides otherwise than the base. Hard rules hold for both."""
        scores, (cutoff, *band) = self.scores(inputs), self.cutoffs()
        values, beliefs, decisions, referred = self.network.score(inputs, self.goal.name)
        better = int(self.better == "true") if self.goal.kind is Kind.YES_NO else values.index(self.better)
        own = np.where(scores > cutoff + TIE, better, 1 - better)
        if band:
            own[(scores >= band[0] - TIE) & (scores <= band[1] + TIE)] = -1
        is_weighed = (beliefs.min(axis=1) > 0) & ((decisions >= 0) | referred)
        return int((is_weighed & (own != decisions)).sum())


End = tuple[str, float]  # an operator and a limit


def _is_whole(symbol: Symbol) -> bool:
    return symbol.kind is Kind.DATE or symbol.subtype is Subtype.INTEGER


def _has_shoulders(atom: Atom) -> bool:
    return isinstance(atom, Fuzzy) and not atom.graded and any(_slopes(atom))


def _slopes(premise: Condition) -> Iterator[tuple[float, float]]:
    for atom in atoms(premise):
        for low, high in (atom.corners[:2], atom.corners[2:]) if isinstance(atom, Fuzzy) else ():
            if math.isfinite(low - high) and low < high:
                yield low, high


def _cells(limits: list[float], steps: set[float], whole: bool) -> list[tuple[float, End, End]]:
    """Each limit and each stretch between two edges, as a number within it and its two ends.

    The edge of a step belongs to the stretch below it.
    """
    exact = {limit for limit in limits if math.isfinite(limit)} or {0.0}
    edges = sorted(exact | ({*map(math.floor, steps)} if whole else steps))
    cells: list[tuple[float, End, End]] = []
    for low, high in pairwise([-math.inf, *edges, math.inf]):
        is_open = high in exact or math.isinf(high)
        is_counted = whole and math.isfinite(low - high)
        first, last = (math.floor(low) + 1, math.ceil(high) - is_open) if is_counted else (low, high)
        if first <= last:
            inside = high - 1 if math.isinf(low) else low + 1 if math.isinf(high) else (first + last) / 2
            cells.append((inside, (">", low), ("<" if is_open else "<=", high)))
        if high in exact:
            cells.append((high, (">=", high) if first <= last else (">", low), ("<=", high)))
    return cells


def _within(term: Term, ends: list[End], spell: Callable[[float], Value]) -> list[Condition]:
    if ends[0][1] == ends[1][1]:
        return [Comparison(term, "=", spell(ends[0][1]))]
    return [Comparison(term, operator, spell(limit)) for operator, limit in ends if math.isfinite(limit)]


def _is(symbol: Symbol, sample: Answer) -> Condition:
    if isinstance(sample, bool):
        return Proposition(symbol.name) if sample else Not(Proposition(symbol.name))
    assert isinstance(sample, Value)
    return (
        Not(Among(symbol.name, tuple(symbol.values))) if sample == "\0" else Proposition(symbol.name, sample)
    )
