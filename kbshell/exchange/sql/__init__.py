"""A goal as one SELECT that gives what `predict` gives.

`cells`, `inputs` and `answers` read the table, and `premises` tests it. `beliefs` and `amounts` draw
conclusions, by running the engine's own formulas on the values of `symbolic`. `query` arranges the result in
steps that a `Dialect` can run.
"""
