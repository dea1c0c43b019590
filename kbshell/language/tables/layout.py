"""Finds the header, the columns and the rows among a decision table's cells, as people lay them out."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from kbshell.errors import Diagnostic, LanguageError, did_you_mean, listing
from kbshell.language.tables.headers import HeaderReader, Heading, KnownNames, is_range_end
from kbshell.language.tables.literals import BLANKS, UNIT, CellError, constant_in, spelling_key
from kbshell.model.tables import SEPARATOR, DecisionTable, name_and_arguments

_MOST_TITLES = 100  # rows above a header
_SAMPLE = 200  # rows that tell what a column holds
_CORNER = re.compile(r"\s*\\\s*|\s+/\s+")

Position = tuple[int, int]


class TableShape(NamedTuple):
    headings: list[Heading]
    rows: list[list[Position]]  # for each rule, the cell under each heading
    is_crosstab: bool = False


class LayoutFinder:
    def __init__(self, table: DecisionTable, known: KnownNames) -> None:
        self.table, self.known, self.headers = table, known, HeaderReader(table, known)
        self.width = max(map(len, table.cells), default=0)
        rows = (() if SEPARATOR in row[:1] else row for row in table.cells)
        self.cells = [(*row, *[""] * (self.width - len(row))) for row in rows]

    def find(self) -> TableShape:
        """The header is the first row that names all the results. A title has too few cells to be one."""
        wanted = set(self.table.subjects)
        tops = [
            at for at, row in enumerate(self.cells[:_MOST_TITLES]) if len({*row} - {""}) >= min(2, self.width)
        ]
        for top in tops:
            if wanted <= {*map(self.headers.name, self.cells[top])} and not self._corner(top):
                return self._plain(top)
        if len(wanted) == 1 and (crosstab := next(filter(None, map(self._crosstab, tops[:5])), None)):
            return crosstab
        if self.table.policy == "count" and tops:
            return self._plain(tops[0])
        headers = [text for top in tops[:1] for text in self.cells[top] if text]
        results = zip(self.table.outputs, self.table.subjects)
        missing = next((name for name, each in results if each not in map(self.headers.name, headers)), "")
        hint = did_you_mean(missing, headers) or (
            f"Its columns are {listing(headers)}. A crosstab names both its sides, as in `region \\ size`."
        )
        message = f"{self.table.path or 'This table'} has no column `{missing}`."
        raise LanguageError([self.table.diagnose("table", message, missing, hint=hint if headers else "")])

    def _error(self, message: str, row: int, column: int | None = None, hint: str = "") -> LanguageError:
        return LanguageError([Diagnostic("table", message, self.table.locate_cell(row, column), hint)])

    def _sample(self, start: int, columns: Sequence[int]) -> list[str]:
        return [
            row[at] for row in self.cells[start : start + _SAMPLE] for at in columns if row[at] not in BLANKS
        ]

    def _heading(self, headers: Sequence[str], at: int, start: int, results: Sequence[int] = ()) -> Heading:
        try:
            return self.headers.heading(headers, at, self._sample(start, [at]), self._sample(start, results))
        except CellError as error:
            raise self._error(str(error), start - 1, at, error.hint) from None

    # A row for each rule

    def _plain(self, top: int) -> TableShape:
        headers, start = self._headers(top)
        results = [at for at, text in enumerate(headers) if self.headers.is_output(text)]
        for role, text in self.table.roles:
            if spelling_key(text) not in map(spelling_key, headers):
                raise self._error(
                    f"No column is headed `{text}`, for `{role}`.", top, hint=did_you_mean(text, headers)
                )
        headings = {
            at: self._heading(headers, at, start, results) for at in self._columns(headers, start, results)
        }
        headings = {at: each for at, each in headings.items() if each.role != "ignore"}
        outputs = [each.subject for each in headings.values() if each.role == "output"]
        if twice := [name for name in outputs if outputs.count(name) > 1]:
            raise self._error(f"Two columns conclude `{name_and_arguments(twice[0])[0]}`.", top)
        unnamed = [at for at in range(min(headings, default=0), max(headings, default=0)) if not headers[at]]
        rows = self._body(start, list(headings), results, unnamed)
        return TableShape(list(headings.values()), [[(row, at) for at in headings] for row in rows])

    def _columns(self, headers: list[str], start: int, results: list[int]) -> Iterator[int]:
        """All but the right halves of merged cells, and what stands apart to the right of the results."""
        for at, text in enumerate(headers):
            if not text and results and at > results[-1] > 0 and not self._sample(start, [at]):
                return
            if text and not (
                at and text == headers[at - 1] and all(row[at] == row[at - 1] for row in self.cells[start:])
            ):
                yield at

    def _headers(self, top: int) -> tuple[list[str], int]:
        """The headers, and the row after them. `from` and `to` may stand under a header that they share."""
        upper, lower = self.cells[top], self.cells[min(top + 1, len(self.cells) - 1)]
        differing = [low for high, low in zip(upper, lower) if low and low != high]
        is_merged = any(low == high and self.headers.is_output(high) for high, low in zip(upper, lower))
        if differing and (is_merged or all(map(is_range_end, differing))):
            top += 1
        else:
            above = self.cells[top - 1] if top else [""] * self.width
            is_title = above[0] and len({*above} - {""}) == 1 and not self.headers.name(above[0])
            upper, lower = (
                tuple(high if is_range_end(low) and not is_title else "" for high, low in zip(above, upper)),
                upper,
            )
        headers, parent = [], ""
        for high, low in zip(upper, lower):
            parent = high or parent
            is_shared = is_range_end(low) and parent not in ("", low)
            headers.append(f"{UNIT.sub('', parent)} {UNIT.sub('', low)}" if is_shared else low or high)
        return headers, top + 1

    def _body(self, start: int, columns: list[int], results: list[int], unnamed: list[int]) -> Iterator[int]:
        """The rows that are rules. Blank rows, headings between them and remarks under them are not."""
        for row in range(start, len(self.cells)):
            cells = self.cells[row]
            texts = [cells[at] for at in columns if cells[at]]
            if not texts or cells == self.cells[start - 1]:
                continue
            if {*texts} <= BLANKS and any(map(any, self.cells[row + 1 :])):
                continue  # a line of dashes, which as a rule would hide all the rows below it
            if len(texts) == len(columns) > 1 and self._is_banner(texts, start, results):
                continue
            if results and self.table.policy != "count" and not any(cells[at] for at in results):
                is_apart = not any(self.cells[row - 1]) or len(texts[0].split()) > 2 or texts[0].endswith(":")
                if len(set(texts)) == 1 and is_apart and not re.match(r"[<>≤≥\[(\d]", texts[0]):
                    continue
                raise self._error(
                    "This row has no result.", row, results[0], "Write `-` if it concludes nothing."
                )
            if stray := [at for at in unnamed if cells[at]]:
                raise self._error("This cell's column has no header.", row, stray[0])
            yield row

    def _is_banner(self, texts: list[str], start: int, results: list[int]) -> bool:
        """Whether a row is one heading, merged across the table. A rule's cells may be equal too."""
        text = texts[0]
        if len(set(texts)) > 1 or not text[0].isalpha() or self.headers.name(text):
            return False
        samples = (self._sample(start, [at]) for at in results)
        if any(2 * sum(constant_in(each) is not None for each in cells) > len(cells) for cells in samples):
            return True
        return len(texts) > 2 and " " in text and sum(text in row for row in self.cells) == 1

    # A cell for each rule

    def _corner(self, row: int) -> tuple[int, list[str]] | None:
        """The column of a cell such as `region \\ size`, and its two names."""
        for at, text in enumerate(self.cells[row]):
            if len(names := _CORNER.split(text)) == 2 and all(names):
                is_division = "/" in text and any(map(self.headers.is_output, self.cells[row]))
                return None if is_division else (at, names)
        return None

    def _crosstab(self, top: int) -> TableShape | None:
        """The values of one name across the top, of others down the side, and results between them."""
        headers, output = list(self.cells[top]), self.table.outputs[0]
        above = [
            (at, text)
            for at, text in enumerate(self.cells[top - 1] if top else ())
            if at and text not in ("", headers[at]) and not self.headers.is_output(text)
        ]
        if corner := self._corner(top):
            first, (headers[corner[0]], across) = corner[0] + 1, corner[1]
        elif len({text for _, text in above}) == 1:
            first, across = above[0]
        else:
            tails = ((at, self._owner(headers[at:])) for at in range(1, self.width - 1) if headers[at])
            first, across = next(((at, name) for at, name in tails if name), (0, ""))
        if first and not headers[first - 1]:
            # The side is named by its values, or by a merged cell beside them.
            beside = {*self._sample(top + 1, [first - 2])} if first > 1 and not headers[first - 2] else set()
            headers[first - 1] = (
                beside.pop() if len(beside) == 1 else self._owner(self._sample(top + 1, [first - 1]))
            )
        side, spread = (
            [at for at in part if headers[at]] for part in (range(first), range(first, self.width))
        )
        if not side or not headers[first - 1] or len({headers[at] for at in spread}) < 2:
            return None
        headings = [self._heading(headers[:first], at, top + 1) for at in side]
        try:
            headings.append(Heading(across, "test", self.headers.subject(across)))
        except CellError as error:
            raise self._error(str(error), top, hint=error.hint) from None
        headings.append(Heading(output, "output", self.table.subjects[0]))
        cells = [
            (row, at)
            for row in self._body(top + 1, side + spread, spread, [])
            for at in spread
            if self.cells[row][at]
        ]
        return TableShape(
            headings, [[*((row, each) for each in side), (top, at), (row, at)] for row, at in cells], True
        )

    def _owner(self, texts: Sequence[str]) -> str:
        """The only attribute that has all these values, if there is one."""
        keys = {*map(spelling_key, texts)} - {""}
        vocabulary = self.known.vocabulary
        symbols = (*vocabulary.values(), *(vocabulary.attributes.values() if self.table.arguments else ()))
        owners = [each.name for each in symbols if keys <= {*map(spelling_key, each.values)}]
        return owners[0] if keys and len(owners) == 1 else ""
