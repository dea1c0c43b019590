"""A model's decisions for the rows of a table, and how good they are."""
