"""What the learners share: a table's coding, premises, losses, the fitter, the search and validation.

A flat base is a sparse additive model. Each premise holds in a row to a degree from 0 to 1, and adds that
much of its weights to the row's scores: log-odds for classes, or the number itself.
"""
