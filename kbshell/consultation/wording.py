"""How answers read in explanations."""

import math
from collections.abc import Callable
from decimal import ROUND_HALF_UP, Decimal
from typing import Any

from kbshell.engine.answers import Answer
from kbshell.model import filled
from kbshell.pages.wording import belief_text, effect_text, place_text, rule_text

__all__ = ["answer_text", "belief_text", "effect_text", "place_text", "rule_text"]


def number_text(number: float, grouped: bool = False) -> str:
    """A number as a decimal, with all its digits. Only the very large and the very small get an exponent."""
    if number and not 1e-12 <= abs(number) < 1e21:
        return f"{number:.15g}"
    digits = Decimal(number if isinstance(number, int) else f"{number + 0.0:.15g}")
    return f"{digits:,f}" if grouped else f"{digits:f}"


def estimate(value: Any) -> str:
    """A computed number to four digits, or its whole part."""
    if not isinstance(value, float) or not value:
        return str(value)
    step = Decimal(10) ** min(0, math.floor(math.log10(abs(value))) - 3)
    return answer_text(float((Decimal(str(value)) / step).to_integral_value(ROUND_HALF_UP) * step))


def answer_text(answer: Answer) -> str:
    if answer is None or isinstance(answer, bool):
        return {None: "unknown", True: "yes", False: "no"}[answer]
    if isinstance(answer, dict):
        return ", ".join(f"{value} {number_text(degree)}" for value, degree in answer.items())
    if isinstance(answer, list):
        return ", ".join(map(str, answer)) or "none"
    return number_text(answer) if isinstance(answer, float) else str(answer)


def joined_text(value: Any, answer_to: Callable[[str], Answer]) -> Any:
    """The value of a concluded `text`, with its placeholders filled in as plain data."""
    if not isinstance(value, str):
        return value
    return filled(value, lambda name: answer_text(answer_to(str(name))), frozenset())
