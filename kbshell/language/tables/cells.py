"""What one cell of a decision table says: a test on its column, a result, or a weight."""

import re
from collections.abc import Callable, Container, Iterable
from dataclasses import dataclass, field
from datetime import date
from typing import Any

from kbshell.data.literals import number_in, read_date
from kbshell.errors import KbshellError, did_you_mean, listing
from kbshell.language.parser import parse_statements
from kbshell.language.spelling import format_term
from kbshell.model import (
    TRUE,
    Among,
    And,
    Assignment,
    Between,
    Comparison,
    Compound,
    Conclusion,
    Condition,
    Consequent,
    Kind,
    Not,
    Proposition,
    Term,
    Unknown,
    Value,
    all_of,
    any_of,
    as_value,
    names_in,
)
from kbshell.model.source import SourceFile

BLANKS = frozenset({"", "-", "–", "—", "*"})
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
_NEGATED = re.compile(r"(?i)not\s*\((.*)\)", re.DOTALL)
_QUOTED = re.compile(r""""((?:[^"]|"")*)"|'((?:[^']|'')*)'|[“„‘](.*)[”“’]""", re.DOTALL)
_PIECE = re.compile(r"""(?<!\w)(?:"[^"]*"|'[^']*'|[“„][^”“]*[”“])|\d+(?:,\d{3}(?!\d))+|.""", re.DOTALL)
_TWO_WAYS = re.compile(r"\d+,\d\d?|[1-9]\d{0,2}(?:,[1-9]\d\d)+")
_PLAIN = re.compile(r"-?(?:0|[1-9]\d{0,17})(?:\.\d+)?")
UNIT = re.compile(r"\s+[(\[][^()]*[)\]]$")
_GRADED = ("fuzzy(", "rises from ", "falls from ")


class CellError(Exception):
    """A cell that cannot be understood. Whoever catches it knows the cell's address."""

    def __init__(self, message: str, hint: str = "") -> None:
        super().__init__(message)
        self.hint = hint


def spelling_key(text: object) -> str:
    """What is left of a name or a value when letter case, spaces and `_` do not count."""
    return " ".join(str(text).replace("_", " ").casefold().split())


def header_key(header: object) -> str:
    """The same, without a unit in brackets."""
    return spelling_key(unquoted(str(header)) or UNIT.sub("", str(header)))


@dataclass
class ColumnReader:
    """Reads the cells about one name or expression. `names` are those that a formula may use."""

    subject: Term
    kind: Kind
    names: Container[str]
    values: dict[Value, None] = field(default_factory=dict)  # grows with each new one, unless it is closed
    is_closed: bool = False
    spellings: dict[str, Value] = field(default_factory=dict)

    def know(self, spellings: Iterable[tuple[object, Value]]) -> None:
        for text, value in spellings:
            self.values[value] = None
            self.spellings.setdefault(spelling_key(text), value)

    # Conditions

    def test(self, text: str, operator: str | None = None) -> Condition:
        """A condition cell. In a column such as `income from`, a bare number is compared by `operator`."""
        name, word = str(self.subject), text.casefold()
        if text in BLANKS and text not in self.values:
            return TRUE
        if not self.kind.numeric and (known := self._known(text)) is not None:
            return Proposition(name, known)
        if word in ("any", "(any)"):
            return TRUE
        if word in ("unknown", "known") and isinstance(self.subject, str):
            return Unknown(name) if word == "unknown" else Not(Unknown(name))
        if negated := _NEGATED.fullmatch(text):
            return Not(self.test(negated[1].strip()))
        if operator and not _COMPARED.fullmatch(text):
            is_open = word in ("inf", "∞", "-inf", "-∞", "no limit", "and above", "and over", "or more")
            return TRUE if is_open else Comparison(self.subject, operator, self.amount(text))
        if self.kind.numeric and word.startswith(_GRADED):
            return condition_in(f"{format_term(self.subject)} {'in ' * word.startswith('fuzzy')}{text}")
        if self.kind.numeric and _TWO_WAYS.fullmatch(text):
            hint = f"Write `{text.replace(',', ', ')}` for several numbers, or one number without a comma."
            raise CellError(f"`{text}` can be read in two ways.", hint)
        is_whole = self.kind.numeric and ((_INTERVAL.fullmatch(text) and text.count("..") < 2) or _date(text))
        if is_whole or len(parts := _listed(text, self.kind.numeric)) == 1:
            return self._single_test(text)
        tests = list(dict.fromkeys(map(self.test, parts)))
        values = [each.value for each in tests if isinstance(each, Proposition) and each.value is not None]
        return Among(name, tuple(values)) if 1 < len(values) == len(tests) else any_of(tests)

    def _single_test(self, text: str) -> Condition:
        name, compared = str(self.subject), _COMPARED.fullmatch(text)
        operator = compared and (_SIGNS | _WORDS).get(compared[1].casefold(), compared[1])
        if self.kind.numeric or (self._is_scale() and (compared or ".." in text)):
            if len(both := re.split(r"\s+(?:and|&)\s+(?=[<>≤≥=!])", text)) > 1:
                return And(tuple(map(self._single_test, both)))
            if compared and operator and not (operator == ">=" and self._range(compared[2])):
                return Comparison(self.subject, operator, self.amount(compared[2]))
            return self._range(compared[2] if compared else text) or self._open_ended(text)
        if compared and operator in ("=", "!="):
            return self.test(compared[2]) if operator == "=" else Not(self.test(compared[2]))
        if self.kind is Kind.YES_NO:
            return Proposition(name) if self.truth(text) else Not(Proposition(name))
        if compared and not compared[1][0].isalpha():
            raise CellError(
                f"`{name}` holds no numbers, so `{text}` cannot test it.", "Put a value in quotes."
            )
        return Proposition(name, self.value(text))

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
                () if _date(text) else ([text[: at.start()], text[at.end() :]] for at in _DASH.finditer(text))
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
        name = str(self.subject)
        if is_empty(text) and self._known(text) is None:
            return ()
        if self.kind.numeric:
            if weight is not None:
                raise CellError(f"`{name}` is a {self.kind.value}, so its rows take no weight.")
            return (Assignment(name, self.amount(text.removeprefix("=").strip()), operator),)
        if self.kind is Kind.YES_NO:
            return (Conclusion(Proposition(name), weight, not self.truth(text)),)
        if self._known(text) is None and (negated := _NEGATED.fullmatch(text)):
            return (Conclusion(Proposition(name, self.value(negated[1].strip())), weight, True),)
        is_list = self.kind is Kind.ANY_OF and self._known(text) is None and constant_in(text) is None
        parts = _listed(text, False) if is_list else [text]
        return tuple(Conclusion(Proposition(name, self.value(each)), weight) for each in parts)

    # Values

    def amount(self, text: str) -> Term:
        """A number, a date, or a formula."""
        if (constant := constant_in(text)) is not None:
            return constant
        formula = formula_in(text)
        if formula is None or not all(name in self.names for name in names_in(formula)):
            if re.fullmatch(r"\d+[-/]\d+[-/]\d+", text):
                raise CellError(
                    f"`{text}` is no date, or can be read in two ways.", "Write it like 2024-01-31."
                )
            hint = "A formula may use the names that the base declares or uses elsewhere."
            raise CellError(f"`{text}` is not a {self.kind.value}.", hint if formula else "")
        return formula

    def value(self, text: str) -> Value:
        if (known := self._known(text)) is not None:
            return known
        quoted = unquoted(text)
        value = (
            as_value(quoted)
            if quoted is not None
            else constant
            if (constant := constant_in(text)) is not None
            else as_value(text)
        )
        if value not in self.values:
            if self.is_closed:
                hint = did_you_mean(value, self.values) or f"Its values are {listing(self.values)}."
                raise CellError(f"`{value}` is not a value of `{self.subject}`.", hint)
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
            raise CellError(f"`{self.subject}` is yes or no, not `{text}`.")
        return truth


def is_empty(text: str) -> bool:
    """Whether a result cell concludes nothing."""
    return text in BLANKS or text.casefold() == "unknown"


def kind_shown(tests: Iterable[str], results: Iterable[str], names: Container[str]) -> Kind:
    """What an undeclared name holds, judging by the cells that test it and those that conclude it."""
    tests = [text for text in tests if not is_empty(text) and text.casefold() not in ("any", "known")]
    results = [text for text in results if not is_empty(text)]
    words = {text.casefold() for text in (*tests, *results)}
    if words and (words <= {"yes", "no", "true", "false"} or words <= {"y", "n"}):
        return Kind.YES_NO
    reader = ColumnReader("x", Kind.NUMBER, names)
    read: Callable[[str], object] = (lambda text: reader.conclusions(text)) if results else reader.test
    sample = (results or tests)[:: len(results or tests) // 200 + 1]
    numeric = [text for text in sample if _is_read(read, text) and re.search(r"\d|^[=<>]", text)]
    compares = not results and any(re.match(r"[<>≤≥]|.*\d\s*\.\.", text) for text in tests)
    # Among numbers, a word is a slip. Among codes that are only compared for equality, it is one more code.
    are_codes = (
        not results and len(numeric) < len(sample) and all(constant_in(text) is not None for text in numeric)
    )
    if not compares and (are_codes or 2 * len(numeric) <= len(sample) - bool(results and numeric)):
        return Kind.ONE_OF
    return (
        Kind.DATE
        if any(re.search(r"\d{4}-\d\d-\d\d", text) or _date(text) for text in numeric[:20])
        else Kind.NUMBER
    )


def _is_read(read: Callable[[str], object], text: str) -> bool:
    try:
        read(text)
    except CellError:
        return bool(_TWO_WAYS.fullmatch(text) or re.fullmatch(r"\d+/\d+/\d+", text))
    return True


def constant_in(text: str) -> int | float | date | None:
    """A number as people write it, such as `$1,200` or `7%`, or a date. `007` is text."""
    if _PLAIN.fullmatch(text):
        return as_value(text)  # type: ignore[return-value]
    if not re.search(r"\d", text) or re.match(r"0\d+$", text):
        return None
    number = number_in(text, ".")
    number = number_in(text, ",") if number is None else number
    return _date(text) if number is None else as_value(number)  # type: ignore[return-value]


def _date(text: str) -> date | None:
    try:
        return read_date(text) if len(text) > 7 and text[-1] not in ")]" and ".." not in text else None
    except KbshellError:
        return None


def unquoted(text: str) -> str | None:
    """What stands between quotes, where a doubled quote is one."""
    if not (quoted := _QUOTED.fullmatch(text)):
        return None
    return quoted[quoted.lastindex or 0].replace(text[0] * 2, text[0])


def _listed(text: str, numeric: bool) -> list[str]:
    """The parts between commas, but for those in quotes or brackets, and those that group digits."""
    if "," not in text and ";" not in text:
        return [text]
    parts, depth = [""], 0
    for piece in _PIECE.findall(text):
        depth += (piece in "([") - (piece in ")]")
        if piece in ",;" and depth == 0:
            parts.append("")
        elif piece[0].isdigit() and not numeric and depth == 0:
            first, *rest = piece.split(",")
            parts[-1] += first
            parts += rest
        else:
            parts[-1] += piece
    if not all(parts := [part.strip() for part in parts]):
        raise CellError(f"`{text}` has a comma too many.")
    return parts


def _statement(text: str) -> Any:
    statements, mistakes = parse_statements(SourceFile(text, ""))
    if mistakes or len(statements) != 1:
        raise CellError(*((mistakes[0].message, mistakes[0].hint) if mistakes else ("This cannot be read.",)))
    return statements[0]


def formula_in(text: str) -> Term | None:
    try:
        formula: Term = _statement(f"let x = {text}.").expression
    except CellError:
        return None
    return (
        None
        if isinstance(formula, Compound) and re.search(r"\w[-/]\w", text) and " " not in text
        else formula
    )


def condition_in(text: str) -> Condition:
    """A cell that holds any condition of the rule language."""
    return TRUE if text in BLANKS else _statement(f"if {text} then x.").premise


def weight_in(text: str) -> Any:
    """`0.8`, `80%` or `ls 4, ln 0.5`. An empty cell makes a logical rule."""
    if text in BLANKS:
        return None
    if text.startswith(("ls ", "ln ")):
        return _statement(f"x ({text}).").conclusions[0].weight
    if not isinstance(weight := constant_in(text), (int, float)) or not 0 <= weight <= 1:
        hint = "If this column is a condition, declare its name with `ask`."
        raise CellError(f"A row's weight lies between 0 and 1, and `{text}` does not.", hint)
    return weight
