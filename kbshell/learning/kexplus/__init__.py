"""KEX with refitting: a short base of weighted rules, searched for and fitted as one sparse softmax model."""

from kbshell.learning.registry import Method

METHODS = (
    Method(
        "kex+",
        "kbshell.learning.kexplus.learner:KexPlus",
        "The default: a page of weighted rules, about as accurate as a black box, with calibrated beliefs.",
    ),
)
