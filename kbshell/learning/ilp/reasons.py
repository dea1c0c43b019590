"""Says why positives were left uncovered, and which limit ended the search."""

import math
from collections import defaultdict
from collections.abc import Iterator

import numpy as np

from kbshell.errors import counted, listing, option
from kbshell.language import format_term
from kbshell.learning.ilp.modes import Language
from kbshell.learning.ilp.search import Search
from kbshell.learning.ilp.selection import union
from kbshell.model import Compound

_MOST_EXAMINED = 100
_WIDEST = 70  # of an example; a list may fill a screen
_ENDINGS = {
    "time": "The time limit ended the search. Raise it with {time_limit}.",
    "interrupted": "The search was interrupted.",
    "effort": "The search ended when more work had stopped paying. Make it go on with {effort}.",
    "exhausted": "The search ran out of clauses to try.",
}


def reasons(search: Search) -> list[str]:
    """Nothing, if the theory has no errors."""
    language = search.language
    if not search.best.errors:
        return []
    ending = _ENDINGS[search.ended].format(time_limit=option("time_limit"), effort=option("effort", 10))
    lines = [*_uncovered(search), f"{ending} {_limits(language)}"]
    if runaways := sorted(language.prover.runaways):
        lines.append(f"Calls of {listing(f'`{each}`' for each in runaways)} did not end, and were given up.")
    return lines


def _uncovered(search: Search) -> Iterator[str]:
    sample, language = search.sample, search.language

    def spelt(row: int) -> str:
        arguments = (language.prover.terms.decode(ids[row]) for ids in sample.table.columns.values())
        text = format_term(Compound(language.target.name, tuple(arguments)))
        return text if len(text) < _WIDEST else f"{text[: _WIDEST - 20]}…{text[-19:]}"

    (missed,) = sample.members(sample.positive & ~union(search.best.covers, sample)).nonzero()
    covers, rows = search.pool.parts().covers, np.array(list(sample.table.columns.values())).T
    causes: dict[str, list[str]] = defaultdict(list)
    for row in missed[:_MOST_EXAMINED].tolist():
        word, bit = divmod(int(sample.places[row]), 64)
        holding = covers[:, covers[word] >> np.uint64(bit) & np.uint64(1) != 0]
        (alike,) = sample.members(np.bitwise_and.reduce(holding, axis=1) & sample.negative).nonzero()
        if (rows[alike] == rows[row]).all(axis=1).any():
            causes["given as negative too"].append(spelt(row))
        elif _is_unknown(rows[row], language):
            causes["out of reach, since the background says nothing of their arguments"].append(spelt(row))
        elif len(alike):
            cause = "out of reach, since every clause tried that covers one covers a negative too"
            causes[cause].append(f"{spelt(row)} like {spelt(alike[0])}")
        else:
            causes["taken for noise, since no clause found for them is worth its length"].append(spelt(row))
    if len(missed) > _MOST_EXAMINED:
        yield f"Of the first {_MOST_EXAMINED} positives that are not covered:"
    for cause, examples in causes.items():
        some = listing(dict.fromkeys(examples), 3)
        yield f"{counted(len(examples), 'positive')} not covered, {cause}: {some}."


def _is_unknown(arguments: np.ndarray, language: Language) -> bool:
    inferred = language.inferred
    listed = all(each in inferred.listings for each in language.predicates)
    return listed and not any(inferred.akin(np.array([each])) for each in arguments)


def _limits(language: Language) -> str:
    bias = language.bias
    limits = [f"{counted(bias.max_body, 'literal')} in a body"]
    counts = {"variable": bias.max_variables, "clause": bias.max_clauses}
    limits += [counted(int(most), noun) for noun, most in counts.items() if math.isfinite(most)]
    features = {"recursion": bias.recursion, "negation": any(1 in each.negations for each in language.modes)}
    limits += [f"no {name}" for name, allowed in features.items() if not allowed]
    return f"Its limits: {listing(limits)}."
