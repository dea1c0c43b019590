"""The author's tools: edit, check, test and diff."""
