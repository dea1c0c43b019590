"""Conditions as formulas: normal forms, regions of values, and a solver over them."""
