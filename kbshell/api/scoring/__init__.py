"""A model's decisions for the rows of a table."""
