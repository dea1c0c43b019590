"""What a base's names and values are called in a file: as given, as saved, or as they most likely are."""

import re
from collections.abc import Iterable, Mapping, Sequence
from difflib import SequenceMatcher
from itertools import zip_longest
from unicodedata import normalize

from kbshell.data.cells import SAMPLE, factorise
from kbshell.data.columns import Typist
from kbshell.data.options import ReadOptions
from kbshell.data.sheet import Sheet, find_header, folded, value_key
from kbshell.errors import KbshellError, did_you_mean, listing, named, option
from kbshell.model import Column, Kind, Symbol, Theory, Value, as_value
from kbshell.model.terms import TRUTH_OR_BIT

YES_NO: tuple[Value, ...] = ("false", "true")
_MOST_SUGGESTIONS = 12
_NUMBER = re.compile("[0-9]+")
_SIGN = re.compile("[<>=+]|^-|-$")
_DECIMAL = re.compile(r"-?(0|[1-9][0-9]*)[.,][0-9]+")


def mappings_of(theory: Theory, options: ReadOptions) -> dict[str, Column]:
    """The `column` statements of a base by name, as the options add to them."""
    return amended({each.name: each for each in theory.all(Column)}, theory.vocabulary, options)


def has_column(theory: Theory, name: str, sheet: Sheet, options: ReadOptions) -> bool:
    """Whether a sheet has a column for a name, under that name or under the header that it is mapped to."""
    mapping = mappings_of(theory, options).get(name, Column(name, name))
    return any(find_header(header, sheet.cells.columns) for header in (name, mapping.header))


def labelled_goal(theory: Theory, goals: Sequence[str], sheet: Sheet, options: ReadOptions) -> str:
    """The first of some goals that a sheet has a column for, or else the first of all."""
    return next((goal for goal in goals if has_column(theory, goal, sheet, options)), goals[0])


def amended(
    saved: dict[str, Column], symbols: Mapping[str, Symbol], options: ReadOptions
) -> dict[str, Column]:
    mappings = dict(saved)
    for name in {**options.columns, **options.values}:
        if name not in symbols:
            hint = did_you_mean(name, symbols) or f"Its names are {listing(symbols)}."
            raise KbshellError(f"The model has no name `{name}` to map. {hint}")
        old = saved.get(name, Column(name, name))
        header = options.columns.get(name, old.header)
        pairs = [
            (outcome_named(symbols[name], value), _cell(cell))
            for value, cells in options.values.get(name, {}).items()
            for cell in (cells if isinstance(cells, (list, tuple, set)) else [cells])
        ]
        kept = [pair for pair in old.values if header == old.header and pair[1] not in dict(pairs).values()]
        mappings[name] = Column(name, header, tuple(dict.fromkeys((*kept, *pairs))), source=old.source)
    return mappings


def _cell(cell: Value) -> Value:
    return str(cell).lower() if isinstance(cell, bool) else as_value(cell)


def outcome_named(symbol: Symbol, value: Value) -> Value:
    """The value of a name that a user means by a mapping or an option."""
    if symbol.kind is Kind.YES_NO and value_key(value) in TRUTH_OR_BIT:
        return YES_NO[TRUTH_OR_BIT[value_key(value)]]
    alike = [known for known in symbol.values if value_key(known) == value_key(value)]
    if as_value(value) in alike or not (alike or symbol.domain or symbol.kind is not Kind.ONE_OF):
        return as_value(value)
    if not alike:
        takes = listing(symbol.values) or ("a number" if symbol.kind.numeric else "yes or no")
        raise KbshellError(f"`{value}` is not a value of `{symbol.name}`, which takes {takes}.")
    return alike[0]


class Spellings:
    """Finds the value of one name that a cell stands for."""

    def __init__(self, symbol: Symbol, mapping: Column | None, typist: Typist) -> None:
        self.name, self.typist = symbol.name, typist
        self.known: dict[Value, None] = dict.fromkeys(YES_NO if symbol.kind is Kind.YES_NO else symbol.values)
        self._mapped: dict[str, Value] = {
            value_key(cell): outcome_named(symbol, value)
            for value, cell in (mapping.values if mapping else ())
        }
        self._alike: dict[str, Value] = (
            {} if typist.options.keep_case else {value_key(value): value for value in reversed(self.known)}
        )
        # 2.50 and 2,5 are the value 2.5, unless the values are codes such as the version '3.10'.
        has_codes = any(isinstance(value, str) and _DECIMAL.fullmatch(value) for value in self.known)
        self._numbers = {} if has_codes else self.known
        truths: dict[bool | None, Value] = {TRUTH_OR_BIT.get(value_key(value)): value for value in self.known}
        self._truths = truths if len(self.known) == 2 and truths.keys() == {False, True} else {}
        is_closed = symbol.kind is Kind.YES_NO or (symbol.kind is Kind.ONE_OF and bool(symbol.domain))
        self._is_pair = is_closed and len(self.known) == 2
        self._unmapped: dict[str, Value] = {}  # the cells met so far that no mapping names, by their keys
        self.inferred: tuple[Value, str] | None = None  # a value, and the cell that was taken for it

    def meet(self, texts: Iterable[str]) -> None:
        """Where one of two values is mapped and the column has one other cell, that is the other value."""
        others = self.known.keys() - self._mapped.values()
        if not self._is_pair or not (self.inferred or len(others) == 1):
            return
        found = {value_key(text): value for text in texts if (value := self.value(text)) is not None}
        self._unmapped |= {key: value for key, value in found.items() if key not in self._mapped}
        if len(self._unmapped) > 1 and self.inferred:  # earlier parts of the file were read on that belief
            example = option("values", {self.name: dict([self.inferred])})
            cells = named(self._unmapped)
            raise KbshellError(f"For `{self.name}`, the data have {cells}. Say which is which: {example}")
        if len(self._unmapped) == 1 and not self.inferred:
            [(key, value)], [other] = self._unmapped.items(), others
            is_reversed = (
                bool(self._truths) and key in TRUTH_OR_BIT and self._mapped.keys() <= TRUTH_OR_BIT.keys()
            )
            if value != other and (value not in self.known or is_reversed):
                self._mapped[key], self.inferred = other, (other, key)
                self.typist.monitor.inferred[self.name] = self.inferred
                note = f"For `{self.name}`, the one other cell, `{key}`, is read as `{other}`."
                self.typist.monitor.note(note)

    def value(self, text: str) -> Value | None:
        """A known value where the cell is one, None where it is missing, and otherwise the cell itself."""
        value, key = as_value(text), value_key(text)
        if key in self._mapped:
            return self._mapped[key]
        if value in self.known and text not in (self.typist.options.missing or ()):
            return value
        if self.typist.is_missing(text):
            return None
        if key in self._alike:
            return self._alike[key]
        if _DECIMAL.fullmatch(text) and (number := as_value(float(text.replace(",", ".")))) in self._numbers:
            return number
        if self._truths and key in TRUTH_OR_BIT:
            return self._truths[TRUTH_OR_BIT[key]]
        return None if key == "unknown" else value

    def advice(self, strangers: Iterable[Value], some_fit: bool = False) -> str:
        """How to map cells that match no value, if that is likely to be what they need."""
        cells = list(strangers)
        for cell in cells[:_MOST_SUGGESTIONS]:
            meant = [value for value in list(self.known)[:SAMPLE] if _is_misspelling(cell, value)]
            if len(meant) == 1:
                mapping = option("values", {self.name: {meant[0]: cell}})
                return f"If `{cell}` means `{meant[0]}`, give {mapping}"
        if some_fit or not self.known:
            return ""
        example = option("values", {self.name: {"VALUE": cells[0]}})
        return f"Say which is which, as in {example}, where VALUE is one of {listing(self.known, 6)}."


def _is_misspelling(cell: Value, value: Value) -> bool:
    """Whether they differ only in accents and punctuation, or by one dropped, added or swapped letter.

    Merely similar values often mean other things: `Mar-2018` and `Jan-2018`, `unemployed` and `employed`.
    """
    one, other = _letters(cell), _letters(value)
    if _NUMBER.findall(str(cell)) != _NUMBER.findall(str(value)) or not one:
        return False
    if one == other:
        return _SIGN.findall(str(cell)) == _SIGN.findall(str(value))
    # A prefix or a short word carries meaning: `atypical` is not `typical`, nor `stage II` `stage I`.
    differing = {*_words(str(cell))} ^ {*_words(str(value))}
    if one[:1] != other[:1] or any(len(word) < 4 for word in differing):
        return False
    at = next(at for at, pair in enumerate(zip_longest(one, other)) if pair[0] != pair[1])
    one, other = one[at:], other[at:]
    return one[1:] == other or one == other[1:] or one[1::-1] + one[2:] == other


def _letters(value: Value) -> str:
    return "".join(filter(str.isalnum, normalize("NFKD", folded(value))))


def absence(sheet: Sheet, absent: Sequence[Symbol], free: list[str], label: Symbol | None) -> KbshellError:
    """Names the columns that a file lacks, with the likeliest of its own for each."""
    lines = [f"{sheet.name} has no column for {named(symbol.name for symbol in absent)}."]
    cells = {
        header: {*map(value_key, factorise(sheet.cells[header].head(SAMPLE))[1])} - {""} for header in free
    }
    likeness = {
        (symbol.name, header): _likeness(symbol, header, cells[header])
        for symbol in absent[:_MOST_SUGGESTIONS]
        for header in free
    }
    likely: dict[str, str] = {}
    for name, header in sorted(likeness, key=lambda pair: -likeness[pair]):
        if likeness[name, header] >= 0.7 and name not in likely and header not in likely.values():
            likely[name] = header
    if likely:
        lines.append(f"Likely matches: {option('columns', likely)}")
    if len(likely) < len(absent):
        others = [header for header in free if header not in likely.values()]
        lines += [f"Its other columns are {listing(others)}."] if others else []
        lines.append(f"Name a column with {option('columns', {'NAME': 'HEADER'})}.")
        if any(symbol is not label and symbol.name not in likely for symbol in absent):
            lines[-1] += f" To take an input as unknown in every row, give {option('ignore', ['NAME'])}."
    return KbshellError("\n".join(lines))


def _likeness(symbol: Symbol, header: str, cells: set[str]) -> float:
    """How much speaks for a column, from 0 to about 1: its header, the name's question, and its values."""
    name, words = _words(symbol.name), _words(header)
    numbers = _NUMBER.findall(symbol.name), _NUMBER.findall(header)
    if all(numbers) and numbers[0] != numbers[1]:  # `income 2023` is not `income 2024`
        return 0
    signs = [SequenceMatcher(None, " ".join(name), " ".join(words)).ratio()]
    if name and words and (set(name) <= set(words) or set(words) <= set(name)):
        signs.append(0.9)
    question = _words(symbol.description or symbol.question)
    if words and set(words) <= set(question) and 3 * len(words) >= len(question):
        signs.append(0.8)
    if (
        cells
        and 2 * len(cells & set(map(value_key, symbol.values))) > len(cells)
        and not cells <= TRUTH_OR_BIT.keys()
    ):
        signs.append(0.85)
    return max(signs) + sum(signs) / 100


def _words(text: str) -> list[str]:
    return re.findall(r"[^\W_]+", folded(re.sub("(?<=[a-z])(?=[A-Z])", " ", text)))
