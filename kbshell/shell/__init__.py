"""The fronts: commands, the interactive shell, and all that is printed or prompted."""
