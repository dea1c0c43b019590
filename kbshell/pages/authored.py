"""Templates that an author writes. They can show values, choose and repeat, and do nothing else."""

from collections.abc import Mapping
from typing import Any

from jinja2 import StrictUndefined, TemplateError, TemplateSyntaxError, nodes
from jinja2.sandbox import ImmutableSandboxedEnvironment

from kbshell.errors import KbshellError, did_you_mean, harmless, listing

MOST_CHARACTERS, MOST_LOOPS = 10_000_000, 2  # of the result; loops within each other

_FILTERS = ("capitalize", "default", "first", "join", "last", "length", "lower", "title", "upper")
_SHOWING = (nodes.Output, nodes.TemplateData, nodes.Const, nodes.Name, nodes.Getattr, nodes.Getitem)
_CHOOSING = (nodes.If, nodes.CondExpr, nodes.Compare, nodes.Operand, nodes.And, nodes.Or, nodes.Not)
_PARTS = (nodes.Template, nodes.For, nodes.Filter, *_SHOWING, *_CHOOSING)


def render_authored(text: str, name: str, facts: Mapping[str, Any], is_html: bool) -> str:
    """Fill a template in Jinja's syntax. `name` is its file, for messages.

    >>> render_authored("Dear {{ who }},", "letter.html", {"who": "<Ann>"}, is_html=True)
    'Dear &lt;Ann&gt;,'
    """
    environment = ImmutableSandboxedEnvironment(
        autoescape=is_html,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.globals.clear()
    try:
        tree = environment.parse(text)
        _check(tree, name, {*facts}, loops=0)
        pieces, size = [], 0
        for piece in environment.from_string(tree).generate(facts):
            pieces.append(piece)
            if (size := size + len(piece)) > MOST_CHARACTERS:
                raise KbshellError(f"{name} gives more than {MOST_CHARACTERS:,} characters.")
    except TemplateSyntaxError as error:
        raise KbshellError(f"{name}:{error.lineno}: {error.message}") from None
    except (RecursionError, SyntaxError):
        raise KbshellError(f"{name} is nested too deep.") from None
    except (TemplateError, TypeError, ValueError, AttributeError) as error:
        raise KbshellError(f"{name} cannot be filled in: {error}") from None
    return harmless("".join(pieces))


def _check(node: nodes.Node, name: str, known: set[str], loops: int) -> None:
    if isinstance(node, nodes.For):
        known, loops = {*known, "loop", getattr(node.target, "name", "")}, loops + 1
    if problem := _problem(node, known, loops):
        raise KbshellError(f"{name}:{node.lineno}: {problem}")
    for part in node.iter_child_nodes():
        _check(part, name, known, loops)


def _problem(node: nodes.Node, known: set[str], loops: int) -> str | None:
    match node:
        case nodes.Name(name=word) if word not in known:
            hint = did_you_mean(word, known) or f"There are {listing(sorted(known), 20)}."
            return f"there is no `{word}`. {hint}"
        case nodes.Filter(name=word, args=given) if word not in _FILTERS or not all(
            isinstance(each, nodes.Const) for each in given
        ):
            return f"the filters are {listing(_FILTERS, 20)}, and they take only constants."
        case nodes.For(iter=items) if loops > MOST_LOOPS or not isinstance(
            items, (nodes.Name, nodes.Getattr)
        ):
            return f"a loop goes through one of the letter's lists, and loops nest {MOST_LOOPS} deep."
    return None if isinstance(node, _PARTS) else "a template can only show values, and use `if` and `for`."
