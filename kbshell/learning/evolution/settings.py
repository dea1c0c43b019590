"""The parameters of the methods, with their ranges."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, fields
from typing import Any

from kbshell.errors import KbshellError, did_you_mean, listing


def _within(default: float, low: float, high: float) -> Any:
    return field(default=default, metadata={"range": (low, high)})


@dataclass(frozen=True)
class ClassifierSettings:
    """A method reads some of these. It and the environment advise on those that the user leaves open."""

    population: int = _within(2000, 4, 200_000)
    memory: int = _within(0, 0, 4)  # bits of internal state
    rate: float = _within(0.2, 0.0001, 1)  # of learning
    discount: float = _within(0.95, 0, 1)
    exploration: float = _within(0.3, 0, 1)  # the share of random actions
    lookahead: float = _within(0.0, 0, 1)  # the λ of Q(λ)
    wildcards: float = _within(0.33, 0, 1)  # the share of `#` in a new condition
    mutation: float = _within(0.04, 0, 1)
    crossover: float = _within(0.8, 0, 1)
    intersection: float = _within(0.2, 0, 1)
    period: int = _within(25, 1, 10**9)  # steps between runs of the genetic algorithm
    tolerance: float = _within(0.01, 1e-9, 1)  # the error that counts as none, as a share of the top payoff
    selectivity: float = _within(5.0, 0, 20)  # how steeply fitness falls with error: XCS's ν
    correction: float = _within(0.0, 0, 1)  # the rate at which classifiers make up for their joint error
    bid: float = _within(0.1, 0.0001, 1)
    tax: float = _within(0.01, 0, 1)
    noise: float = _within(0.2, 0, 10)
    specificity: float = _within(0.75, 0, 1)  # the part of a bid that grows with the tests in a condition
    messages: int = _within(2, 1, 100)  # the capacity of the message list
    internal: float = _within(0.1, 0, 1)  # the share of new classifiers that post an internal message
    rules: int = _within(20, 1, 1000)  # in a rule set
    hidden: int = _within(8, 1, 1000)  # neurons
    episodes: int = _within(10, 1, 100_000)  # trials by which an individual is judged


def read_settings(given: Mapping[str, object], method: str, known: Sequence[str]) -> dict[str, object]:
    """Settings as numbers. A parameter that the method lacks, or a value outside its range, is refused."""
    declared = {each.name: each for each in fields(ClassifierSettings)}
    settings = {}
    for name, value in given.items():
        if name not in known:
            hint = did_you_mean(name, known) or f"Its parameters are {listing(known, most=20)}."
            raise KbshellError(f"The method `{method}` has no parameter `{name}`. {hint}")
        whole = declared[name].type is int
        with suppress(ValueError):
            value = (int if whole else float)(value) if isinstance(value, str) else value
        low, high = declared[name].metadata["range"]
        check_number(name, value, low, high, whole=whole)
        settings[name] = value
    return settings


def check_number(name: str, value: object, low: float, high: float, *, whole: bool = True) -> None:
    if not (
        isinstance(value, int | float) and low <= value <= high and (not whole or isinstance(value, int))
    ):
        kind = "a whole number" if whole else "a number"
        raise KbshellError(f"`{name}` must be {kind} from {low:,} to {high:,}, not {value!r}.")
