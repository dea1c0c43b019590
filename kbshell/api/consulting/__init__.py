"""One case: its questions, answers, queries and explanations."""
