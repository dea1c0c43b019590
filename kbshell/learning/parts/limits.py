"""The ranges that a learner's settings must keep to."""

import math

from kbshell.errors import KbshellError

COUNT = (1, math.inf)
NOT_NEGATIVE = (0, math.inf)
SHARE = (0, 1)
POSITIVE = (1e-9, math.inf)


def check_ranges(learner: object, **ranges: tuple[float, float]) -> None:
    for setting, (low, high) in ranges.items():
        if (value := getattr(learner, setting)) is not None and not low <= value <= high:
            allowed = f"at least {low:g}" if high == math.inf else f"from {low:g} to {high:g}"
            raise KbshellError(f"The setting `{setting}` must be {allowed}, not {value}.")
