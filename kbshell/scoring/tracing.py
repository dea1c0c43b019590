"""Traces numpy formulas once, so that each chunk of a table costs only their array operations.

Code that is given `Traced` values in place of arrays leaves a list of the calls that it would have made.
Replaying that list skips the walk over the rules, makes a repeated call once, and frees each array early.
"""

from collections.abc import Callable, Hashable, Iterable
from typing import Any

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin

from kbshell.engine.arithmetic import power_of_ten

Step = tuple[int, Callable[..., Any], list[int]]  # the slot of a result, a function, and its operands' slots

_ARITHMETIC = (np.add, np.subtract, np.multiply, np.divide, np.rint)  # these write over a finished operand


class Traced(NDArrayOperatorsMixin):
    """The value that a slot of a trace will have."""

    def __init__(self, trace: "Trace", slot: int) -> None:
        self.trace, self.slot = trace, slot

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *operands: Any, **_: Any) -> "Traced":
        return self.trace.call(ufunc, *operands)

    def __array_function__(self, function: Any, _: Any, operands: Any, keywords: Any) -> "Traced":
        return self.trace.call(function, *operands)


@power_of_ten.register
def _power_of_ten(exponent: Traced) -> Traced:
    return exponent.trace.call(power_of_ten, exponent)


class Trace:
    def __init__(self, arguments: int) -> None:
        self.arguments = [Traced(self, slot) for slot in range(arguments)]
        self._constants: list[Any] = [None] * arguments  # by slot
        self._slots: dict[Hashable, int] = {}
        self._steps: list[Step] = []

    def call(self, function: Callable[..., Any], *operands: Any) -> Traced:
        slots = [each.slot if isinstance(each, Traced) else self._constant(each) for each in operands]
        if (key := (function, *slots)) not in self._slots:
            self._steps.append((self._slot(key), function, slots))
        return Traced(self, self._slots[key])

    def _constant(self, value: Any) -> int:
        value = value[()] if isinstance(value, np.ndarray) else value  # `np.where` wraps single numbers
        return self._slot((value.__class__, value), value)

    def _slot(self, key: Hashable, constant: Any = None) -> int:
        if key not in self._slots:
            self._slots[key] = len(self._constants)
            self._constants.append(constant)
        return self._slots[key]

    def function(self, results: Iterable[Any]) -> Callable[..., list[Any]]:
        """Gives the results for any arguments. Any thread may call it."""
        wanted = [self.call(np.asarray, each).slot for each in results]
        needed, steps, constants = set(wanted), [], self._constants
        computed = {slot for slot, function, _ in self._steps if isinstance(function, np.ufunc)}
        for slot, function, operands in reversed(self._steps):
            if slot in needed:
                finished = set(operands) - needed
                spare = max(finished & computed, default=None) if function in _ARITHMETIC else None
                steps.append((slot, function, operands, finished, spare))
                needed.update(operands)
        steps.reverse()

        def replay(*arguments: Any) -> list[Any]:
            values = [*arguments, *constants[len(arguments) :]]
            for slot, function, operands, finished, spare in steps:
                out = [values[spare]] if spare is not None and _holds_floats(values[spare]) else []
                values[slot] = function(*[values[each] for each in operands], *out)
                for each in finished:
                    values[each] = None
            return [values[slot] for slot in wanted]

        return replay


def _holds_floats(value: Any) -> bool:
    return isinstance(value, np.ndarray) and value.dtype == np.float64
