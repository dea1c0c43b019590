"""KEX as published (Berka and Ivánek, 1994), and its revision of an existing base (Berka, 1997)."""

from kbshell.learning.registry import Method

METHODS = (
    Method(
        "kex",
        f"{__name__}.learner:Kex",
        "The published algorithm, one χ² test a rule: to study it, step by step. Its bases are long.",
    ),
)
