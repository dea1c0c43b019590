"""Reads what stands in brackets: weights, a rule's notes, a goal's policy, bounds."""

import math
from collections.abc import Iterable, Sequence
from datetime import date
from typing import Any, NamedTuple

from kbshell.errors import did_you_mean, listing
from kbshell.language.tokens import Mistake, Token
from kbshell.model import Answer, Domain, Factors, Kind, Notes, Policy, Subtype, Value, as_value
from kbshell.model.tables import HIT_POLICIES
from kbshell.model.terms import TRUTH

_NO_NOTES = Notes()
RULE_NOTES = ["from" if key == "since" else key for key in Notes._fields]
ASK_NOTES = ("default", "required", "open", "section", "help", "when", "reason")
GOAL_NOTES = ("cutoff", "refer", "cost", "better")
SECTION_NOTES = ("together",)


class Note(NamedTuple):
    """A key and what follows it, as in `support 120`."""

    key: Token
    arguments: Sequence[Any]

    def misuse(self, example: str) -> Mistake:
        return Mistake(
            f"`{self.key.text}` is written like `{f'{self.key.text} {example}'.strip()}`.", self.key
        )

    def number(self, low: float = -math.inf, high: float = math.inf, example: str = "2") -> float:
        """The last argument, a number within bounds."""
        number = self.arguments[-1] if self.arguments else None
        if not isinstance(number, (int, float)) or not low <= number <= high:
            raise self.misuse(example)
        return number

    def one(self, kind: type | tuple[type, ...], example: str) -> Any:
        """Its only argument, of a given type."""
        if not isinstance(self.expect(1, example).arguments[0], kind):
            raise self.misuse(example)
        return self.arguments[0]

    def expect(self, count: int, example: str) -> "Note":
        if len(self.arguments) != count:
            raise self.misuse(example)
        return self


def _known(
    notes: Iterable[Note] | None, keys: Sequence[str], repeatable: str = ""
) -> Iterable[tuple[str, Note]]:
    seen = set()
    for note in notes or ():
        key = note.key.text
        if key not in keys:
            hint = did_you_mean(key, keys) or f"Expected one of {listing(keys)}."
            raise Mistake(f"`{key}` has no meaning here.", note.key, hint)
        if key in seen and key not in repeatable.split():
            raise Mistake(f"`{key}` is given twice.", note.key)
        seen.add(key)
        yield key, note


def weight(number: float) -> float:
    if not 0 <= number <= 1:
        hint = "0.5 says nothing, above it speaks for the conclusion, and below it against."
        raise Mistake("A weight lies between 0 and 1.", number, hint)
    return number


def factors(notes: Sequence[Note]) -> Factors:
    given = {
        key: math.inf if note.arguments == ["inf"] else note.expect(1, "2").number(low=0)
        for key, note in _known(notes, Factors._fields)
    }
    return Factors(given.get("ls", 1), given.get("ln", 1))


def rule_notes(notes: Sequence[Note] | None) -> Notes:
    if not notes:
        return _NO_NOTES
    given: dict[str, Any] = {}
    for key, note in _known(notes, RULE_NOTES):
        if key in ("fixed", "disabled", "context", "stop"):
            given[key] = not note.expect(0, "").arguments
        elif key == "source":
            given[key] = str(note.expect(1, '"a book"').arguments[0])
        elif key in ("from", "until"):
            given["since" if key == "from" else key] = note.one(date, "2025-04-06")
        elif key == "doubt":
            given[key] = note.expect(1, "0.5").number(0, example="0.5")
        elif key in ("threshold", "share"):
            given[key] = note.expect(1, "0.5").number(0, 1, "0.5")
        else:
            given[key] = note.expect(1, "2").number()
    if given.get("since", date.min) > given.get("until", date.max):
        raise Mistake("This rule would never apply: `until` lies before `from`.", "until")
    return Notes(**given)


def policy(notes: Sequence[Note] | None) -> Policy:
    chosen = Policy()
    for key, note in _known(notes, GOAL_NOTES, repeatable="cost"):
        if key == "cutoff":
            value = note.expect(2, "bad 0.2").arguments[0] if len(note.arguments) > 1 else None
            chosen = chosen._replace(cutoff=note.number(0, 1, "0.2"), value=value)
        elif key == "refer":
            if not isinstance(note.expect(1, "0.4..0.6").arguments[0], tuple):
                raise note.misuse("0.4..0.6")
            chosen = chosen._replace(refer=band(note.arguments[0]))
        elif key == "cost":
            cost = note.expect(2, "bad 5").arguments[0], note.number(1e-12, example="bad 5")
            chosen = chosen._replace(costs=(*chosen.costs, cost))
    if chosen.costs and chosen.cutoff is not None:
        raise Mistake("A goal takes a cut-off or costs, not both.", "cutoff")
    return chosen


def better(notes: Sequence[Note] | None) -> Value | None:
    given = (note.one((str, int, float), "grant") for note in notes or () if note.key.text == "better")
    return next(given, None)


def provenance_notes(notes: Sequence[Note] | None) -> dict[str, Any]:
    return {
        key: note.one(int, "100") if key in ("rows", "seed") else note.one(str, '"words"')
        for key, note in _known(notes, ("sha256", "rows", "by", "options", "seed", "kbshell"))
    }


def profile_notes(notes: Sequence[Note] | None) -> dict[str, Any]:
    lists: dict[str, Any] = dict.fromkeys(("values", "typical", "classes"), (str, int, float, date))
    lists |= {"codes": (int, float), "cuts": (int, float, date), "counts": int}
    given: dict[str, Any] = {}
    for key, note in _known(notes, ("range", *lists, "other", "missing", "rules", "effective")):
        if key in lists:
            if not all(isinstance(each, lists[key]) for each in note.arguments):
                raise note.misuse("1 2 3")
            given[key] = tuple(note.arguments)
        elif key == "range":
            ends = note.one(tuple, "0..100")
            given[key] = bounds(ends, Kind.DATE if isinstance(ends[0], date) else Kind.NUMBER)
        else:
            given[key] = note.one(str, '"0a1b2c3d"') if key == "rules" else note.one(int, "12")
    bins = len(given["values"]) if "values" in given else len(given.get("cuts", ())) + 1
    if "counts" in given and len(given["counts"]) != bins:
        raise Mistake(f"This profile has {bins} bins, and takes a count for each.", "counts")
    return given


def ask_notes(notes: Sequence[Note] | None, domain: Domain) -> dict[str, Any]:
    """The fields of an `Ask` that its notes give."""
    given: dict[str, Any] = {}
    for key, note in _known(notes, ASK_NOTES):
        if key == "default":
            given[key] = _default(note, domain)
        elif key in ("required", "open"):
            given[key] = not note.expect(0, "").arguments
        elif key == "when":
            given[key] = note.arguments[0]
        else:
            given[key] = note.one(str, '"Some words."' if key != "section" else "you")
    if "open" in given and not (domain.kind is Kind.ONE_OF and domain.values):
        raise Mistake("Only a `one of` can be `open`.", "open")
    if "default" in given and "required" in given:
        raise Mistake("An input with a default always has a value, so it cannot be `required`.", "required")
    return given


def section_notes(notes: Sequence[Note] | None) -> dict[str, Any]:
    return {key: not note.expect(0, "").arguments for key, note in _known(notes, SECTION_NOTES)}


def _default(note: Note, domain: Domain) -> Answer:
    kind = domain.kind
    examples = {Kind.YES_NO: "no", Kind.NUMBER: "0", Kind.DATE: "2024-01-31", Kind.ANY_OF: "{a, b}"}
    example = examples.get(kind) or str(next(iter(domain.values), "{}" if kind is Kind.LIST else '"none"'))
    [given] = note.expect(1, example).arguments
    if kind is Kind.LIST and isinstance(given, list):
        return tuple(given)
    if domain.subtype is Subtype.TEXT and not isinstance(given, (list, tuple)):
        return as_value(given)
    if kind is Kind.YES_NO and given in tuple(TRUTH):
        return TRUTH[given]
    if kind is Kind.ANY_OF:
        return tuple(_listed(each, domain) for each in (given if isinstance(given, list) else [given]))
    if kind is Kind.ONE_OF and not isinstance(given, (list, tuple)):
        return _listed(given, domain)
    if not kind.numeric or not isinstance(given, date if kind is Kind.DATE else (int, float)):
        raise note.misuse(example)
    if domain.subtype is Subtype.INTEGER and not isinstance(given, int):
        raise Mistake("The default of an integer is a whole number.", note.key)
    if domain.bounds and not domain.bounds[0] <= given <= domain.bounds[1]:  # type: ignore[operator]
        raise Mistake("The default lies outside {}..{}.".format(*domain.bounds), note.key)
    return given


def _listed(value: Value, domain: Domain) -> Value:
    if value not in domain.values:
        hint = did_you_mean(value, domain.values) or f"The values are {listing(domain.values)}."
        raise Mistake(f"The default `{value}` is not one of the values.", value, hint)
    return value


def table_notes(notes: Sequence[Note] | None, has_file: bool) -> dict[str, Any]:
    """The fields of a `DecisionTable` that its notes give."""
    given: dict[str, Any] = {"roles": (), "renamed": ()}
    keys = (*HIT_POLICIES, "weight", "note", "ignore", "column", "when", *("sheet", "range") * has_file)
    for key, note in _known(notes, keys, repeatable="note ignore column"):
        if key in HIT_POLICIES:
            if given.setdefault("policy", note.expect(0, "").key.text) != key:
                raise Mistake("A table has one policy.", note.key)
        elif key == "when":
            given[key] = note.arguments[0]
        elif key == "column":
            given["renamed"] += (tuple(map(str, note.expect(2, 'income "Yearly pay"').arguments)),)
        elif key in ("sheet", "range"):
            given["area" if key == "range" else key] = str(
                note.expect(1, '"A3:D20"' if key == "range" else '"Rates"').arguments[0]
            )
        else:
            given["roles"] += ((key, str(note.expect(1, '"Header"').arguments[0])),)
    return given


def sheet_named(notes: Sequence[Note] | None) -> str | None:
    sheets = [str(note.expect(1, '"Staff"').arguments[0]) for _, note in _known(notes, ("sheet",))]
    return sheets[0] if sheets else None


def similarity_weight(notes: Sequence[Note] | None) -> float | None:
    weights = [note.expect(1, "2").number(low=0) for _, note in _known(notes, ("weight",))]
    return weights[0] if weights else None


def bounds(ends: tuple[Any, Any], kind: Kind) -> tuple[Value, Value]:
    """The two ends of a range of numbers or dates. A number's may be `inf`."""
    low, high = ends[0], math.inf if ends[1] == "inf" else ends[1]
    for end in (low, high):
        if not isinstance(end, date if kind is Kind.DATE else (int, float)):
            raise Mistake(f"`{end}` is not a {kind.value}.", end)
    if low > high:
        raise Mistake("This range is empty: its lower end comes first.", low)
    return low, high


def band(ends: tuple[Any, Any]) -> tuple[float, float]:
    """A range of beliefs."""
    bounds(ends, Kind.NUMBER)
    if ends[0] < 0 or float(ends[1]) > 1:
        raise Mistake("Beliefs lie between 0 and 1.", ends[0])
    return ends
