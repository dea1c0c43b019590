"""Everything that a consultation says to a person passes through here, to be translated and formatted."""

from datetime import date
from decimal import ROUND_HALF_UP, localcontext
from gettext import NullTranslations

from kbshell.consultation.source import Base
from kbshell.consultation.wording import estimate, number_text
from kbshell.engine.answers import Answer
from kbshell.model import Kind, Subtype, Symbol, Value, as_value
from kbshell.model.estimates import estimates

_UNTRANSLATED = NullTranslations()


def is_free_text(symbol: Symbol) -> bool:
    """Whether its answers are a person's own words."""
    return symbol.subtype is Subtype.TEXT or symbol.kind is Kind.LIST


class Voice:
    """The language of a consultation. With no locale it is English, and takes no side on 01/02/2025.

    `words` translates the consultation's own words, and `texts` those of the base's author.
    """

    def __init__(
        self,
        base: Base,
        locale: str | None = None,
        words: NullTranslations = _UNTRANSLATED,
        texts: NullTranslations = _UNTRANSLATED,
    ) -> None:
        self.base = base
        self.locale = locale
        self._words = words
        self._texts = texts

    def gettext(self, words: str, /, **values: object) -> str:
        """The consultation's own words, with their `{places}` filled in."""
        return self._words.gettext(words).format(**values)

    def ngettext(self, one: str, many: str, count: int, /, **values: object) -> str:
        """Own words that depend on a number, which fills `{count}`."""
        return self._words.ngettext(one, many, count).format(count=self.number(count), **values)

    def text(self, text: str) -> str:
        """A text that the author wrote: a question, help, a label or advice."""
        return self._texts.gettext(text) if text else text  # the empty text stands for a catalogue's header

    def name(self, symbol: Symbol) -> str:
        """What the author calls a name."""
        return self.text(symbol.label())

    def value(self, symbol: Symbol, value: Value) -> str:
        """One value of a name. What a person wrote freely is never translated."""
        if value in symbol.labels or (isinstance(value, str) and not is_free_text(symbol)):
            return self.text(symbol.label(value))
        if isinstance(value, (str, date)):
            return value if isinstance(value, str) else self.date(value)
        if symbol.subtype is Subtype.MONEY:
            return self.money(value)
        return self.number(value) if symbol.kind.numeric else number_text(value)

    def answer(self, symbol: Symbol, answer: Answer) -> str:
        """An answer or a decision."""
        if answer is None:
            return self.gettext("unknown")
        if isinstance(answer, bool):
            if label := symbol.labels.get("true" if answer else "false"):
                return self.text(label)
            return self.gettext("yes") if answer else self.gettext("no")
        if isinstance(answer, dict):
            return ", ".join(f"{self.value(symbol, each)} {self.number(answer[each])}" for each in answer)
        if isinstance(answer, list):
            return ", ".join(self.value(symbol, each) for each in answer) or self.gettext("none")
        return self.value(symbol, answer)

    def rounded(self, symbol: Symbol, answer: Answer) -> Answer:
        """A learned estimate with no more digits than mean something. Other answers stay exact."""
        is_estimate = isinstance(answer, float) and symbol.name in self.base.theory.once(estimates)
        return as_value(float(estimate(answer))) if is_estimate and not symbol.subtype else answer

    def result(self, symbol: Symbol, answer: Answer) -> str:
        """What a name came to, for a person to read."""
        return self.answer(symbol, self.rounded(symbol, answer))

    def blank(self, symbol: Symbol) -> str:
        """What stands in a text for a value that is missing, as on a form."""
        return f"[{self.name(symbol)}]"

    def number(self, number: float) -> str:
        """Four digits stay together, since they may be a year."""
        grouped = abs(number) >= 10_000
        if self.locale is None:
            return number_text(number, grouped)
        from babel.numbers import format_decimal

        exact = number_text(number)
        return format_decimal(exact, locale=self.locale, decimal_quantization=False, group_separator=grouped)

    def money(self, amount: float) -> str:
        """To the cent, with halves away from zero. A price below 1 keeps up to six places."""
        from babel.numbers import format_currency, format_decimal

        locale, currency = self.locale or "en", self.base.theory.currency
        exact = number_text(round(amount, 6) if (small := abs(amount) < 1) else amount)
        with localcontext(rounding=ROUND_HALF_UP, prec=400):
            if currency:
                return format_currency(exact, currency, locale=locale, decimal_quantization=not small)
            return format_decimal(exact, "#,##0.00", locale, decimal_quantization=not small)

    def date(self, day: date) -> str:
        """With the month in words, so that nobody can misread it."""
        if self.locale is None:
            return f"{day.day} {day:%B} {day.year}"
        from babel.dates import format_date

        return format_date(day, "long", self.locale)
