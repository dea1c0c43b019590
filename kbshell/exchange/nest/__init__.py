"""Reads the knowledge bases and the answer files of the NEST shell.

`attributes` and `rules` turn the XML into statements, `base` joins them, and `answers` reads a case.
"""
