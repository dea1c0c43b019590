"""The columns that show a goal's decision."""

from datetime import date
from typing import Any

import numpy as np

from kbshell.consultation.voice import Voice
from kbshell.engine import TIE
from kbshell.engine.arithmetic import shown
from kbshell.exchange.sql.premises import Settled, SqlPremises
from kbshell.exchange.sql.query import Query
from kbshell.exchange.sql.symbolic import as_sql, as_test, either, greatest, missing_unless, total
from kbshell.exchange.sql.texts import Texts
from kbshell.language.lowering import Advice
from kbshell.model import Kind, Subtype, Symbol, Value, as_number
from kbshell.model.templates import joins_texts
from kbshell.scoring.outcomes import class_names


class ResultColumns:
    """The formulas of the columns that `predict` adds. `read` are the inputs that it reads."""

    def __init__(self, premises: SqlPremises, goal: Symbol, read: list[Symbol]) -> None:
        self.premises, self.goal, self.query, answers = premises, goal, premises.query, premises.answers
        checked = (each for each in read if each.plausible or each.subtype is Subtype.INTEGER)
        self.problems = {text: where for each in checked for text, where in answers.problems(each).items()}
        self.complete = ~either(
            answers.is_missing(each) & ~answers.is_aside(each) for each in read if each.required
        )
        self.sound = ~either(self.problems.values())

    def decision(self, every_belief: bool) -> dict[str, str]:
        query, goal, given = self.query, self.goal, self.complete & self.sound
        if goal.kind.numeric:
            number = as_sql(query, missing_unless(given, shown(self.premises.numbers[goal.name].value)))
            return {
                "prediction": query.dialect.as_date(f"floor({number})") if goal.kind is Kind.DATE else number
            }
        settled = [self.premises.settled[goal.name, outcome] for outcome in goal.outcomes]
        (beliefs, margins), labels = self.premises.by_class(goal), class_names(goal)
        values = ["FALSE", "TRUE"] if goal.kind is Kind.YES_NO else _literals(query, labels)
        chosen = wins = [given & (margin > TIE) for margin in margins]
        if joins_texts(goal):
            texts = Texts(self.premises, self.complete)
            return {"prediction": _first([*map(as_test, wins)], [texts.filled(str(each)) for each in labels])}
        if goal.kind is Kind.ANY_OF:  # several can win, and the belief is in the best, if one is
            best = greatest(margins)
            leading = [win & (margin >= best - TIE) for win, margin in zip(wins, margins)]
            is_alone = total(leading) == 1
            chosen = [each & is_alone for each in leading]
        tests = [*map(as_test, chosen)]
        numbers = [as_sql(query, missing_unless(self.sound, each)) for each in beliefs]
        columns = {"prediction": _first(tests, values), "belief": _first(tests, numbers)}
        if goal.kind is Kind.ANY_OF and goal.domain:
            is_given = as_test(given & (either(chosen) | ~self._awaits_answers(settled)))
            members = self._listed(dict(zip(labels, wins)))
            columns["prediction"] = f"CASE WHEN {is_given} THEN coalesce({members}, 'none') END"
        if every_belief:
            columns |= {f"belief_{label}": number for label, number in zip(labels, numbers)}
            if goal.policy.refer:
                columns["referred"] = f"({as_test(settled[0].referred & self.sound)} IS TRUE)"
        return columns

    def _awaits_answers(self, settled: list[Settled]) -> Any:
        """Where `predict` would name an input that an `any of` still needs, and so does not say `none`."""
        if not self.premises.may_wait:
            return np.False_
        return either(each.waits & ~each.contradicted & ~each.referred for each in settled)

    def remarks(self, sayings: list[Advice], voice: Voice) -> dict[str, str]:
        columns = {"problem": self._listed(self.problems)} if self.problems else {}
        return columns | (
            {"advice": Texts(self.premises, self.complete, voice).advice(sayings)} if sayings else {}
        )

    def _listed(self, tests: dict[Any, Any]) -> str:
        """The texts whose tests hold, or NULL if none does."""
        string = self.query.dialect.string
        items = (
            f"CASE WHEN {as_test(test)} THEN {string(f'; {text}')} ELSE '' END"
            for text, test in tests.items()
        )
        return f"nullif(substr({self.query.joined('||', items)}, 3), '')"


def _first(tests: list[str], formulas: list[str]) -> str:
    return "CASE " + " ".join(f"WHEN {test} THEN {each}" for test, each in zip(tests, formulas)) + " END"


def _literals(query: Query, values: list[Value]) -> list[str]:
    """Values as one column's type: whole numbers, numbers, dates, or else text."""
    dialect, kinds = query.dialect, {*map(type, values)}
    if kinds == {int}:
        return [*map(dialect.whole, values)]
    numbers = [dialect.number(as_number(value)) for value in values if not isinstance(value, str)]
    if kinds == {date}:
        return [*map(dialect.as_date, numbers)]
    return numbers if kinds <= {int, float} else [dialect.string(str(value)) for value in values]
