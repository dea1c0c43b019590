"""What a page says of a base by itself, with no data: in a report, and in a notebook."""

import re
from functools import partial
from itertools import islice, takewhile
from pathlib import Path
from typing import Any

from markupsafe import Markup

from kbshell.engine import identity
from kbshell.language.checksum import without_stale_score
from kbshell.model import Comment, Constraint, Exclude, Fact, Kind, Let, Monotone, Rule, Theory
from kbshell.pages.network import InferenceNetwork
from kbshell.pages.rendering import render
from kbshell.pages.rulebook import entries
from kbshell.pages.sentences import clause, sentence, type_text
from kbshell.pages.wording import belief_text, place_text

MOST_BOXES, MOST_LEVELS = 120, 8  # of a larger network, a page shows the names nearest to the goals


def summary(theory: Theory, path: Path | None) -> str:
    """The network and the first rules as a fragment of HTML, for a notebook."""
    return render("base.html", title=title_of(theory, path), now=None, **overview(theory, None))


def title_of(theory: Theory, path: Path | None) -> str:
    place = next(filter(None, map(place_text, theory.statements[:1])), "")
    return theory.title or (path.name if path else place.rpartition(":")[0]) or "Knowledge base"


def overview(theory: Theory, goal: str | None) -> dict[str, Any]:
    network = InferenceNetwork(theory)
    whole = names = network.around(goal, None)
    if len(whole) > MOST_BOXES:
        names = dict(islice(network.around(goal, MOST_LEVELS).items(), MOST_BOXES))
    picture = network.graph(names, rules=None if names is whole else False)
    svg = picture.to_svg() if names else ""
    rules = entries(theory)
    numbers = {(identity(entry.rule), entry.conclusion): entry.number for entry in rules}
    sets = {
        name for name, symbol in theory.vocabulary.items() if symbol.domain and symbol.kind is Kind.ANY_OF
    }
    opening = takewhile(lambda each: isinstance(each, Comment), without_stale_score(theory).statements)
    preface = "\n".join(each.text.lstrip("#% ") for each in opening if isinstance(each, Comment))
    return {
        "theory": theory,
        "preface": preface,
        "preface_has_scores": bool(re.search(r"\d%|log loss|error \d", preface)),
        "entries": rules,
        "number": lambda rule: numbers.get((identity(rule), rule.conclusions[0])),
        "symbols": [
            (network.spelling(name), name in network.goals, symbol, not (symbol.let or name in network.rules))
            for name, symbol in network.symbols.items()
        ],
        "type_text": type_text,
        "clause": partial(clause, sets=sets),
        "relations": network.relations(),
        "formulas": [*theory.all(Let), *theory.all(Constraint), *theory.all(Exclude), *theory.all(Monotone)],
        "disabled": [rule for rule in theory.all(Rule) if rule.notes.disabled],
        "facts": len(theory.all(Fact)),
        "network": Markup(svg),
        "network_width": svg and re.findall(r'width="(\d+)"', svg)[0],
        "senses": {edge.sense for edge in picture.edges},
        "undrawn": len(whole) - len(names),
        "sentence": partial(sentence, sets=sets),
        "place": place_text,
        "belief": belief_text,
    }
