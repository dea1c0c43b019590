"""Decision tables. `sheets` reads a file's cells, `layout` finds the columns and rows among them, `cells`
gives each cell its meaning, and `expansion` makes the rules."""
