"""A base as a document: its edits, their history, and its files."""
