"""What can be said of a number while answers are missing."""

import math

from kbshell.consultation.memory import WorkingMemory
from kbshell.consultation.voice import Voice
from kbshell.model import Kind, Symbol, as_value


def bounds_text(case: WorkingMemory, symbol: Symbol) -> str:
    """Such as `from 3 to 7`; empty where the number has one value, or could have any."""
    if symbol.kind is not Kind.NUMBER:
        return ""
    lows, highs = (case.ranges() if case.asking else case.state()).bounds(symbol.name)
    return interval_text(case.voice, symbol, float(lows[0]), float(highs[-1]))


def interval_text(voice: Voice, symbol: Symbol, low: float, high: float) -> str:
    ends = {"low": low, "high": high}
    known = {
        end: voice.value(symbol, as_value(number)) for end, number in ends.items() if math.isfinite(number)
    }
    if not known or low == high:
        return ""
    if len(known) == 2:
        return voice.gettext("from {low} to {high}", **known)
    return (
        voice.gettext("at least {low}", **known)
        if "low" in known
        else voice.gettext("at most {high}", **known)
    )
