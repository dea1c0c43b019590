"""The words, numbers, dates, lists and formulas that the cells of a decision table are made of."""

import re
from datetime import date
from typing import Any

from kbshell.data.literals import number_in, read_date
from kbshell.data.sheet import value_key
from kbshell.errors import KbshellError
from kbshell.language.parser import parse_statements
from kbshell.model import TRUE, Compound, Condition, Term, Value, as_value
from kbshell.model.source import SourceFile

BLANKS = frozenset({"", "-", "–", "—", "*"})
_QUOTED = re.compile(r""""((?:[^"]|"")*)"|'((?:[^']|'')*)'|[“„‘](.*)[”“’]""", re.DOTALL)
_PIECE = re.compile(r"""(?<!\w)(?:"[^"]*"|'[^']*'|[“„][^”“]*[”“])|\d+(?:,\d{3}(?!\d))+|.""", re.DOTALL)
_PLAIN = re.compile(r"-?(?:0|[1-9]\d{0,17})(?:\.\d+)?")
UNIT = re.compile(r"\s+(?:[(\[][^()]*[)\]]|[%$£€¥])$")


class CellError(Exception):
    """A cell that cannot be understood. Whoever catches it knows the cell's address."""

    def __init__(self, message: str, hint: str = "") -> None:
        super().__init__(message)
        self.hint = hint


def spelling_key(text: object) -> str:
    """What is left of a name or a value when it is spelt as in a data file, and `_` is a space."""
    return value_key(str(text).replace("_", " "))


def header_key(header: object) -> str:
    """The same, without a unit in brackets, a question mark or the star of a footnote."""
    return spelling_key(unquoted(str(header)) or UNIT.sub("", str(header).rstrip("?:* ")))


def constant_in(text: str) -> int | float | date | None:
    """A number as people write it, such as `$1,200` or `7%`, or a date. `007` is text."""
    if _PLAIN.fullmatch(text):
        return as_value(float(text) if "." in text else text)  # type: ignore[return-value]
    if not re.search(r"\d", text) or re.match(r"0\d+$", text):
        return None
    number = number_in(text, ".")
    number = number_in(text, ",") if number is None else number
    return date_in(text) if number is None else as_value(number)  # type: ignore[return-value]


def value_in(text: str) -> Value:
    """A value of a category. A code such as the version `3.10` keeps its digits."""
    if (quoted := unquoted(text)) is not None:
        return as_value(quoted)
    constant = None if _PLAIN.fullmatch(text) else constant_in(text)
    return as_value(text) if constant is None else constant


def date_in(text: str) -> date | None:
    try:
        return read_date(text) if len(text) > 7 and text[-1] not in ")]" and ".." not in text else None
    except KbshellError:
        return None


def unquoted(text: str) -> str | None:
    """What stands between quotes, where a doubled quote is one."""
    if not (quoted := _QUOTED.fullmatch(text)):
        return None
    return quoted[quoted.lastindex or 0].replace(text[0] * 2, text[0])


def parts_of(text: str, numeric: bool) -> list[str]:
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
