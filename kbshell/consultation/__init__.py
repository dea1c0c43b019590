"""One case: its answers, questions, results and explanations."""
