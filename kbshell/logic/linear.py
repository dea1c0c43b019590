"""Arithmetic as sums with constant coefficients, so that `paid - 1200 > 50` is a threshold on `paid`."""

import math
from datetime import date
from fractions import Fraction
from functools import reduce
from typing import TypeAlias

from kbshell.model import Compound, Term, Vocabulary, as_number

# The coefficient of each name, or of each term that is not linear. That of None is the constant.
Sum: TypeAlias = dict[Term | None, Fraction]

_MOST_DEPTH, _MOST_TERMS = 60, 30  # a longer `let` counts as one opaque name


class LinearForms:
    """Reads expressions through the `let`s of a vocabulary."""

    def __init__(self, vocabulary: Vocabulary) -> None:
        self._vocabulary = vocabulary
        self._lets: dict[str, Sum] = {}

    def solved(self, left: Term, right: Term) -> tuple[Term, bool, Fraction]:
        """A comparison as one of a subject with a constant, and whether its operator turns round."""
        difference = Compound("-", (left, right))
        terms = dict(self._sum(difference, 0))
        constant = terms.pop(None, Fraction(0))
        if not terms or not all(terms.values()):  # what cancels out must still be known
            return difference, False, Fraction(0)
        parts = sorted(terms.items(), key=lambda part: repr(part[0]))
        numerators, denominators = zip(*(factor.as_integer_ratio() for _, factor in parts))
        unit = Fraction(math.gcd(*numerators), math.lcm(*denominators)) * (1 if parts[0][1] > 0 else -1)
        scaled: list[Term] = [
            term if factor == unit else Compound("*", (int(factor / unit), term))
            for term, factor in parts
            if term is not None
        ]
        return reduce(lambda one, other: Compound("+", (one, other)), scaled), unit < 0, -constant / unit

    def _sum(self, term: Term, depth: int) -> Sum:
        found: Sum | None = None
        if isinstance(term, (int, float, date)) and math.isfinite(as_number(term)):
            return {None: Fraction(repr(as_number(term)))}
        if isinstance(term, str) and (let := self._vocabulary[term].let) and depth < _MOST_DEPTH:
            if term not in self._lets:
                self._lets[term] = self._sum(let.expression, depth + 1)
            found = self._lets[term]
        elif isinstance(term, Compound) and term.functor in ("+", "-", "*", "/") and depth < _MOST_DEPTH:
            found = _combined(term.functor, [self._sum(each, depth + 1) for each in term.arguments])
        return found if found and len(found) <= _MOST_TERMS else {term: Fraction(1)}


def _combined(operator: str, operands: list[Sum]) -> Sum | None:
    left, right = operands if len(operands) == 2 else ({}, operands[0])
    if operator in ("+", "-"):
        sign = 1 if operator == "+" else -1
        return {term: left.get(term, Fraction(0)) + sign * right.get(term, 0) for term in left | right}
    if operator == "*" and left.keys() == {None}:
        left, right = right, left
    if right.keys() != {None} or not right[None]:
        return None
    scale = right[None] if operator == "*" else 1 / right[None]
    return {term: factor * scale for term, factor in left.items()}
