"""The typed, columnar Table, and the one reader that makes it."""
