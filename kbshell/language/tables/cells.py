"""What one cell of a decision table says: a test on its column, a result, or a weight."""

import re
from collections.abc import Callable, Container, Iterable
from dataclasses import dataclass, field
from datetime import date
from typing import Any

from kbshell.data.literals import Amount, unit_in
from kbshell.data.units import check_unit
from kbshell.errors import KbshellError, did_you_mean, listing
from kbshell.language.spelling import Speller
from kbshell.language.tables.literals import (
    BLANKS,
    CellError,
    condition_in,
    constant_in,
    date_in,
    formula_in,
    parts_of,
    spelling_key,
    unquoted,
    value_in,
)
from kbshell.model import (
    TRUE,
    Among,
    And,
    Assignment,
    Between,
    Comparison,
    Conclusion,
    Condition,
    Consequent,
    Kind,
    Not,
    Proposition,
    Relation,
    Symbol,
    Term,
    Unknown,
    Value,
    all_of,
    any_of,
    as_number,
    as_value,
    names_in,
)
from kbshell.model.tables import Subject, name_and_arguments

_TRUTHS = {
    **dict.fromkeys(("yes", "true", "y", "t", "1", "x", "✓", "✔"), True),
    **dict.fromkeys(("no", "false", "n", "f", "0", "✗", "✘"), False),
}
_SIGNS = {"≤": "<=", "=<": "<=", "≥": ">=", "=>": ">=", "≠": "!=", "<>": "!=", "==": "="}
_WORDS = {"under": "<", "below": "<", "less than": "<", "before": "<", "up to": "<=", "at most": "<="}
_WORDS |= {"over": ">", "above": ">", "more than": ">", "after": ">", "from": ">=", "at least": ">="}
_COMPARED = re.compile(rf"(<=|>=|!=|{'|'.join(_SIGNS)}|[<>=]|(?i:{'|'.join(_WORDS)})\b)\s*(.+)", re.DOTALL)
_OPEN_ENDED = re.compile(r"(?i)(.+?)\s*(?:\+|(?:or|and) (?:more|over|above|(less|fewer|under|below)))")
_INTERVAL = re.compile(r"([\[(\]])\s*(.+?)\s*(?:\.\.\.?|…|[,;] )\s*(.+?)\s*([\])\[])")
_DOTTED = re.compile(r"(.+?)\s*(?:\.\.\.?|…)\s*(.+)")
_DASH = re.compile(r"(?<=.)\s*[-–—]\s*|\s+to\s+")
_JOINED = re.compile(r"\s+(?:and|&)\s+(?=[<>≤≥=!])")
_UPPER_END = re.compile(r"(?i)\s+(?:(?:and|but)\s+)?(?=(?:up to|under|below|less than)\s+\S)")
_NEGATED = re.compile(r"(?i)not\s*\((.*)\)", re.DOTALL)
_TWO_WAYS = re.compile(r"[1-9]\d{0,2}(?:,[1-9]\d\d)+")
_DECIMAL_COMMA = re.compile(r"(?<![\d,.])\d+,\d\d?(?![\d,]|\.\d)")
_POINTED_THOUSANDS = re.compile(r"\D*[1-9]\d{0,2}\.\d\d0\D*")  # no number in a workbook's cell ends in 0
_GRADED = ("fuzzy(", "rises from ", "falls from ")


@dataclass
class ColumnReader:
    """Reads the cells about one name or expression. `names` are those that a formula may use."""

    subject: Term
    kind: Kind
    names: Container[str]
    values: dict[Value, None] = field(default_factory=dict)  # grows with each new one, unless it is closed
    is_closed: bool = False
    spellings: dict[str, Value] = field(default_factory=dict)
    symbol: Symbol | None = None  # what the rest of the base says about the subject
    currency: str | None = None

    def __post_init__(self) -> None:
        self.name, self.arguments = name_and_arguments(self.subject)

    def _has(self, value: Value | None = None) -> Proposition | Relation:
        """That the subject has a value or, without one, that it is true."""
        if not self.arguments:
            return Proposition(self.name, value)
        return Relation(self.name, self.arguments) if value is None else Relation("=", (self.subject, value))

    def know(self, spellings: Iterable[tuple[object, Value]]) -> None:
        for text, value in spellings:
            self.values[value] = None
            self.spellings.setdefault(spelling_key(text), value)

    # Conditions

    def test(self, text: str, operator: str | None = None) -> Condition:
        """A condition cell. In a column such as `income from`, a bare number is compared by `operator`."""
        word = text.casefold()
        if text in BLANKS and text not in self.values:
            return TRUE
        if not self.kind.numeric and (known := self._known(text)) is not None:
            return self._has(known)
        if word in ("any", "(any)") or (word == "all" and (self.is_closed or self.kind is not Kind.ONE_OF)):
            return TRUE
        if text in ('"', "〃", "”"):
            raise CellError("A ditto mark is not read.", "Repeat the cell above, or merge the two.")
        if word in ("unknown", "known") and isinstance(self.subject, Subject):
            unknown = Unknown(self.name, self.arguments)
            return unknown if word == "unknown" else Not(unknown)
        if negated := _NEGATED.fullmatch(text):
            return Not(self.test(negated[1].strip()))
        if word.startswith("not ") and self.is_closed and self._known(text[4:]) is not None:
            return Not(self.test(text[4:]))
        if operator and not _COMPARED.fullmatch(text):
            is_open = word in ("inf", "∞", "-inf", "-∞", "no limit", "and above", "and over", "or more")
            return TRUE if is_open else Comparison(self.subject, operator, self.amount(text))
        if self.kind.numeric and word.startswith(_GRADED):
            return condition_in(f"{Speller().term(self.subject)} {'in ' * word.startswith('fuzzy')}{text}")
        return self._alternatives(text)

    def _alternatives(self, text: str) -> Condition:
        """One test, or several with commas between them."""
        if self.kind.numeric and not date_in(text):
            _check_commas(text)
        is_whole = self.kind.numeric and (
            (_INTERVAL.fullmatch(text) and text.count("..") < 2) or date_in(text)
        )
        if is_whole or len(parts := parts_of(text, self.kind.numeric)) == 1:
            return self._single_test(text)
        tests = list(dict.fromkeys(map(self.test, parts)))
        if _leave_no_number_out(tests):
            hint = f"For a range, write `{' and '.join(parts)}`."
            raise CellError(f"A comma means `or`, so `{text}` holds for every number.", hint)
        values = [each.value for each in tests if isinstance(each, Proposition) and each.value is not None]
        return Among(self.name, tuple(values)) if 1 < len(values) == len(tests) else any_of(tests)

    def _single_test(self, text: str) -> Condition:
        compared = _COMPARED.fullmatch(text)
        operator = compared and (_SIGNS | _WORDS).get(compared[1].casefold(), compared[1])
        if self.kind.numeric or (self._is_scale() and (compared or ".." in text)):
            if len(both := _JOINED.split(text)) > 1 or (compared and len(both := _UPPER_END.split(text)) > 1):
                return And(tuple(map(self._single_test, both)))
            if compared and operator and not (operator == ">=" and self._range(compared[2])):
                return Comparison(self.subject, operator, self.amount(compared[2]))
            return self._range(compared[2] if compared else text) or self._open_ended(text)
        if compared and operator in ("=", "!="):
            return self.test(compared[2]) if operator == "=" else Not(self.test(compared[2]))
        if self.kind is Kind.YES_NO:
            return self._has() if self.truth(text) else Not(self._has())
        if compared and not compared[1][0].isalpha():
            raise CellError(
                f"`{self.name}` holds no numbers, so `{text}` cannot test it.", "Put a value in quotes."
            )
        return self._has(self.value(text))

    def _is_scale(self) -> bool:
        return self.is_closed and not any(isinstance(value, str) for value in self.values)

    def _open_ended(self, text: str) -> Condition:
        if ended := _OPEN_ENDED.fullmatch(text):
            return Comparison(self.subject, "<=" if ended[2] else ">=", self.amount(ended[1]))
        return Comparison(self.subject, "=", self.amount(text))

    def _range(self, text: str) -> Condition | None:
        if interval := _INTERVAL.fullmatch(text):
            opening, *ends, closing = interval.groups()
        elif dotted := _DOTTED.fullmatch(text):
            opening, ends, closing = "[", list(dotted.groups()), "]"
        else:
            splits = (
                ()
                if date_in(text)
                else ([text[: at.start()], text[at.end() :]] for at in _DASH.finditer(text))
            )
            opening, closing = "[", "]"
            ends = next((each for each in splits if all(constant_in(end) is not None for end in each)), [])
        if not ends:
            return None
        low, high = (None if end.lstrip("+-") in ("inf", "∞") else self.amount(end) for end in ends)
        if isinstance(low, (int, float, date)) and isinstance(high, (int, float, date)):
            if isinstance(low, date) != isinstance(high, date) or low > high:  # type: ignore[operator]
                raise CellError(f"The range `{text}` is empty.", "Its lower end comes first.")
            if opening + closing == "[]":
                return Between(self.subject, low, high)
        signs = ">=" if opening == "[" else ">", "<=" if closing == "]" else "<"
        return all_of(
            Comparison(self.subject, sign, end) for sign, end in zip(signs, (low, high)) if end is not None
        )

    # Results

    def conclusions(self, text: str, weight: Any = None, operator: str = "=") -> tuple[Consequent, ...]:
        if is_empty(text) and self._known(text) is None:
            return ()
        if self.kind.numeric:
            if weight is not None:
                raise CellError(f"`{self.name}` is a {self.kind.value}, so its rows take no weight.")
            return (
                Assignment(self.name, self.amount(text.removeprefix("=").strip()), operator, self.arguments),
            )
        if self.kind is Kind.YES_NO:
            return (Conclusion(self._has(), weight, not self.truth(text)),)
        if self._known(text) is None and (negated := _NEGATED.fullmatch(text)):
            return (Conclusion(self._has(self.value(negated[1].strip())), weight, True),)
        is_list = self.kind is Kind.ANY_OF and self._known(text) is None and constant_in(text) is None
        parts = parts_of(text, False) if is_list else [text]
        return tuple(Conclusion(self._has(self.value(each)), weight) for each in parts)

    # Values

    def amount(self, text: str) -> Term:
        """A number, a date, or a formula."""
        if (constant := constant_in(text)) is not None:
            self._check_constant(text, constant)
            return constant
        formula = formula_in(text)
        if formula is None or not all(name in self.names for name in names_in(formula)):
            if re.fullmatch(r"\d+[-/]\d+[-/]\d+", text):
                raise CellError(
                    f"`{text}` is no date, or can be read in two ways.", "Write it like 2024-01-31."
                )
            hint = "A formula may use the names that the base declares or uses elsewhere." if formula else ""
            if re.fullmatch(r"[\d.,]+ [^\W\d]+", text):
                hint = "A unit may stand in the header, in brackets, but not in a cell."
            raise CellError(f"`{text}` is not a {self.kind.value}.", hint)
        return formula

    def _check_constant(self, text: str, constant: float | date) -> None:
        """Refuse what would be read as something that its writer hardly meant."""
        symbol = self.symbol
        if isinstance(constant, date):
            is_number = symbol.domain or symbol.let if symbol else isinstance(self.subject, Subject)
            if self.kind is Kind.NUMBER and is_number:
                hint = "A spreadsheet turns a range such as 5-10 into a date. It leaves `5..10` alone."
                raise CellError(f"`{text}` is a date, but `{self.name}` is a number.", hint)
            return
        if symbol and symbol.subtype and _POINTED_THOUSANDS.fullmatch(text):
            hint = f"Write {constant:g} or {constant * 1000:.0f}."
            raise CellError(f"`{text}` can be read in two ways.", hint)
        try:
            check_unit(text, Amount(constant, unit_in(text)), symbol, self.currency)
        except KbshellError as error:
            raise CellError(str(error)) from None

    def value(self, text: str) -> Value:
        if (known := self._known(text)) is not None:
            return known
        value = value_in(text)
        if value not in self.values and (number := constant_in(text)) in self.values and self.is_closed:
            return number  # `0.50` for the value 0.5
        if value not in self.values:
            if self.is_closed:
                hint = did_you_mean(value, self.values) or f"Its values are {listing(self.values)}."
                raise CellError(f"`{value}` is not a value of `{self.name}`.", hint)
            self.know([(value, value)])
        return value

    def _known(self, text: str) -> Value | None:
        """The value that a text spells as a whole. Letter case counts only between quotes."""
        quoted = unquoted(text)
        if (exact := as_value(text if quoted is None else quoted)) in self.values:
            return exact if quoted is not None or self.is_closed or not re.search("[,;(]", text) else None
        if quoted is not None:
            return self.spellings.get(spelling_key(quoted)) if self.is_closed else None
        return (
            self.spellings.get(spelling_key(text)) if self.is_closed or not re.search("[,;(]", text) else None
        )

    def truth(self, text: str) -> bool:
        if (truth := _TRUTHS.get(text.casefold())) is None:
            raise CellError(f"`{self.name}` is yes or no, not `{text}`.")
        return truth


def _check_commas(text: str) -> None:
    """A comma between digits may part two numbers, or belong to one."""
    if _TWO_WAYS.fullmatch(text):
        hint = f"Write `{text.replace(',', ', ')}` for several numbers, or one number without a comma."
        raise CellError(f"`{text}` can be read in two ways.", hint)
    if doubtful := _DECIMAL_COMMA.search(text):
        hint = f"Write `{doubtful[0].replace(',', '.')}` for one number, or a space after the comma for two."
        raise CellError(f"`{doubtful[0]}` can be read in two ways.", hint)


def _leave_no_number_out(tests: list[Condition]) -> bool:
    """Whether they are a lower and an upper end, as in `>= 18, < 65`."""
    match sorted(tests, key=lambda test: getattr(test, "operator", "")):
        case [Comparison(_, "<" | "<=", high), Comparison(_, ">" | ">=", low)]:
            constants = (int, float, date)
            return (
                isinstance(low, constants)
                and isinstance(high, constants)
                and as_number(low) < as_number(high)
            )
    return False


def is_empty(text: str) -> bool:
    """Whether a result cell concludes nothing."""
    return text in BLANKS or text.casefold() == "unknown"


def kind_shown(
    tests: Iterable[str], results: Iterable[str], names: Container[str], numbers: Container[str]
) -> Kind:
    """What an undeclared name holds, judging by the cells that conclude it or else by those that test it."""
    tests = [text for text in tests if not is_empty(text) and text.casefold() not in ("any", "known")]
    results = [text for text in results if not is_empty(text)]
    words = {text.casefold() for text in results or tests}
    if words and (words <= {"yes", "no", "true", "false"} or words <= {"y", "n"}):
        return Kind.YES_NO
    reader, sample = (
        ColumnReader("x", Kind.DATE, names),  # this takes numbers too
        (results or tests)[:: len(results or tests) // 200 + 1],
    )
    read = reader.conclusions if results else reader.test
    numeric = [
        text
        for text in sample
        if text.partition("(")[0] in numbers
        or (re.search(r"\d|^[=<>]|\s[-+*/]\s", text) and _is_read(read, text))
    ]
    if results:  # among numbers, a word is a slip
        is_numeric = 2 * len(numeric) >= len(sample)
    else:  # among codes that are only compared for equality, it is one more code
        is_ordered = any(re.match(r"<(?!>)|[>≤≥]|.*\d\s*\.\.", text) for text in tests)
        are_codes = all(constant_in(text) is not None for text in numeric)
        is_numeric = is_ordered or len(numeric) > (len(sample) - 1 if are_codes else len(sample) / 2)
    if not (is_numeric and sample):
        return Kind.ONE_OF
    figures = [text for text in numeric if re.search(r"\d", text)][:20]
    dated = [
        text
        for text in figures
        if re.search(r"\d{4}-\d\d-\d\d|\d+/\d+/\d+", text) or date_in(text.lstrip("<>=≤≥ "))
    ]
    are_numbers = [text for text in figures if text not in dated and not re.search(r"[^\W\d]", text)]
    return Kind.DATE if dated and len(dated) >= len(are_numbers) else Kind.NUMBER


def _is_read(read: Callable[[str], object], text: str) -> bool:
    try:
        read(text)
    except CellError:
        return bool(
            _TWO_WAYS.fullmatch(text) or _DECIMAL_COMMA.search(text) or re.fullmatch(r"\d+/\d+/\d+", text)
        )
    return True
