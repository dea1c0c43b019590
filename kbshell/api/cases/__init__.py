"""The case base, its tables, and its opinion on a consultation."""
