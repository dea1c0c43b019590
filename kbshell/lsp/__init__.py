"""The language server: a thin front on the analysis of a text and on the workbench."""
