"""Spells names, values, terms and conditions so that they read back the same."""

import math
import re
from datetime import date
from typing import NamedTuple

from kbshell.language.tokens import RESERVED, String, quote
from kbshell.model import (
    Among,
    And,
    AtLeast,
    Atom,
    Attribute,
    Between,
    Comparison,
    Compound,
    Condition,
    Conditional,
    Fuzzy,
    ListTerm,
    Not,
    Or,
    Proposition,
    Relation,
    Term,
    Unknown,
    Value,
    Variable,
    Where,
)
from kbshell.model.terms import OPERATORS, SHIFTS, is_aggregate, is_arithmetic

_WORD = re.compile(r"(?:query\.|case\.)?(?P<identifier>[^\W\d][^.]*)")
_PROLOG_WORDS = frozenset({"dynamic", "discontiguous", "multifile", "table", "initialization"})
PROLOG_COMPARATORS = {"=": "=:=", "!=": "=\\=", "<=": "=<"}


def _operators(priority: int, left: int, right: int, symbols: str) -> dict[str, tuple[int, int, int]]:
    return dict.fromkeys(symbols.split(), (priority, priority - left, priority - right))


# Each infix operator's priority, and the highest that its left and right operands may have unbracketed.
_INFIX = {
    **_operators(1100, 1, 0, ";"),
    **_operators(1000, 1, 0, ","),
    **_operators(700, 1, 1, "= \\= == \\== =.. @< @> @=< @>= is =:= =\\= < > =< >="),
    **_operators(500, 0, 1, "+ - /\\ \\/"),
    **_operators(600, 1, 0, ":"),
    **_operators(400, 0, 1, "* / mod // rem div xor << >>"),
    **_operators(200, 1, 0, "** ^"),
}


def format_name(name: str, capitals: bool = True) -> str:
    """A name, in quotes if it needs them. Without `capitals`, a capitalised word would be a variable."""
    word = _WORD.fullmatch(name)
    plain = word is not None and word["identifier"].isidentifier() and name not in RESERVED
    if plain and (capitals or not (name[0].isupper() or name[0] == "_")):
        return name
    return quote(name, "'")


def format_value(value: Value, capitals: bool = True) -> str:
    if isinstance(value, str):
        return format_name(value, capitals)
    if isinstance(value, date):
        return value.isoformat()
    return (
        str(int(value)) if math.isfinite(value) and value == int(value) and abs(value) < 2**53 else str(value)
    )


def format_text(text: str) -> str:
    return quote(text, '"')


class Speller(NamedTuple):
    """The spelling that holds within one statement."""

    prolog: bool = False
    capitals: bool = True  # whether a capitalised name can go unquoted

    def term(self, term: Term, most: int = 999) -> str:
        """A term or expression, bracketed if its operator binds more loosely than `most`."""
        if isinstance(term, Variable):
            return term.name
        if isinstance(term, ListTerm):
            tail = "" if term.tail is None else f"|{self.term(term.tail)}"
            return f"[{', '.join(map(self.term, term.items))}{tail}]"
        if isinstance(term, Where):
            return self.condition(term.condition)
        if isinstance(term, Conditional):
            text, priority = " ".join(self.branches(term)), 999
        elif isinstance(term, Compound):
            text, priority = self._compound(term)
        elif self.prolog and isinstance(term, String):
            text, priority = format_text(term), 0
        elif self.prolog and isinstance(term, str) and term in _PROLOG_WORDS:
            text, priority = quote(term, "'"), 0
        else:
            text = (
                repr(term) if self.prolog and isinstance(term, float) else format_value(term, self.capitals)
            )
            priority = 200 if text[0] == "-" else 0
        return f"({text})" if priority > most else text

    def branches(self, term: Term) -> list[str]:
        """`if a then 1`, `else if b then 2`, `else 3`. Any other term is one branch."""
        if not isinstance(term, Conditional):
            return [self.term(term)]
        first, *others = self.branches(term.otherwise)
        opening = f"if {self.condition(term.condition)} then {self.term(term.then, 998)}"
        return [opening, f"else {first}", *others]

    def _shift(self, unit: str, day: Term, amount: Term) -> str:
        sign = "+"
        match amount:
            case int(number) | float(number) if number < 0:
                sign, amount = "-", -number
            case Compound("-", (negated,)):
                sign, amount = "-", negated
        return f"{self.term(day, 500)} {sign} {self.term(amount, 400)} {unit}{'s' * (amount != 1)}"

    def _compound(self, term: Compound) -> tuple[str, int]:
        functor, arguments = term.functor, term.arguments
        if len(arguments) == 2 and not self.prolog:
            if functor in SHIFTS:
                return self._shift(SHIFTS[functor], *arguments), 500
            if functor == ":":
                return f"{self._replace(capitals=True).term(arguments[0])}: {self.term(arguments[1])}", 0
        if len(arguments) == 2 and functor in (_INFIX if self.prolog else OPERATORS):
            priority, left, right = _INFIX[functor]
            gap = "" if functor == "," else " "
            return f"{self.term(arguments[0], left)}{gap}{functor} {self.term(arguments[1], right)}", priority
        if functor == "-" and len(arguments) == 1 and not isinstance(arguments[0], (int, float)):
            return "-" + self.term(arguments[0], 199), 200
        if is_aggregate(term) or isinstance(term, Attribute):
            return self.subject(functor, arguments), 0
        return f"{format_name(functor, not self.prolog)}({', '.join(map(self.term, arguments))})", 0

    def call(self, name: str, arguments: tuple[Term, ...]) -> str:
        inside = self._replace(capitals=False)
        return f"{format_name(name, not self.prolog)}({', '.join(map(inside.term, arguments))})"

    def subject(self, name: str, arguments: tuple[Term, ...] | None) -> str:
        """A name, with its arguments if it has any."""
        return self.call(name, arguments) if arguments else self._name(name)

    def condition(self, condition: Condition, within: type | None = None) -> str:
        """A condition, bracketed as the connective that it stands `within` requires."""
        match condition:
            case And(()) | Or(()):
                return "true" if isinstance(condition, And) else "false"
            case And(operands) | Or(operands):
                kind = type(condition)
                joint = {And: (" and ", ", "), Or: (" or ", " ; ")}[kind][self.prolog]
                text = joint.join(self.condition(operand, kind) for operand in operands)
                return text if within is None or (kind, within) == (And, Or) else f"({text})"
            case Not(operand):
                return self._negation(operand)
            case AtLeast(count, operands):
                return f"at least {count} of ({', '.join(map(self.condition, operands))})"
        return self.atom(condition)

    def _negation(self, operand: Condition) -> str:
        match operand:
            case Proposition(name, value) if value is not None:
                return f"{self._name(name)} != {format_value(value, self.capitals)}"
            case Among(name, values):
                return f"{self._name(name)} not in {self._set(values)}"
            case Unknown(name, arguments):
                return f"{self.subject(name, arguments)} is known"
        return ("\\+ " if self.prolog else "not ") + self.condition(operand, Not)

    def atom(self, atom: Atom) -> str:
        match atom:
            case Proposition(name, value):
                if value is None:
                    return quote(name, "'") if name in ("true", "false") else self._name(name)
                return f"{self._name(name)} = {format_value(value, self.capitals)}"
            case Among(name, values):
                return f"{self._name(name)} in {self._set(values)}"
            case Comparison(left, _, right):
                return f"{self.term(left, 699)} {self._comparator(atom)} {self.term(right, 699)}"
            case Between(expression, low, high):
                return f"{self.term(expression, 699)} in {self.term(low, 699)}..{self.term(high, 699)}"
            case Fuzzy(expression, graded=True):
                a, b, c, d = map(format_value, atom.written)
                slope = (
                    f"rises from {a} to {b}" if math.isfinite(atom.corners[0]) else f"falls from {d} to {c}"
                )
                return f"{self.term(expression, 699)} {slope}"
            case Fuzzy(expression):
                return f"{self.term(expression, 699)} in fuzzy({', '.join(map(format_value, atom.written))})"
            case Unknown(name, arguments):
                return f"{self.subject(name, arguments)} is unknown"
        return self._relation(atom)

    def _comparator(self, comparison: Comparison) -> str:
        binds = comparison.operator == "=" and isinstance(comparison.left, Variable)
        if binds and (self.prolog or not is_arithmetic(comparison.right)):
            return "is"
        operator = comparison.operator
        return PROLOG_COMPARATORS.get(operator, operator) if self.prolog else operator

    def _relation(self, relation: Relation) -> str:
        name, arguments = relation.name, relation.arguments
        inside = self._replace(capitals=False)
        if len(arguments) == 2 and self.prolog and _INFIX.get(name, (0,))[0] == 700:
            return inside.term(Compound(name, arguments))
        if len(arguments) == 2 and name in ("=", "\\="):
            left, right = arguments
            if isinstance(left, Attribute) or (
                isinstance(left, (Variable, ListTerm)) and not is_arithmetic(right)
            ):
                return f"{inside.term(left)} {'=' if name == '=' else '!='} {inside.term(right)}"
        return self.call(name, arguments)

    def _name(self, name: str) -> str:
        return format_name(name, self.capitals)

    def _set(self, values: tuple[Value, ...]) -> str:
        return "{" + ", ".join(map(format_value, values)) + "}"


def format_condition(condition: Condition) -> str:
    return Speller().condition(condition)


def format_term(term: Term) -> str:
    """A term as Prolog spells it."""
    return Speller(prolog=True, capitals=False).term(term)
