"""Decision tables.

`sheets` reads a file's cells, and `layout` finds the header and the rows among them. `headers` and `cells`
give each its meaning, and `expansion` makes the rules. `writing` goes the other way, from rules to cells.
"""
