"""Where a program that never ends, or that explodes, is stopped."""

import math
import time
from collections.abc import Iterator, Sized
from contextlib import contextmanager
from typing import NamedTuple

from kbshell.errors import Diagnostic, KbshellError
from kbshell.model import Compound, Directive, Statement, Theory

_TERM_COST = 10  # a new term takes the memory of about this many facts
_TRIES = 50  # combinations that joins may try for each fact that is allowed


class Limits(NamedTuple):
    """What one query or update may spend."""

    facts: int = 20_000_000
    depth: int = 100_000  # rounds of a recursion that makes new numbers or terms
    seconds: float = math.inf

    @classmethod
    def of(cls, theory: Theory) -> "Limits":
        """The defaults, or what the directives `:- max_facts(N).` and `:- max_depth(N).` say."""
        limits = cls()
        for directive in theory.all(Directive):
            match directive.term:
                case Compound("max_facts", (int(most),)):
                    limits = limits._replace(facts=most)
                case Compound("max_depth", (int(most),)):
                    limits = limits._replace(depth=most)
        return limits


class RuleError(KbshellError):
    """A rule could not go on. The database stays usable."""

    def __init__(self, cause: str, hint: str = "") -> None:
        super().__init__()
        self.cause = cause
        self.hint = hint
        self.rule: Statement | None = None  # the innermost that was running

    @property
    def diagnostic(self) -> Diagnostic:
        label = getattr(self.rule, "label", None)
        subject = "The query" if self.rule is None else f"The rule `{label}`" if label else "This rule"
        message = f"{subject} was stopped: it {self.cause}."
        return Diagnostic("stopped", message, self.rule.locate() if self.rule else None, self.hint)

    def __str__(self) -> str:
        return str(self.diagnostic)


class LimitError(RuleError):
    """A limit was met."""

    def __init__(self, excess: str, limit: str = "") -> None:
        super().__init__(excess, limit and f"If that is meant, raise the limit with `:- max_{limit}(N).`")


@contextmanager
def blamed(rule: Statement | None) -> Iterator[None]:
    """An error in here is put down to this rule, unless one further in met it."""
    try:
        yield
    except RuleError as error:
        error.rule = error.rule or rule
        raise


class Budget:
    """What is left of the limits during one query or update."""

    def __init__(self, limits: Limits, terms: Sized) -> None:
        self.limits = limits
        self._terms = terms
        self.renew()

    def renew(self) -> None:
        self._facts = self.limits.facts + _TERM_COST * len(self._terms)
        self._tries = self.limits.facts * _TRIES
        self._deadline = time.monotonic() + self.limits.seconds

    def store(self, facts: int) -> None:
        """Count some new facts, and the terms made so far."""
        self._facts -= facts
        self.hold(self.limits.facts - self._facts + _TERM_COST * len(self._terms))

    def hold(self, facts: int) -> None:
        """Make sure that so many are allowed at once."""
        if facts > self.limits.facts:
            raise LimitError(f"went past the limit of {self.limits.facts:,} facts", "facts")

    def attempt(self, combinations: int) -> None:
        self._tries -= combinations
        if self._tries < 0:
            raise LimitError(
                f"tried too many combinations for the limit of {self.limits.facts:,} facts", "facts"
            )
        if time.monotonic() > self._deadline:
            raise LimitError(f"ran for more than {self.limits.seconds:g} seconds")

    def recur(self, rounds: int) -> None:
        if rounds > self.limits.depth:
            raise LimitError(f"still made new terms after {self.limits.depth:,} rounds", "depth")
