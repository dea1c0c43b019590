"""What can be said about a knowledge base: its faults, its changes and its scores."""
