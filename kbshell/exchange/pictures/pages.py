"""Fills the templates. Whatever goes into one is escaped, unless it is Markup."""

from functools import cache
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from kbshell.errors import counted, harmless, listing


def render(template: str, **facts: Any) -> str:
    return harmless(_environment().get_template(template).render(facts)) + "\n"


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader(__package__),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"counted": counted, "listing": listing, "shown": _shown}
    return environment


def _shown(figure: float | None, style: str = ",") -> str:
    return "–" if figure is None else format(figure, style)
