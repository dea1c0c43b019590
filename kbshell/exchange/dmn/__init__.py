"""DMN models as knowledge bases.

`feel` parses expressions. `evaluation` works them out as far as it can without the answers, in the terms of
`values`, `operators` and `functions`. `boxes` and `tables` do the same for boxed expressions. `statements`
turns what remains into declarations, formulas and rules, and `model` walks the file's decisions.
"""
