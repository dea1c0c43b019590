"""Text to model and back. Mistakes are located, and comments survive."""

from kbshell.language.loading import link, load_theory, parse_theory
from kbshell.language.parser import parse_statements
from kbshell.language.printer import format_conclusion, format_statement, format_theory
from kbshell.language.spelling import format_condition, format_name, format_term, format_value

__all__ = [
    "format_conclusion",
    "format_condition",
    "format_name",
    "format_statement",
    "format_term",
    "format_theory",
    "format_value",
    "link",
    "load_theory",
    "parse_statements",
    "parse_theory",
]
