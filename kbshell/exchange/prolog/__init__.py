"""The Horn clauses of a base, as a program that gives the same answers in SWI-Prolog.

`clauses` picks them out, `bodies` orders their goals for Prolog, and `program` writes them.
"""

from kbshell.exchange.prolog.program import to_prolog

__all__ = ["to_prolog"]
