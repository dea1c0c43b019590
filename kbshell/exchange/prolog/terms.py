"""Terms as SWI-Prolog reads them, whatever operators it knows."""

import math
import re
from datetime import date

from kbshell.language.tokens import String, quote
from kbshell.model import Compound, ListTerm, Term, Variable

# The priority of each infix operator that is written as one; all but the powers group to the left.
_INFIX = {"+": 500, "-": 500, "*": 400, "/": 400, "//": 400, "mod": 400, "**": 200, "^": 200}
_OPERATORS = re.compile(
    r"\W+|as|discontiguous|div(mod)?|dynamic|initialization|is|meta_predicate|mod(ule_transparent)?|multifile"
    r"|public|[rt]div|rem|table|thread_(initialization|local)|tnot|volatile|xor"
)


def atom(name: str) -> str:
    return name if re.fullmatch("[a-z][A-Za-z0-9_]*", name) else quote(name, "'")


def term(part: Term, most: int = 999) -> str:
    """A term, bracketed if it binds more loosely than `most`. A date is `date(Year, Month, Day)`."""
    match part:
        case String():
            return quote(part, '"')
        case str():
            return f"({atom(part)})" if most < 999 and _OPERATORS.fullmatch(part) else atom(part)
        case Variable(name):
            return f"#{name.encode().hex()}" if name.startswith("#") else name  # it is renamed as one word
        case date():
            return f"date({part.year}, {part.month}, {part.day})"
        case ListTerm(items, tail):
            return f"[{', '.join(map(term, items))}{'' if tail is None else f'|{term(tail)}'}]"
        case Compound(functor, (left, right)) if functor in _INFIX:
            priority = _INFIX[functor]
            text = f"{term(left, priority - (priority == 200))} {functor} {term(right, priority - 1)}"
            return f"({text})" if priority > most else text
        case Compound(functor, arguments):
            return call(functor, arguments)
    assert isinstance(part, (int, float)), "an aggregate's condition is written as a goal"
    text = _number(part)
    return f"({text})" if text[0] == "-" and most < 699 else text


def call(name: str, arguments: tuple[Term, ...]) -> str:
    return f"{atom(name)}({', '.join(map(term, arguments))})" if arguments else term(name, 0)


def _number(number: float) -> str:
    if isinstance(number, float) and math.isinf(number):
        return str(number)
    return str(number) if isinstance(number, int) else re.sub(r"^(-?[0-9])e", r"\1.0e", repr(number))
