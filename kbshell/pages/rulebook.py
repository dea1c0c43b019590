"""A base as a numbered list of rules, one for each conclusion, with what each does when it applies."""

from typing import NamedTuple

import numpy as np

from kbshell.engine.calculus import CALCULI
from kbshell.model import Conclusion, Consequent, Factors, Rule, Theory
from kbshell.pages.wording import effect_text


class RuleEntry(NamedTuple):
    number: int
    rule: Rule
    conclusion: Consequent | str  # or a piece of advice, which is empty if the rule only ends the questions
    evidence: float  # of a premise that holds
    effect: str
    otherwise: str  # the effect of a premise that fails, if it has one

    @property
    def sense(self) -> str:
        return "for" if self.evidence > 0 else "against" if self.evidence < 0 else ""

    @property
    def statement(self) -> Rule:
        """The rule with this conclusion alone."""
        if isinstance(self.conclusion, str):
            advice = (self.conclusion,) if self.conclusion else ()
            return Rule(self.rule.premise, (), notes=self.rule.notes, advice=advice)
        return Rule(self.rule.premise, (self.conclusion,), notes=self.rule.notes)


def entries(theory: Theory) -> list[RuleEntry]:
    """The rules that are not disabled, in their order."""
    calculus = CALCULI[theory.calculus]
    links = [(rule, each) for rule in theory.rules for each in _all_said(rule)]
    factors = [each.factors if isinstance(each, Conclusion) else Factors(1) for _, each in links]
    with np.errstate(all="ignore"):
        strengths = calculus.strengths(np.array(factors, float).reshape(-1, 2).T[:, :, None], np.array(0.5))
        extremes = calculus.evidence(np.array([[1.0, -1.0]]), strengths).round(12).tolist()
    return [
        RuleEntry(
            number,
            rule,
            conclusion,
            holds,
            effect_text(holds, calculus.bayesian) if isinstance(conclusion, Conclusion) else "",
            effect_text(fails, calculus.bayesian) if fails else "",
        )
        for number, ((rule, conclusion), (holds, fails)) in enumerate(zip(links, extremes), 1)
    ]


def _all_said(rule: Rule) -> list[Consequent | str]:
    return [*rule.conclusions, *rule.advice] or [""]
