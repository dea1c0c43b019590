"""Recognises the rules that learners add for cases in which a joint premise is only partly known."""

from kbshell.model import TRUE, Conclusion, Factors, Rule, Unknown, conjuncts


def is_partly_known(rule: Rule) -> bool:
    """Whether it speaks only for cases that meet a joint premise but for one test, which lacks its answer.

    Such a rule makes up for the answer, and does not take its absence for a sign of anything.
    """
    tests = conjuncts(rule.premise or TRUE)
    is_silent = rule.notes.share == 0 or all(
        isinstance(each, Conclusion) and isinstance(each.weight, Factors) and each.weight.ln == 1
        for each in rule.conclusions
    )
    return is_silent and len(tests) > 1 and sum(isinstance(each, Unknown) for each in tests) == 1
