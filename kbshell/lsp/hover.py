"""What is said about the word under the pointer, in Markdown."""

import math
import re
from collections.abc import Iterator
from pathlib import PurePath

from kbshell.errors import counted, listing
from kbshell.language import format_condition, format_name, format_statement, format_value
from kbshell.language.analysis import Mention, unqualified
from kbshell.language.occurrences import Role, Use
from kbshell.lsp.snapshot import Snapshot
from kbshell.model import TRUE, Conclusion, Factors, Kind, Rule, Statement, Symbol

MOST_STATEMENTS = 5  # of those that conclude a name, and of those that use it

_MARKUP = re.compile(r"[\\`*_\[\]<>#|~&]")


def hover(mention: Mention, snapshot: Snapshot) -> str:
    _, _, role, word, owner, *_ = mention.occurrence
    if role is Role.NAME:
        return "\n\n".join(_about_name(unqualified(str(word)), snapshot))
    if role is Role.VALUE and (symbols := snapshot.vocabulary.called(owner or "")):
        words = [_prose(symbols[0].labels[word])] if word in symbols[0].labels else []
        heading = _code([f"{format_name(symbols[0].name)} = {format_value(word)}"])
        return "\n\n".join([heading, *words, f"A value of {_prose(_type(symbols[0]))}"])
    if role is Role.SECTION and (section := snapshot.theory.sections.get(str(word))):
        return _code([format_statement(section)])
    if role is Role.WEIGHT or (role is Role.NOTE and word in Factors._fields):
        return _about_weight(mention, snapshot.theory.calculus)
    return ""


def _about_name(name: str, snapshot: Snapshot) -> Iterator[str]:
    for symbol in snapshot.vocabulary.called(name):
        is_goal = symbol.goal or name in snapshot.theory.goals
        role = "Goal" if is_goal else "Input" if symbol.is_input else "Intermediate"
        yield f"{_code([f'{format_name(name)}: {_type(symbol)}'])}\n{role}"
        texts = [
            symbol.labels.get(None),
            symbol.description,
            *((symbol.ask.question, symbol.ask.help) if symbol.ask else ()),
        ]
        yield from (_prose(text) for text in texts if text)
        if symbol.ask and symbol.ask.when:
            yield f"Asked only where {_prose(format_condition(symbol.ask.when))}"
    for verb, index in (("Concluded", snapshot.concluding), ("Used", snapshot.reading)):
        if statements := index.get(name):
            yield f"**{verb} by {counted(len(statements), 'statement')}**"
            yield _code(
                [*map(_cited, statements[:MOST_STATEMENTS]), *["…"] * (len(statements) > MOST_STATEMENTS)]
            )


def _type(symbol: Symbol) -> str:
    kind = (symbol.subtype or symbol.kind).value
    if symbol.domain and symbol.domain.bounds:
        return f"{kind} in {'..'.join(map(format_value, symbol.domain.bounds))}"
    has_values = symbol.kind in (Kind.ONE_OF, Kind.ANY_OF) and not symbol.subtype
    return f"{kind} {listing(map(format_value, symbol.values[:200]))}" if has_values else kind


def _cited(statement: Statement) -> str:
    text, place = format_statement(statement, None), statement.locate()
    text = text if len(text) <= 200 else f"{text[:199]}…"
    if place is None:
        return text
    return f"{text}  # {PurePath(place.file).name}{f', {place.cell}' if place.cell else f':{place.line}'}"


def _about_weight(mention: Mention, calculus: str) -> str:
    rule, words = mention.piece.reading.statement, mention.piece.reading.occurrences
    number = sum(
        each.role is Role.NAME and each.use is Use.CONCLUDED and each.start < mention.occurrence.start
        for each in words
    )
    conclusions = rule.conclusions if isinstance(rule, Rule) else ()
    if not (
        isinstance(rule, Rule)
        and 0 < number <= len(conclusions)
        and isinstance(chosen := conclusions[number - 1], Conclusion)
    ):
        return ""
    target, (holds, fails) = _prose(format_condition(chosen.target)), chosen.factors
    lines = [
        f"{'In every case' if rule.premise == TRUE else 'Where the premise holds'}, {_effect(holds, target)}"
    ]
    lines += [f"Where it fails, {_effect(fails, target)}"] * (fails != 1)
    if calculus != "prospector":
        lines.append(
            f"That is by odds. The {calculus} calculus combines several such weights in its own way."
        )
    return "\n\n".join(lines)


def _effect(factor: float, target: str) -> str:
    if factor in (0, math.inf):
        return f"**{target}** is {'certain' if factor else 'ruled out'}."
    if factor == 1:
        return f"the odds of **{target}** stay as they are."
    change = f"multiplied by {factor:.3g}" if factor > 1 else f"divided by {1 / factor:.3g}"
    moved = [
        f"{belief:.0%} becomes {(odds := factor * belief / (1 - belief)) / (1 + odds):.1%}"
        for belief in (0.1, 0.5)
    ]
    return f"the odds of **{target}** are {change}: a belief of {' and '.join(moved)}."


def _prose(text: str) -> str:
    """Users' text stays text: it never becomes a link, an image or HTML."""
    return _MARKUP.sub(r"\\\g<0>", " ".join(text.split()))


def _code(lines: list[str]) -> str:
    text = "\n".join(lines)
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return f"{fence}kb\n{text}\n{fence}"
