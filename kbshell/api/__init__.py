"""The operations and the public objects, which the shell, the command line and Python all call."""
