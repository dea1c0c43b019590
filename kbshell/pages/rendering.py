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
    """A share that is neither none nor all is never rounded to look so."""
    if figure is None:
        return "–"
    text = format(figure, style)
    if style.endswith("%") and 0 < figure < 1 and float(text[:-1]) in (0, 100):
        step = 0.01 / 10 ** int(style[1])
        return f"<{step:{style}}" if figure < 0.5 else f">{1 - step:{style}}"
    return text
