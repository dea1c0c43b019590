"""A goal as one SELECT that gives what `predict` gives.

Formulas are plain text. `inputs` reads the table's cells, `premises` and `arithmetic` test them, `calculi`
and `beliefs` draw conclusions, `decisions` applies the goal's policy, and `query` arranges all that in steps
that a `Dialect` can run.
"""
