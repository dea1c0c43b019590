"""Improves an existing base from data: revising its rules, tuning its weights, and merging it with others."""
