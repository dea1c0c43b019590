"""Finds the header, the columns and the rows among a decision table's cells, as people lay them out."""

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from kbshell.errors import Diagnostic, LanguageError, did_you_mean, listing
from kbshell.language.tables.cells import (
    BLANKS,
    UNIT,
    constant_in,
    formula_in,
    header_key,
    spelling_key,
    unquoted,
)
from kbshell.model import TODAY, Column, Compound, Notes, Term, Theory
from kbshell.model.tables import SEPARATOR, DecisionTable

_MOST_TITLES = 100  # rows above a header
_ROLES = {
    **dict.fromkeys(("note", "notes", "comment", "comments", "remark", "remarks", "annotation"), "note"),
    **dict.fromkeys(("#", "no", "no.", "nr", "nr.", "rule", "rule no", "rule id", "row"), "ignore"),
    "if": "if",
}
# These are likely names of inputs too, so they have their role only to the right of the results.
_TRAILING_ROLES = {
    "description": "note",
    "note": "note",
    "source": "note",
    "reason": "note",
    "weight": "weight",
}
_TRAILING_ROLES |= {key: key for key in Notes._fields if key not in ("source", "since", "until")}
_ENDS = {
    **dict.fromkeys(("from", "min", "minimum", "at least", "lower", "start", "≥", ">="), ">="),
    **dict.fromkeys(("up to", "to", "until", "max", "maximum", "at most", "upper", "end", "≤", "<="), "<="),
    **dict.fromkeys(("over", "above", ">"), ">"),
    **dict.fromkeys(("under", "below", "<"), "<"),
}
_END = "|".join(_ENDS)
_BOUND = re.compile(
    rf"(?i)(?:(?P<first>{_END})[ _.]+)?(?P<stem>.*?)(?(first)|[ _]*\(?(?<![^\W_])(?P<last>{_END})\)?)"
)
_CORNER = re.compile(r"\s*\\\s*|\s+/\s+")

Position = tuple[int, int]


class Heading(NamedTuple):
    """What a column is for: `test`, `output`, `if`, `weight`, `note`, or the key of a rule's note."""

    text: str
    role: str
    subject: Term = ""
    operator: str | None = None  # of a column such as `income from`


class Layout(NamedTuple):
    headings: list[Heading]
    rows: list[list[Position]]  # for each rule, the cell under each heading
    is_crosstab: bool = False


class KnownNames:
    """The names of the rest of a base, by the headers that may stand for them."""

    def __init__(self, theory: Theory, outputs: Iterable[str]) -> None:
        self.vocabulary = theory.vocabulary
        self.names = {*self.vocabulary, *outputs}
        self._alike = {spelling_key(name): name for name in sorted(self.names)}
        self._alike |= {spelling_key(column.header): column.name for column in theory.all(Column)}

    def find(self, header: str, table: DecisionTable) -> str | None:
        """A unit in brackets after a name does not count."""
        if (quoted := unquoted(header)) is not None:
            header = quoted
        if renamed := [
            name
            for name, own in table.renamed
            if spelling_key(own) in (spelling_key(header), header_key(header))
        ]:
            return renamed[0]
        if header in self.names or quoted is not None:
            return header
        return self._alike.get(spelling_key(header)) or self._alike.get(header_key(header))


class LayoutFinder:
    def __init__(self, table: DecisionTable, known: KnownNames) -> None:
        self.table, self.known = table, known
        width = max(map(len, table.cells), default=0)
        self.cells = [
            (*row, *[""] * (width - len(row))) if SEPARATOR not in row[:1] else ("",) * width
            for row in table.cells
        ]

    def find(self) -> Layout:
        top = range(min(len(self.cells), _MOST_TITLES))
        wanted = set(self.table.outputs)
        candidates = [row for row in top if self._filled(row) >= min(2, len(self.cells[row]))]
        for row in candidates:
            if wanted <= {self._name(text) for text in self.cells[row]} and not self._corner(row):
                return self._plain(row)
        if len(wanted) == 1 and (crosstab := next(filter(None, map(self._crosstab, candidates[:5])), None)):
            return crosstab
        if self.table.policy == "count" and candidates:
            return self._plain(candidates[0])
        headers = max((self.cells[row] for row in candidates[:10]), key=lambda row: len(set(row)), default=())
        missing = next(name for name in self.table.outputs if name not in map(self._name, headers))
        hint = (
            did_you_mean(missing, filter(None, headers))
            or f"Its columns are {listing(filter(None, headers))}."
        )
        message = f"{self.table.path or 'This table'} has no column `{missing}`."
        raise LanguageError([self.table.diagnose("table", message, missing, hint=hint if headers else "")])

    def _name(self, header: str) -> str | None:
        return self.known.find(header, self.table) if header else None

    def _filled(self, row: int) -> int:
        return len(set(self.cells[row]) - {""})

    def _error(self, message: str, row: int, column: int | None = None, hint: str = "") -> LanguageError:
        return LanguageError([Diagnostic("table", message, self.table.locate_cell(row, column), hint)])

    # A row for each rule

    def _plain(self, top: int) -> Layout:
        header, start = self._header(top)
        results = [at for at, text in enumerate(header) if self._name(text) in self.table.outputs]
        last = max(results, default=len(header))
        columns = [
            at
            for at, text in enumerate(header)
            if text and (at == 0 or text != header[at - 1] or self._differ(at, start))
        ]
        headings = {at: self._heading(header, at, at > last, start) for at in columns}
        columns = [at for at in columns if headings[at].role != "ignore"]
        for role, text in self.table.roles:
            if spelling_key(text) not in map(spelling_key, header):
                raise self._error(
                    f"There is no column `{text}` to be the `{role}`.", top, hint=did_you_mean(text, header)
                )
        outputs = [headings[at].subject for at in columns if headings[at].role == "output"]
        if twice := [name for name in outputs if outputs.count(name) > 1]:
            raise self._error(f"Two columns conclude `{twice[0]}`.", top)
        unnamed = [at for at in range(min(columns, default=0), max(columns, default=0)) if not header[at]]
        rows = list(self._body(start, columns, results, unnamed))
        return Layout([headings[at] for at in columns], [[(row, at) for at in columns] for row in rows])

    def _differ(self, column: int, start: int) -> bool:
        """Whether a column is more than the right half of merged cells."""
        return any(row[column] != row[column - 1] for row in self.cells[start:])

    def _header(self, top: int) -> tuple[list[str], int]:
        """The headers, and the row after them. `from` and `to` may stand under a header that they share."""
        upper, lower = self.cells[top], (self.cells[top + 1 : top + 2] or [self.cells[top]])[0]
        differing = [low for high, low in zip(upper, lower) if low and low != high]
        repeats = any(
            low == high and self._name(high) in self.table.outputs for high, low in zip(upper, lower)
        )
        if differing and (repeats or all(map(_end_of, differing))):
            top += 1
        elif top:
            upper, lower = self.cells[top - 1], upper
            upper = (
                upper
                if self._filled(top - 1) > 1 or any(map(self._name, upper)) or not upper[0]
                else ("",) * len(upper)
            )
            upper = tuple(high if _end_of(low) else "" for high, low in zip(upper, lower))
        else:
            return list(upper), top + 1
        header, parent = [], ""
        for high, low in zip(upper, lower):
            parent = high or parent
            is_end = _end_of(low) and parent and parent != low
            header.append(f"{UNIT.sub('', parent)} {UNIT.sub('', low)}" if is_end else low or high)
        return header, top + 1

    def _heading(self, header: list[str], at: int, is_trailing: bool, start: int) -> Heading:
        text, key, name = header[at], spelling_key(header[at]), self._name(header[at])
        chosen = {spelling_key(own): role for role, own in self.table.roles}
        if key in chosen:
            return Heading(text, chosen[key])
        if name is not None:
            return Heading(text, "output" if name in self.table.outputs else "test", name)
        body = [row[at] for row in self.cells[start : start + 200] if row[at] not in BLANKS]
        constants = [constant_in(cell) for cell in body]
        role = _ROLES.get(key) or (is_trailing and _TRAILING_ROLES.get(key.removeprefix("rule ")))
        if key == "weight":
            are_shares = all(isinstance(each, (int, float)) and 0 <= each <= 1 for each in constants)
            is_tested = any(re.match(r"[<>≤≥\[(]|.*\.\.", cell) for cell in body)
            role = not is_tested and (is_trailing or are_shares) and "weight"
        if (role and role not in chosen.values()) or role in (
            "note",
            "ignore",
        ):
            return Heading(text, str(role))
        if (not body or any(each is not None for each in constants)) and (
            bound := self._bound(header, at, constants, start)
        ):
            return bound
        return Heading(text, "test", self._subject(text))

    def _subject(self, header: str) -> Term:
        formula = formula_in(header) if re.search(r"\s(?:[-+*/]|mod|\*\*)\s|\w\(", header) else None
        return self._name(header) or (formula if isinstance(formula, Compound) else header)

    def _bound(self, header: list[str], at: int, constants: Sequence[object], start: int) -> Heading | None:
        """A column that holds one end of a range: that of a known name, or one of a pair."""
        if not (own := _bound_in(header[at])):
            return None
        stem, operator = own
        others = filter(None, map(_bound_in, header))
        is_paired = any(
            spelling_key(each) == spelling_key(stem) and sign[0] != operator[0] for each, sign in others
        )
        are_dates = not any(isinstance(each, (int, float)) for each in constants)
        if spelling_key(stem) in ("", "valid", "effective") and not self._name(stem):
            if are_dates:
                return Heading(header[at], "test", TODAY, operator)
            hint = f"Head it like `income {header[at].lower()}`."
            raise self._error(f"`{header[at]}` does not say whose range this is.", start - 1, at, hint)
        return (
            Heading(header[at], "test", self._subject(stem), operator)
            if is_paired or self._name(stem)
            else None
        )

    def _body(self, start: int, columns: list[int], results: list[int], unnamed: list[int]) -> Iterator[int]:
        """The rows that are rules. Blank rows, headings between them and remarks under them are not."""
        for row in range(start, len(self.cells)):
            cells = self.cells[row]
            texts = [cells[at] for at in columns if cells[at]]
            if not texts or cells == self.cells[start - 1]:
                continue
            if results and self.table.policy != "count" and not any(cells[at] for at in results):
                is_apart = not any(self.cells[row - 1]) or len(texts[0].split()) > 2 or texts[0].endswith(":")
                if len(set(texts)) == 1 and is_apart and not re.match(r"[<>≤≥\[(\d]", texts[0]):
                    continue
                hint = "Write `-` if it is meant to conclude nothing."
                raise self._error("This row has no result.", row, results[0], hint)
            if stray := [at for at in unnamed if cells[at]]:
                raise self._error("This cell's column has no header.", row, stray[0])
            yield row

    # A cell for each rule

    def _corner(self, row: int) -> tuple[int, list[str]] | None:
        """The column of a cell such as `region \\ size`, and its two names."""
        for at, text in enumerate(self.cells[row]):
            if len(names := _CORNER.split(text)) == 2 and all(names):
                is_division = "/" in text and any(
                    self._name(each) in self.table.outputs for each in self.cells[row][at:]
                )
                return None if is_division else (at, names)
        return None

    def _crosstab(self, top: int) -> Layout | None:
        """The values of one name across the top, of others down the side, and results between them."""
        header = list(self.cells[top])
        above = [(at, text) for at, text in enumerate(self.cells[top - 1] if top else ()) if text]
        above = [
            (at, text)
            for at, text in above
            if at and text != header[at] and self._name(text) not in self.table.outputs
        ]
        if corner := self._corner(top):
            first, (header[corner[0]], across) = corner[0] + 1, corner[1]
        elif above and len({text for _, text in above}) == 1 and any(header[: above[0][0]]):
            first, across = above[0]
        elif owner := self._owner(header):
            first, across = owner
        else:
            return None
        side = [at for at in range(first) if header[at]]
        spread = [at for at in range(first, len(header)) if header[at]]
        if not side or len(set(header[first:]) - {""}) < 2:
            return None
        headings = [self._heading(header[:first], at, False, top + 1) for at in side]
        headings += [
            Heading(across, "test", self._subject(across)),
            Heading(self.table.outputs[0], "output", self.table.outputs[0]),
        ]
        rows = self._body(top + 1, side + spread, spread, [])
        cells = [(row, at) for row in rows for at in spread if self.cells[row][at]]
        return Layout(
            headings, [[*((row, each) for each in side), (top, at), (row, at)] for row, at in cells], True
        )

    def _owner(self, header: list[str]) -> tuple[int, str] | None:
        """The only attribute whose values are the last headers, and where they begin."""
        keys = [spelling_key(text) for text in header]
        found = []
        for name, symbol in self.known.vocabulary.items():
            values = {"", *map(spelling_key, symbol.values)}
            first = next((at + 1 for at in reversed(range(len(keys))) if keys[at] not in values), 0)
            found += [(first, name)] * (first > 0 and sum(map(bool, keys[first:])) > 1)
        return found[0] if len(found) == 1 else None


def is_special_header(name: str) -> bool:
    """Whether a name, as a header, could be taken for more than a name."""
    key = spelling_key(name)
    is_word = re.fullmatch(r"[\w ]+", name) and not re.search(r"\smod\s", name)
    return (
        not is_word or key in _ROLES or key.removeprefix("rule ") in _TRAILING_ROLES or bool(_bound_in(name))
    )


def _end_of(header: str) -> str | None:
    return _ENDS.get(UNIT.sub("", header).casefold())


def _bound_in(header: str) -> tuple[str, str] | None:
    """`income from` or `min income`, as a name and a comparison."""
    bound = _BOUND.fullmatch(header) or _BOUND.fullmatch(UNIT.sub("", header))
    if end := _end_of(header):
        return "", end
    return bound and (UNIT.sub("", bound["stem"]), _ENDS[(bound["first"] or bound["last"]).casefold()])
