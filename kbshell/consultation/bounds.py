"""What can be said of a number while answers are missing."""

import math

from kbshell.consultation.memory import WorkingMemory
from kbshell.model import Kind, Symbol, as_value


def bounds_text(case: WorkingMemory, symbol: Symbol) -> str:
    """Such as `from 3 to 7`; empty where the number has one value, or could have any."""
    if symbol.kind is not Kind.NUMBER:
        return ""
    voice, (lows, highs) = case.voice, (case.ranges() if case.asking else case.state()).bounds(symbol.name)
    ends = {"low": float(lows[0]), "high": float(highs[-1])}
    known = {
        end: voice.value(symbol, as_value(number)) for end, number in ends.items() if math.isfinite(number)
    }
    if not known or ends["low"] == ends["high"]:
        return ""
    if len(known) == 2:
        return voice.gettext("from {low} to {high}", **known)
    return (
        voice.gettext("at least {low}", **known)
        if "low" in known
        else voice.gettext("at most {high}", **known)
    )
