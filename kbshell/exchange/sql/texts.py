"""Texts with placeholders in SQL: advice, and the values of a concluded `text`."""

from datetime import date
from functools import cache
from typing import Any

import numpy as np

from kbshell.consultation.advice import quoted, tells_decision
from kbshell.consultation.voice import Voice
from kbshell.engine import TIE
from kbshell.engine.arithmetic import BINARY, UNARY, power_of_ten, shown
from kbshell.exchange.sql.premises import SqlPremises
from kbshell.exchange.sql.symbolic import Symbolic, as_sql, as_test, missing_unless
from kbshell.language.lowering import Advice
from kbshell.model import Kind, Subtype, Symbol, Value, template
from kbshell.model.templates import joins_texts

_DIGITS = 15


class Texts:
    """Values are spelt as `voice` spells them, or else plainly. Only `complete` rows have decisions."""

    def __init__(self, premises: SqlPremises, complete: Any, voice: Voice | None = None) -> None:
        self.premises, self.complete, self.voice = premises, complete, voice
        self.query, self.string = premises.query, premises.query.dialect.string
        self._in_words = cache(self._value_or_bounds)

    def advice(self, sayings: list[Advice]) -> str:
        """The texts that are said, one after another, each once."""
        said, end = "''", self.string("\x01")
        for saying in sayings:
            applies = self._applies(saying)
            for text in saying.rule.advice:
                new = self.query.part(f"({self.filled(text)} || {end})")
                is_said = self.query.dialect.contains(f"{end} || {said}", f"{end} || {new}")
                said = self.query.part(
                    f"CASE WHEN {applies} AND NOT {is_said} THEN {said} || {new} ELSE {said} END"
                )
        return f"nullif(replace({self.query.dialect.trim(said, chr(1))}, {end}, ' '), '')"

    def _applies(self, saying: Advice) -> str:
        """Unless it is a reason to stop, advice waits for a conclusion that it would quote."""
        theory, holds = self.premises.network.theory, self.premises.settled[saying.name, None].margin > TIE
        mentions = quoted(theory, saying.rule.advice)
        if saying.rule.notes.stop or not tells_decision(theory, saying.name, mentions):
            return as_test(holds)
        known = (f"{self._in_words(each)} IS NOT NULL" for each in mentions if not each.is_input)
        return self.query.joined("AND", [as_test(holds & self.complete), *known])

    def filled(self, text: str) -> str:
        vocabulary = self.premises.vocabulary
        parts = (
            self.string(part) if isinstance(part, str) else self._spelt(vocabulary[str(part.term)])
            for part in template(text, frozenset())
        )
        return self.query.part(self.query.joined("||", [*parts] or ["''"]))

    def _spelt(self, symbol: Symbol) -> str:
        text = self._in_words(symbol)
        return (
            self.query.part(f"coalesce({text}, {self.string(self.voice.blank(symbol))})")
            if self.voice
            else text
        )

    def _value_or_bounds(self, symbol: Symbol) -> str:
        if not symbol.kind.numeric:
            return self.query.part(self._category(symbol))
        amount = self.premises.amount(symbol.name)
        number = self._known_where(self.complete | np.bool_(symbol.is_input), amount.value)
        text = self._date(number) if symbol.kind is Kind.DATE else self._amount(symbol, number)
        if self.voice and symbol.kind is Kind.NUMBER and not symbol.is_input:
            text = f"coalesce({text}, {self._bounds(symbol, *amount.ends)})"
        return self.query.part(text)

    def _bounds(self, symbol: Symbol, *ends: Any) -> str:
        """Joined to NULL, a text is NULL, so the first wording whose ends are all finite counts."""
        numbers = (self._known_where((ends[0] < ends[1]) & np.isfinite(end), end) for end in ends)
        low, high = (self.query.part(self._amount(symbol, each)) for each in numbers)
        return f"coalesce('from ' || {low} || ' to ' || {high}, 'at least ' || {low}, 'at most ' || {high})"

    def _known_where(self, test: Any, number: Any) -> Symbolic:
        return Symbolic(self.query, as_sql(self.query, missing_unless(test, shown(number))), nullable=True)

    def _category(self, symbol: Symbol) -> str:
        answers, is_plain = self.premises.answers, symbol.kind is Kind.ONE_OF
        if symbol.is_input and is_plain:
            cases = [(self.query.is_among(answers.value(symbol), [each]), each) for each in symbol.values]
            return self._first(symbol, cases, answers.value(symbol))
        if symbol.kind is Kind.YES_NO:
            if symbol.is_input:
                belief = Symbolic(self.query, answers.belief(symbol), nullable=True)
                return self._first(
                    symbol, [(f"{belief.sql} = 1", True), (f"{belief.sql} = 0", False)], self._decimal(belief)
                )
            no, yes = self._decided(symbol)
            return self._first(symbol, [(yes, True), (no, False)])
        given = (answers.includes(symbol, each) for each in symbol.values)
        cases = [*zip(given if symbol.is_input else self._decided(symbol), symbol.values)]
        if is_plain:
            return self._first(symbol, cases)
        items = (
            f"CASE WHEN {test} THEN ', ' || {self._word(symbol, each)} ELSE '' END" for test, each in cases
        )
        listed = f"coalesce(nullif(substr({self.query.joined('||', items)}, 3), ''), 'none')"
        return f"CASE WHEN {cases[0][0]} IS NOT NULL THEN {listed} END" if symbol.is_input else listed

    def _decided(self, symbol: Symbol) -> list[str]:
        """For each class of a concluded name, the test that it is decided."""
        return [as_test(self.complete & (margin > TIE)) for margin in self.premises.by_class(symbol)[1]]

    def _first(self, symbol: Symbol, cases: list[tuple[str, Any]], other: str = "NULL") -> str:
        branches = " ".join(f"WHEN {test} THEN {self._word(symbol, value)}" for test, value in cases)
        return f"CASE {branches} ELSE {other} END" if cases else other

    def _word(self, symbol: Symbol, value: Value | bool) -> str:
        if joins_texts(symbol):
            return Texts(self.premises, self.complete).filled(str(value))
        plain = ("no", "yes")[value] if isinstance(value, bool) else str(value)
        return self.string(self.voice.answer(symbol, value) if self.voice else plain)

    def _whole(self, number: Any) -> str:
        return f"CAST(CAST({as_sql(self.query, number)} AS BIGINT) AS {self.query.dialect.text})"

    def _date(self, days: Symbolic) -> str:
        if self.voice is None:
            return f"CAST({self.query.dialect.as_date(f'floor({days.sql})')} AS {self.query.dialect.text})"
        names = " ".join(f"WHEN {month} THEN ' {date(2000, month, 1):%B} '" for month in range(1, 13))
        day, month, year = (UNARY[part](days) for part in ("day", "month", "year"))
        return f"({self._whole(day)} || CASE {month.sql} {names} END || {self._whole(year)})"

    def _amount(self, symbol: Symbol, number: Any) -> str:
        sign, size = f"CASE WHEN {number.sql} < 0 THEN '-' ELSE '' END", np.abs(number)
        if self.voice is None or symbol.subtype is not Subtype.MONEY:
            return f"({sign} || {self._decimal(size, least_grouped=10_000 if self.voice else np.inf)})"
        currency, _, zeros = self.voice.money(7).partition("7")
        places = max(len(zeros) - 1, 0)
        rounded = BINARY["round"](size, np.where(size < 1, 6.0, places))
        return f"({sign} || {self.string(currency)} || {self._decimal(rounded, 0, places)})"

    def _decimal(self, size: Any, least_grouped: float = np.inf, least_places: int = 0) -> str:
        """A number that is not negative, with up to 15 digits and no needless zeros."""
        part, trim = self.query.part, self.query.dialect.trim
        scale = np.minimum(power_of_ten(_DIGITS - np.log10(size) - 1e-13), 10.0**_DIGITS)
        whole = np.floor(np.rint(size * scale) / scale)
        # A leading 1 keeps the zeros that follow it.
        fraction = part(f"substr({trim(self._whole(np.rint(size * scale) - whole * scale + scale), '0')}, 2)")
        padded = f"substr({fraction} || '{'0' * least_places}', 1, {least_places})"
        fraction = part(f"CASE WHEN length({fraction}) < {least_places} THEN {padded} ELSE {fraction} END")
        digits = part(self._whole(whole + 10.0**_DIGITS))
        groups = " || ',' || ".join(f"substr({digits}, {start}, 3)" for start in range(2, _DIGITS, 3))
        grouped = f"""replace({trim(part(f"({groups} || 'x')"), "0,")}, 'x', '')"""
        is_grouped = as_test(whole >= max(least_grouped, 1000))
        return part(
            f"(CASE WHEN {is_grouped} THEN {grouped} ELSE {self._whole(whole)} END"
            f" || CASE WHEN {fraction} = '' THEN '' ELSE '.' || {fraction} END)"
        )
