"""Learners: a folder for each family, behind one protocol and one registry."""
