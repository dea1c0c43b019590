"""The calculus, compiled to arrays.

A theory becomes a `Network` of levels. Each level is a `Circuit`, which gives every premise its
certainty, and `Block`s, which turn premises into beliefs. Every array has a row for each proposition,
premise or rule and a column for each case, so a consultation is a batch of one. A range is a batch of
two: the lowest and the highest that the open questions allow.
"""

from kbshell.engine.network import Network, Scores

__all__ = ["Network", "Scores"]
