"""Rule learners that cover the examples, and association rules."""

from kbshell.learning.registry import Method

METHODS = (
    Method("aq", f"{__name__}.aq:AQ", "Rules that fit every example exactly: for data without noise."),
    Method("cn2", f"{__name__}.cn2:CN2", "Independent rules, each significant: covering for noisy data."),
    Method(
        "yails",
        f"{__name__}.yails:YAILS",
        "Rules for a stream, specialised or generalised as each example demands.",
        incremental=True,
    ),
    Method(
        "primerose",
        f"{__name__}.primerose:Primerose",
        "Every shortest rule that is accurate and general enough, kept up to date.",
        incremental=True,
    ),
    Method(
        "apriori",
        f"{__name__}.apriori:Apriori",
        "Association rules for the class: to explore frequent patterns.",
    ),
)
