"""Reads the knowledge bases and the answer files of the NEST shell.

`elements` reads the XML, `attributes` and `rules` turn it into statements, and `base` joins them.
"""
