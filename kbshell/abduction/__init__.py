"""From effects back to their causes."""
