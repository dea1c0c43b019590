"""The text of a question, a goal or advice, as it reads for one entity."""

import re
from collections.abc import Mapping

from kbshell.engine.relations.translation import (
    substitute_in,
)
from kbshell.language import format_condition, format_term
from kbshell.model import (
    Attribute,
    Relation,
    Term,
    Variable,
)
from kbshell.model.templates import Placeholder, placeholders, template
from kbshell.model.terms import has_variables


def instantiated(text: str, values: Mapping[str, Term]) -> str:
    """A text with values for its variables, bare or in braces, and plain names for entities' attributes."""

    def spelt(term: Term) -> str | None:
        ground = substitute_in(term, values)
        if has_variables(ground) or isinstance(term, str):
            return None
        if isinstance(ground, Attribute):
            return f"{{'{format_condition(Relation(ground.functor, ground.arguments))}'}}"
        return _escaped(ground if isinstance(ground, str) else format_term(ground))

    def part_spelt(part: str | Placeholder) -> str:
        if isinstance(part, Placeholder):
            return spelt(part.term) or part.written
        words = re.sub(r"\w+", lambda word: spelt(Variable(word[0])) or word[0], _escaped(part))
        return words if bare else _escaped(part)

    bare = not any(has_variables(each.term) for each in placeholders(text))
    return "".join(map(part_spelt, template(text)))


def _escaped(text: str) -> str:
    return text.replace("{", "{{").replace("}", "}}")
