"""Case-based reasoning: retrieve the cases most like a query, reuse their solutions, retain the outcome."""
