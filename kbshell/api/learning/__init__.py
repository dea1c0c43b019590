"""From data or rewards to knowledge: an operation for each way of learning."""
