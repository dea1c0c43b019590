"""A module for each command, named after it. Its `command` serves the command line and the shell alike."""
