"""Notices that a learner has begun to err more often: Page's CUSUM test (1954) on its mistakes."""

import math
from dataclasses import dataclass, field

MEMORY = 1000  # rows over which the usual error rate is taken
SETTLING = 15  # rows before there is a usual rate
MARGIN = 1.0  # standard errors by which that rate may have been lucky
LEAST_RATE = 0.002
LEAST_EVIDENCE = 3.5


@dataclass(eq=False)
class Suspicion:
    """The log-likelihood ratio that the error rate rose from `usual` to `feared` some `rows` ago."""

    evidence: float = 0.0
    rows: int = 0
    usual: float = 0.5
    feared: float = 0.5

    def weigh(self, wrong: bool) -> None:
        ratio = self.feared / self.usual if wrong else (1 - self.feared) / (1 - self.usual)
        self.evidence += math.log(ratio)
        self.rows = self.rows + 1 if self.evidence > 0 else 0


@dataclass(eq=False)
class Alarm:
    """It watches for a collapse and for a slight rise. The longer the calm, the more evidence it needs."""

    calm: int = 0  # how long the concept before this one lasted
    rows: int = 0
    rate: float = 0.5
    collapse: Suspicion = field(default_factory=Suspicion)
    rise: Suspicion = field(default_factory=Suspicion)

    def hear(self, wrong: bool) -> Suspicion | None:
        """Take in one outcome, and give the suspicion that it confirms, if any."""
        rate = self.rate
        self.rows += 1
        self.rate += (wrong - rate) * 2 / (min(self.rows, MEMORY) + 2)
        if not (wrong or self.collapse.rows or self.rise.rows):
            return None
        for suspicion in (self.collapse, self.rise):
            if not suspicion.rows:
                if not wrong:
                    continue
                usual = rate + MARGIN * math.sqrt(rate * (1 - rate) / min(self.rows, MEMORY))
                usual = min(max(usual, LEAST_RATE), 1 - LEAST_RATE)
                suspicion.evidence, suspicion.usual = 0.0, usual
                suspicion.feared = (1 + usual) / 2 if suspicion is self.collapse else 2 * usual / (1 + usual)
            suspicion.weigh(wrong)
            if wrong and self.rows > SETTLING and suspicion.evidence > self._needed():
                return suspicion
        return None

    def dismiss(self) -> None:
        self.collapse, self.rise = Suspicion(), Suspicion()

    def _needed(self) -> float:
        return max(LEAST_EVIDENCE, 2 * math.log(min(self.calm + self.rows, MEMORY) + 1) - 5)
