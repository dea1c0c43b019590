"""Compares texts by their words, weighed by how rare they are and how much they tell of the solution.

A text is a vector of pieces: its words, its pairs of neighbouring words, and each word's runs of three
letters, which survive typos and endings and need no spaces between words. Similarity is the cosine.
"""

import re
import unicodedata
from array import array
from collections import defaultdict
from collections.abc import Iterable
from functools import cache
from importlib import resources
from itertools import pairwise
from typing import Any

import numpy as np
from scipy import sparse

from kbshell.data.growing import GrowingColumn
from kbshell.data.table import Floats, Ints, Rows
from kbshell.model import Value

# A few cases cannot show that a word such as "please" is common. Listed words start with this weight,
# and are half way to the full one at so many texts.
COMMON_WEIGHT, TEXTS_TO_JUDGE = 0.2, 3000
PRIOR_PAIRS = 20  # pairs of cases that it takes for what a piece tells to count as much as its rarity
LEAST_TELLING = 0.02
STEM = 5  # letters of each word in a pair

_WORD = re.compile(r"[^\s!-/:-@\[-`{-~¡¿«»\u2000-\u206f\u3000-\u303f]+")
_ACCENTS = dict.fromkeys(range(0x300, 0x370)) | {ord("ł"): "l", ord("ø"): "o", ord("đ"): "d"}


def _weight(rarity: Any, telling: Any) -> Any:
    return rarity**0.25 * (telling + LEAST_TELLING) ** 0.5


_UNSEEN = _weight(1, 0.5)  # of a piece that no case holds: as rare as can be, and half telling


def words_of(text: Value) -> list[str]:
    """Without capitals, accents or punctuation."""
    plain = str(text).casefold()
    return _WORD.findall(
        plain if plain.isascii() else unicodedata.normalize("NFKD", plain).translate(_ACCENTS)
    )


def _terms(text: Value) -> list[str]:
    words = words_of(text)
    return words + [f"{one[:STEM]} {other[:STEM]}" for one, other in pairwise(words)]


def _trigrams(word: str) -> list[str]:
    padded = f"<{word}>"
    return [padded[at : at + 3] for at in range(len(word))]


def _pieces(term: str) -> list[str]:
    """A whole word is marked, to tell it from a run of the same three letters."""
    return [term] if " " in term else [f"={term}", *_trigrams(term)]


def _is_common(term: str) -> bool:
    return _common_words().issuperset(term.split())


@cache
def _common_words() -> frozenset[str]:
    words = words_of(resources.files(__package__).joinpath("common_words.txt").read_text("utf-8"))
    return frozenset([*words, *(word[:STEM] for word in words if len(word) > STEM)])


def _counts(rows: Iterable[list[str]], places: dict[str, int]) -> Any:
    """A sparse matrix of how often each row holds each name. New names are added to `places`."""
    starts, cells = array("i", [0]), array("i")
    for row in rows:
        cells.extend([places.setdefault(name, len(places)) for name in row])
        starts.append(len(cells))
    return sparse.csr_array((np.ones(len(cells), np.float32), cells, starts), (len(starts) - 1, len(places)))


def _unit_rows(counts: Any, weights: Floats) -> Any:
    counts.data *= weights[counts.indices]
    squares = sparse.csr_array((counts.data**2, counts.indices, counts.indptr), counts.shape)
    counts.data /= np.repeat(np.sqrt(squares.sum(axis=1)), np.diff(counts.indptr))
    return counts


class Words:
    """The distinct texts of a column. What a piece tells is learned once, from the rows `taught`."""

    def __init__(self, column: GrowingColumn, target: GrowingColumn | None, taught: Rows) -> None:
        self.column, self.taught = column, taught
        self.target = None if target is None or target.numeric else target
        texts = len(np.unique(column.cells[taught]))
        self._common_weight = COMMON_WEIGHT + (1 - COMMON_WEIGHT) * texts / (texts + TEXTS_TO_JUDGE)
        self._places: dict[str, int] = {}  # of the pieces
        self._weights: Floats = np.zeros(0)
        self._vectors: Any = None
        self._inverted: Any = None  # the vectors by columns, of the texts that there were at first

    @property
    def vectors(self) -> Any:
        """A sparse unit vector for each value of the column."""
        if self._vectors is None:
            counts = self._counted(self.column.values)
            self._weights = self._learned_weights(counts)
            self._vectors = _unit_rows(counts, self._weights)
        elif new := self.column.values[self._vectors.shape[0] :]:
            counts = self._counted(new)
            unseen = 0, len(self._places) - len(self._weights)
            self._weights = np.pad(self._weights, unseen, constant_values=_UNSEEN)
            self._vectors.resize(self._vectors.shape[0], len(self._places))
            self._vectors = sparse.vstack([self._vectors, _unit_rows(counts, self._weights)], "csr")
        return self._vectors

    def _counted(self, texts: list[Value]) -> Any:
        """How often each text holds each piece. Each distinct term is cut into pieces only once."""
        terms: dict[str, int] = {}
        by_term = _counts(map(_terms, texts), terms)
        emphases = sparse.diags_array(np.array([*map(self._emphasis, terms)], np.float32))
        return by_term @ (emphases @ _counts(map(_pieces, terms), self._places)).tocsr()

    def _emphasis(self, term: str) -> float:
        return self._common_weight if _is_common(term) else 1

    def _learned_weights(self, counts: Any) -> Floats:
        """A piece tells much if two cases that hold it are likelier than others to share their solution."""
        rows = self.taught
        texts = self.column.cells[rows]
        solutions = self.target.cells[rows] if self.target else np.zeros(len(texts), int)
        known = texts >= 0
        shape = solutions.max(initial=0) + 1, counts.shape[0]
        # A text that is repeated with one solution counts once.
        cases = sparse.csr_array(
            (np.ones(known.sum(), np.float32), (solutions[known], texts[known])), shape
        ).sign()
        holders = cases @ counts.sign()
        size, frequency = cases.sum(), holders.sum(axis=0, dtype=float)
        rarity = np.log((size + 2) / np.maximum(frequency, 1)) / np.log(size + 2)
        chance = ((cases.sum(axis=1) / max(size, 1)) ** 2).sum()
        if not 0 < chance < 0.999:  # the solutions are numbers, or all the same
            return (rarity * _UNSEEN).astype(np.float32)  # type: ignore[no-any-return]
        pairs = frequency * (frequency - 1)
        agreeing = (holders.power(2).sum(axis=0, dtype=float) - frequency) / np.maximum(pairs, 1)
        telling = np.log(np.maximum(agreeing / chance, 1)) / -np.log(chance)
        trust = pairs / (pairs + PRIOR_PAIRS)
        return _weight(rarity, trust * telling + (1 - trust) * rarity / 2).astype(np.float32)  # type: ignore[no-any-return]

    def _vector(self, terms: list[str]) -> dict[str, float]:
        """The weight of each piece."""
        vector: defaultdict[str, float] = defaultdict(float)
        weights, places = self._weights, self._places
        for term in terms:
            emphasis = self._emphasis(term)
            for piece in _pieces(term):
                vector[piece] += emphasis * (weights.item(places[piece]) if piece in places else _UNSEEN)
        return dict(vector)

    def similarities(self, text: Value) -> Floats:
        """To each value of the column."""
        vectors, terms = self.vectors, _terms(text)
        asked = self._vector(terms)
        held = [piece for piece in asked if piece in self._places]
        # A text of common words alone says little, however well they match.
        emphasis = max(map(self._emphasis, terms), default=1)
        length = sum(weight**2 for weight in asked.values()) ** 0.5 / emphasis
        weights = np.array([asked[piece] / length for piece in held], np.float32)
        places = [self._places[piece] for piece in held]
        if self._inverted is None:
            self._inverted = vectors.tocsc()
        indexed = self._inverted.shape[0]
        if indexed == vectors.shape[0]:
            return self._inverted[:, places] @ weights  # type: ignore[no-any-return]
        self._inverted.resize(indexed, len(self._places))
        return np.concatenate([part[:, places] @ weights for part in (self._inverted, vectors[indexed:])])

    def between(self, some: Ints, others: Ints) -> Floats:
        """The similarity of each of some values to each of some others, by their codes."""
        return (self.vectors[others] @ self.vectors[some].T).toarray().T  # type: ignore[no-any-return]

    def matching(self, text: Value, other: Value, most: int = 6) -> list[str]:
        """The words of `other` that `text` has too, give or take a typo or an ending, weightiest first."""
        asked = [set(_trigrams(word)) for word in words_of(text)]
        spelt = {" ".join(words_of(word)): word for word in _WORD.findall(str(other))}
        found = {}
        for word in spelt.keys() - _common_words():
            own = set(_trigrams(word))
            if any(
                len(own & each) >= max(min(len(own), len(each), 2), 0.25 * len(own | each)) for each in asked
            ):
                found[spelt[word]] = sum(weight**2 for weight in self._vector([word]).values())
        return sorted(found, key=lambda word: (-found[word], word))[:most]
