"""Reads a table for a knowledge base: under the base's names, typed by its declarations, in its values."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np

from kbshell.data.cells import SAMPLE, as_texts, factorise, nominal
from kbshell.data.columns import Typist
from kbshell.data.mappings import Spellings, absence, mappings_of
from kbshell.data.options import AS_FOUND, ReadOptions, Source
from kbshell.data.sheet import Sheet, find_header, joined, quoted
from kbshell.data.sources import sheets
from kbshell.data.table import MISSING, Nominal, Numeric, Series, Table, tally
from kbshell.errors import KbshellError, counted, listing
from kbshell.model import Column, Kind, Subtype, Symbol, Theory, Value, placeholders
from kbshell.progress import Monitor


class Matched(NamedTuple):
    """A table in the terms of a knowledge base.

    The first values of `labels` are the goal's, in the order of its beliefs (`false`, `true` for a yes/no
    goal); classes that the base does not know follow them. A row with no label is MISSING there.
    """

    inputs: Table
    labels: Series | None
    others: Table  # the columns that the base does not know, if they were asked for


def read_for(
    theory: Theory,
    source: Source,
    options: ReadOptions = AS_FOUND,
    monitor: Monitor | None = None,
    *,
    goal: str | None = None,
    labelled: bool = True,
    others: bool = False,
) -> Matched:
    """The rows of a source for a base, with the column of `goal` as labels if `labelled`.

    Every input that the goal (or, with none, any goal) depends on must have a column, or be in
    `options.ignore`. Further inputs are read if they are there. The monitor hears of unseen values.
    """
    monitor = monitor or Monitor()
    needed = theory.needed_inputs(theory.goals if goal is None else [goal])
    spare = [symbol for symbol in theory.vocabulary.values() if symbol.is_input and symbol not in needed]
    label = theory.vocabulary[goal] if labelled and goal is not None else None
    matcher = Matcher(needed, label, mappings_of(theory, options), options, monitor, spare)
    sheet = joined(sheets(source, options, monitor))
    inputs, labels = matcher.match(sheet)
    matcher.report()
    headers = matcher.unclaimed(sheet, theory.vocabulary) if others else []
    return Matched(
        inputs, labels, Table((matcher.typist.column(sheet, each) for each in headers), len(sheet))
    )


class Matcher:
    """Matches the parts of one source to some inputs and a label, and counts what does not fit."""

    def __init__(
        self,
        needed: Sequence[Symbol],
        label: Symbol | None,
        mappings: dict[str, Column],
        options: ReadOptions,
        monitor: Monitor,
        spare: Sequence[Symbol] = (),
    ) -> None:
        self.label, self.mappings, self.options, self.monitor = label, mappings, options, monitor
        inputs = [symbol for symbol in (*needed, *spare) if symbol is not label]
        self.symbols = [*inputs, label] if label else inputs
        self.required = [*needed, label] if label else [*needed]
        self.typist = Typist(options, monitor)
        self.headers: dict[str, str] | None = None
        self.unseen: dict[str, dict[Value, int]] = {}  # what `report` found, with the number of cells
        self._strangers: dict[str, Counter[Value]] = defaultdict(Counter)
        self._spellings: dict[str, Spellings] = {}
        self._fitting: Counter[str] = Counter()

    def match(self, sheet: Sheet) -> tuple[Table, Series | None]:
        """The inputs and the labels in a part of the source."""
        if self.headers is None:
            self.headers = self._find_headers(sheet)
        headers = self.headers
        symbols = [each for each in self.symbols if each.name in headers]
        columns = [
            (self._numbers if each.kind.numeric else self._values)(sheet, each, headers[each.name])
            for each in symbols
        ]
        labels = columns.pop() if self.label else None
        return Table(columns, len(sheet)), labels

    def unclaimed(self, sheet: Sheet, names: Iterable[str]) -> list[str]:
        """The headers that stand for none of some names, and are not to be ignored."""
        known = (*names, *self.options.ignore, *(mapping.header for mapping in self.mappings.values()))
        claimed = {find_header(name, sheet.cells.columns) for name in known}
        return [header for header in sheet.cells.columns if header not in claimed]

    def report(self) -> None:
        """Tell the monitor what did not fit. Labels of which none fits are an error."""
        for symbol in self.symbols:
            name, strangers = symbol.name, self._strangers.get(symbol.name)
            if not strangers or self._takes_any_text(symbol):
                continue
            found = listing((f"{quoted(value)} ({count:,})" for value, count in strangers.most_common()), 5)
            advice = self._spellings[name].advice(strangers, self._fitting[name] > 0)
            if symbol is self.label and not self._fitting[name]:
                raise KbshellError(f"No label is a value of `{name}`: the data have {found}. {advice}")
            if symbol.domain or symbol is self.label or not self._fitting[name]:
                self.unseen[name] = dict(strangers.most_common())
                cells = counted(strangers.total(), "cell")
                self.monitor.note(f"`{name}` has unknown values in {cells}: {found}. {advice}".strip())

    def _takes_any_text(self, symbol: Symbol) -> bool:
        """An input with no values to be among does, and so does a goal whose values have placeholders."""
        is_text = symbol.subtype is Subtype.TEXT
        if symbol is self.label:
            return is_text and any(placeholders(str(value)) for value in symbol.values)
        return is_text or not symbol.values

    def _find_headers(self, sheet: Sheet) -> dict[str, str]:
        names, free = [symbol.name for symbol in self.symbols], sheet.cells.columns
        ignored = {find_header(name, names) or sheet.header(name) for name in self.options.ignore}
        headers = {
            name: sheet.header(header) for name, header in self.options.columns.items() if name in names
        }
        for name in self.mappings.keys() & names - headers.keys():
            if header := find_header(self.mappings[name].header, free):
                headers[name] = header
        # A file that lacks a mapped header is in the base's own terms.
        self.mappings = {name: mapping for name, mapping in self.mappings.items() if name in headers}
        headers = {name: name for name in set(names) & set(free)} | headers
        free = [header for header in free if header not in headers.values()]
        for name in names:
            if name not in headers and (header := find_header(name, free)):
                headers[name] = header
                free.remove(header)
        ignored -= {self.label.name} if self.label else set()
        if absent := [
            each for each in self.required if each.name not in headers and each.name not in ignored
        ]:
            raise absence(sheet, absent, free, self.label)
        return {name: header for name, header in headers.items() if not {name, header} & ignored}

    def _numbers(self, sheet: Sheet, symbol: Symbol, header: str) -> Numeric:
        column = self.typist.scaled(sheet, header, symbol.kind.value)
        return Numeric(symbol.name, column.numbers, column.is_date)

    def _ranges(self, sheet: Sheet, symbol: Symbol, header: str) -> Nominal | None:
        """Raw numbers as the classes of a goal that was cut into `up to 100`, `100 to 500` and `over 500`."""
        ends = [re.fullmatch(r"(?:up|\S+) to (-?[\d.e+-]+)", str(value)) for value in symbol.values[:-1]]
        cuts = [end[1] for end in ends if end]
        if not cuts or len(cuts) < len(ends) or symbol.values[-1] != f"over {cuts[-1]}":
            return None
        if as_texts(sheet.cells[header]).str.contains("(?i) to |over ").any():
            return None
        raw = self.typist.scaled(sheet, header, "number")
        codes = np.searchsorted([*map(float, cuts)], raw.numbers).astype(np.int32)
        return Nominal(symbol.name, np.where(raw.missing, MISSING, codes), tuple(symbol.values))

    def _values(self, sheet: Sheet, symbol: Symbol, header: str) -> Nominal:
        name = symbol.name
        if symbol is self.label and (column := self._ranges(sheet, symbol, header)):
            return column
        if name not in self._spellings:
            self._spellings[name] = Spellings(symbol, self.mappings.get(name), self.typist)
        spellings = self._spellings[name]
        codes, texts = factorise(sheet.cells[header])
        if symbol.kind is Kind.LIST:  # its cells hold any names, or `none`
            is_blank = (each.casefold() != "none" and spellings.value(each) is None for each in texts)
            return nominal(name, codes, [None if blank else each for each, blank in zip(texts, is_blank)])
        if symbol.kind is not Kind.ANY_OF and name not in self.mappings:
            values = [*map(spellings.value, texts)]
            fits = np.array([*(value in spellings.known for value in values), False])
            takes_any = symbol.kind is Kind.ONE_OF and not symbol.domain and symbol is not self.label
            if (takes_any or fits[:-1].all()) and fits[codes[:SAMPLE]].any():  # so nothing need be counted
                self._fitting[name] += 1
                return nominal(name, codes, values, first=spellings.known)
        counts = tally(codes, len(texts)).tolist()
        spellings.meet(text for text, count in zip(texts, counts) if count)
        values = []
        for code, (text, count) in enumerate(zip(texts, counts)):
            parts = _parts(text, spellings) if symbol.kind is Kind.ANY_OF else [spellings.value(text)]
            found = [part for part in parts if part is not None and count]
            values.append(";".join(map(str, found)) if len(found) > 1 else next(iter(found), None))
            for value in found:
                if value in spellings.known or (symbol.kind is Kind.ANY_OF and value == "none"):
                    self._fitting[name] += count
                elif symbol.kind is not Kind.YES_NO or symbol is self.label:
                    self._strangers[name][value] += count
                elif not (isinstance(value, float) and 0 <= value <= 1):
                    problem = f"{quoted(text)} in `{header}` is neither yes nor no."
                    raise sheet.fault(int((codes == code).argmax()), f"{problem} {spellings.advice([value])}")
        return nominal(name, codes, values, first=spellings.known)


def _parts(text: str, spellings: Spellings) -> list[Value | None]:
    """The values of an `any of` in a cell such as `house; car`."""
    whole = spellings.value(text)
    if whole is None or whole in spellings.known:
        return [whole]
    if text.casefold() == "none":
        return ["none"]
    if text.startswith("[") and text.endswith("]"):  # a list, as JSON, pandas or a database writes it
        text = re.sub("[\"']", "", text[1:-1]).strip()
        if not text:
            return ["none"]
    # A value may hold a comma, so the semicolons that kbshell itself writes come first.
    items = (item.strip() for item in text.split(";"))
    parts = ([item] if spellings.value(item) in spellings.known else re.split("[,|]", item) for item in items)
    return [spellings.value(part.strip()) for part in chain.from_iterable(parts)]
