"""Bayesian classifiers, each exactly a base of weighted rules."""

from kbshell.learning.registry import Method

METHODS = (
    Method(
        "bayes",
        f"{__name__}.bayes:NaiveBayes",
        "Naive Bayes, a rule for each category: a quick baseline, good with few rows.",
        incremental=True,
    ),
    Method(
        "tan", f"{__name__}.tan:TAN", "A tree-shaped Bayesian network: when columns depend on each other."
    ),
)
