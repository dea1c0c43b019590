"""What a header of a decision table stands for: a name, a formula, an end of a range, or a role."""

import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from kbshell.language.spelling import Speller
from kbshell.language.tables.literals import (
    UNIT,
    CellError,
    constant_in,
    formula_in,
    header_key,
    spelling_key,
    unquoted,
)
from kbshell.model import (
    TODAY,
    Attribute,
    Column,
    Compound,
    Conclusion,
    Kind,
    Notes,
    Relation,
    Term,
    Theory,
    names_in,
    names_read,
)
from kbshell.model.tables import DecisionTable, Subject

_ROLES = {
    **dict.fromkeys(("note", "notes", "comment", "comments", "remark", "remarks", "annotation"), "note"),
    **dict.fromkeys(("#", "no", "no.", "nr", "nr.", "rule", "rule no", "rule id", "row"), "ignore"),
    "if": "if",
}
# These are likely names of inputs too, so they have their role only to the right of the results.
_TRAILING_ROLES = {
    **dict.fromkeys(("note", "description", "source", "reason"), "note"),
    **{key: key for key in ("weight", *Notes._fields) if key not in ("source", "since", "until")},
}
_ENDS = {
    **dict.fromkeys(("from", "min", "minimum", "at least", "lower", "start", "≥", ">="), ">="),
    **dict.fromkeys(("up to", "to", "until", "max", "maximum", "at most", "upper", "end", "≤", "<="), "<="),
    **dict.fromkeys(("over", "above", ">"), ">"),
    **dict.fromkeys(("under", "below", "<"), "<"),
}
_SCALED = re.compile(
    r"(?i)[(\[](?:in )?\W*(?:000'?s?|thousands?|millions?|k(?=[$£€])|(?<=[$£€])[km])\b[^()]*[)\]]$"
)
_END_FIRST = re.compile(rf"(?i)(?P<end>{'|'.join(_ENDS)})[ _.]+(?P<stem>.+)")
_END_LAST = re.compile(rf"(?i)(?P<stem>.+?)[ _]+\(?(?P<end>{'|'.join(_ENDS)})\)?")


class Heading(NamedTuple):
    """What a column is for: `test`, `output`, `if`, `weight`, `note`, `ignore`, or a rule's note."""

    text: str
    role: str
    subject: Term = ""
    operator: str | None = None  # of a column such as `income from`


class KnownNames:
    """The names of the rest of a base, by the headers that may stand for them."""

    def __init__(self, theory: Theory, outputs: Iterable[Term]) -> None:
        self.vocabulary = theory.vocabulary
        self.names: set[str] = set()
        self.arities: dict[str, int] = {}  # of the names that are about entities
        self._alike = {spelling_key(column.header): column.name for column in theory.all(Column)}
        self.add([*self.vocabulary, *outputs])
        for name, arity in (*self.vocabulary.attributes, *_concluded_relations(theory)):
            self._add_attribute(name, arity)

    def add(self, subjects: Iterable[Term]) -> None:
        for each in subjects:
            if isinstance(each, Attribute):
                self._add_attribute(each.functor, len(each.arguments))
            elif isinstance(each, str) and each:
                self.names.add(each)
                self._alike.setdefault(spelling_key(each), each)

    def _add_attribute(self, name: str, arity: int) -> None:
        self.arities.setdefault(name, arity)
        self._alike.setdefault(spelling_key(name), name)

    def find(self, header: str) -> str | None:
        """Letter case, `_` and a unit after a name do not count, unless it stands in quotes."""
        if (quoted := unquoted(header)) is not None or header in self.names or header in self.arities:
            return quoted or header
        return self._alike.get(spelling_key(header)) or self._alike.get(header_key(header))

    def unused_numbers(self) -> list[str]:
        """The numbers that are asked for, and that nothing but a table can read."""
        read = {name for atom in self.vocabulary.tested for name in names_read(atom)}
        read |= {name for term in self.vocabulary.expressions for name in names_in(term)}
        asked = (name for name, each in self.vocabulary.items() if each.ask and each.kind is Kind.NUMBER)
        return [name for name in asked if name not in read]


def _concluded_relations(theory: Theory) -> list[tuple[str, int]]:
    """Such as `qualifies(C)`, which the vocabulary has only if it is declared."""
    targets = (
        each.target for rule in theory.rules for each in rule.conclusions if isinstance(each, Conclusion)
    )
    return [
        (each.name, len(each.arguments))
        for each in targets
        if isinstance(each, Relation) and each.name != "="
    ]


class HeaderReader:
    def __init__(self, table: DecisionTable, known: KnownNames) -> None:
        self.table, self.known = table, known
        self._renamed = {spelling_key(header): name for name, header in table.renamed}
        self._roles = {spelling_key(header): role for role, header in table.roles}

    def name(self, header: str) -> Subject | None:
        """In `table fee(M)`, the header `Age` stands for `age(M)`, unless the base has a plain `age` too."""
        renamed = self._renamed.get(spelling_key(header)) or self._renamed.get(header_key(header))
        name = renamed or self.known.find(header) if header else None
        if not (arguments := self.table.arguments):
            return name
        if not renamed and isinstance(call := _formula_in(header), Attribute):
            return Attribute(self.known.find(call.functor) or call.functor, call.arguments)
        fits = name not in self.known.names and self.known.arities.get(name or "") == len(arguments)
        return Attribute(name, arguments) if name and (fits or name in self.table.outputs) else name

    def is_output(self, header: str) -> bool:
        return self.name(header) in self.table.subjects

    def subject(self, header: str) -> Term:
        formula, name = _formula_in(header), self.name(header)
        if isinstance(name, str) and name in self.known.arities and name not in self.known.names:
            raise CellError(
                f"`{name}` is about an entity, and this column does not say which.", self._advice(name)
            )
        return name or (formula if isinstance(formula, Compound) else header)

    def _advice(self, name: str) -> str:
        if self.table.arguments:
            return f"Head it like `{Speller().term(Attribute(name, self.table.arguments[:1]))}`."
        return f"For a result for each entity, write `table {self.table.outputs[0]}(M)`."

    def heading(self, headers: Sequence[str], at: int, cells: list[str], results: list[str]) -> Heading:
        """`cells` are some of the column's own, and `results` some of the table's."""
        text, name = headers[at], self.name(headers[at])
        if role := self._roles.get(spelling_key(text)):
            return Heading(text, role)
        if (
            (scale := _SCALED.search(text))
            and spelling_key(text) not in self._renamed
            and (name or range_end_in(text))
        ):
            hint = f'Write them in full. If the base counts in that unit too, add `[column NAME "{text}"]`.'
            raise CellError(f"The amounts under `{scale[0]}` would be taken at face value.", hint)
        if name is not None:
            return Heading(text, "output" if name in self.table.subjects else "test", self.subject(text))
        is_trailing = bool(results) and not any(map(self.is_output, headers[at:]))
        if role := self._role(spelling_key(text), is_trailing, cells, results):
            return Heading(text, role)
        return self._range_end(headers, at, cells) or Heading(text, "test", self.subject(text))

    def _role(self, key: str, is_trailing: bool, cells: list[str], results: list[str]) -> str | None:
        if key != "weight":
            return _ROLES.get(key) or (
                _TRAILING_ROLES.get(key.removeprefix("rule ")) if is_trailing else None
            )
        # It is as likely to be that of a parcel. A number takes no weight, and a weight is no comparison.
        are_amounts = results and all(constant_in(text) is not None for text in results)
        if (
            are_amounts
            or "weight" in self._roles.values()
            or any(re.match(r"[<>≤≥\[(]|.*\.\.", text) for text in cells)
        ):
            return None
        numbers = map(constant_in, cells)
        return (
            key
            if is_trailing or all(isinstance(each, (int, float)) and 0 <= each <= 1 for each in numbers)
            else None
        )

    def _range_end(self, headers: Sequence[str], at: int, cells: list[str]) -> Heading | None:
        """A column that holds one end of a range: that of a known name, or one of a pair."""
        text, constants = headers[at], [each for each in map(constant_in, cells) if each is not None]
        if not (own := range_end_in(text)) or (cells and not constants):
            return None
        stem, operator = own
        others = filter(None, map(range_end_in, headers))
        is_paired = any(
            spelling_key(each) == spelling_key(stem) and sign[0] != operator[0] for each, sign in others
        )
        if self.name(stem) or (is_paired and spelling_key(stem) not in ("", "valid", "effective")):
            return Heading(text, "test", self.subject(stem), operator)
        if not (is_paired or re.fullmatch("(?i)(valid.|effective.)?(from|until)", text)):
            return None
        if not any(isinstance(each, (int, float)) for each in constants):
            return Heading(text, "test", TODAY, operator)
        if len(free := set(self.known.unused_numbers()) - {*map(self.name, headers)}) != 1:
            raise CellError(
                f"`{text}` does not say whose range this is.", f"Head it like `income {text.lower()}`."
            )
        return Heading(text, "test", free.pop(), operator)


def _formula_in(header: str) -> Term | None:
    return formula_in(header) if re.search(r"\s(?:[-+*/]|mod|\*\*)\s|\w\(", header) else None


def is_range_end(header: str) -> bool:
    """Whether a header is a bare word such as `from`."""
    return UNIT.sub("", header).casefold() in _ENDS


def range_end_in(header: str) -> tuple[str, str] | None:
    """`income from` or `min income`, as a name and a comparison."""
    bare = UNIT.sub("", header)
    if is_range_end(header):
        return "", _ENDS[bare.casefold()]
    found = _END_LAST.fullmatch(header) or _END_LAST.fullmatch(bare) or _END_FIRST.fullmatch(bare)
    return found and (UNIT.sub("", found["stem"]), _ENDS[found["end"].casefold()])


def is_special_header(name: str) -> bool:
    """Whether a name, as a header, could be taken for more than a name."""
    key, is_word = spelling_key(name), re.fullmatch(r"[\w ]+", name) and not re.search(r"\smod\s", name)
    return (
        not is_word
        or key in _ROLES
        or key.removeprefix("rule ") in _TRAILING_ROLES
        or bool(range_end_in(name))
    )
