"""Compares texts by their words, weighed by how rare they are and how much they tell of the solution.

A text is a vector of pieces: its words, its pairs of neighbouring words, and each word's runs of three
letters, which survive typos and endings and need no spaces between words. Similarity is the cosine.
"""

import re
import unicodedata
from collections import defaultdict
from functools import cache
from importlib import resources
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from kbshell.data.growing import GrowingColumn
from kbshell.data.table import Floats, Ints
from kbshell.model import Value

# A few cases cannot show that a word such as "please" is common. Listed words start with this weight,
# and are half way to the full one at so many texts.
COMMON_WEIGHT, TEXTS_TO_JUDGE = 0.2, 3000
PRIOR_PAIRS = 20  # pairs of cases that it takes for what a piece tells to count as much as its rarity
LEAST_TELLING = 0.02
STEM = 5  # letters of each word in a pair

_WORD = re.compile(r"[^\s!-/:-@\[-`{-~¡¿«»\u2000-\u206f\u3000-\u303f]+")
_ACCENTS = dict.fromkeys(range(0x300, 0x370)) | {ord("ł"): "l", ord("ø"): "o", ord("đ"): "d"}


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
    words = resources.files(__package__).joinpath("common_words.txt").read_text("utf-8").split()
    return frozenset([*words, *(word[:STEM] for word in words if len(word) > STEM)])


class _Counts:
    """A sparse matrix that grows by rows, and numbers its columns' names as they turn up."""

    def __init__(self) -> None:
        self.columns: dict[str, int] = {}
        self.matrix = sparse.csr_array((0, 0), dtype=np.float32)

    def extend(self, rows: list[list[str]]) -> None:
        known, lengths = self.columns, np.array([*map(len, rows)], np.int32)
        places = np.array([known.setdefault(name, len(known)) for row in rows for name in row], np.int32)
        cells = np.ones(len(places), np.float32)
        starts = np.append(0, lengths.cumsum()).astype(np.int32)
        self.matrix.resize(self.matrix.shape[0], len(known))
        added = sparse.csr_array((cells, places, starts), (len(rows), len(known)))
        self.matrix = sparse.vstack([self.matrix, added], "csr")


class _Index(NamedTuple):
    cases: int  # how many there were when it was made
    weights: Floats  # of the pieces
    by_text: Any  # unit vectors, a row for each value of the column
    by_piece: Any  # the same by columns: an inverted index


class Words:
    """The distinct texts of a column. What a piece tells is learned from the rows `taught`, or from all."""

    def __init__(
        self, column: GrowingColumn, target: GrowingColumn | None, taught: Ints | None = None
    ) -> None:
        self.column, self.taught = column, taught
        self.target = None if target is None or target.numeric else target
        self._terms, self._pieces = _Counts(), _Counts()
        self._common: list[bool] = []  # for each term
        self._index: _Index | None = None

    @property
    def _common_weight(self) -> float:
        texts = len(self.column.values)
        return COMMON_WEIGHT + (1 - COMMON_WEIGHT) * texts / (texts + TEXTS_TO_JUDGE)

    @property
    def index(self) -> _Index:
        if self._index is None or self._index.cases != len(self.column.cells):
            self._terms.extend([*map(_terms, self.column.values[self._terms.matrix.shape[0] :])])
            terms = [*self._terms.columns][self._pieces.matrix.shape[0] :]
            self._pieces.extend([*map(_pieces, terms)])
            self._common += map(_is_common, terms)
            emphases = np.where(self._common, self._common_weight, 1).astype(np.float32)
            vectors = self._terms.matrix @ (sparse.diags_array(emphases) @ self._pieces.matrix).tocsr()
            weights = self._weights(vectors)
            vectors.data *= weights[vectors.indices]
            squares = sparse.csr_array((vectors.data**2, vectors.indices, vectors.indptr), vectors.shape)
            vectors.data /= np.repeat(np.sqrt(squares.sum(axis=1)), np.diff(vectors.indptr))
            self._index = _Index(len(self.column.cells), weights, vectors, vectors.tocsc())
        return self._index

    def _weights(self, counts: Any) -> Floats:
        """A piece tells much if two cases that hold it are likelier than others to share their solution."""
        rows = slice(None) if self.taught is None else self.taught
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
            return (rarity * _weight(1, 0.5)).astype(np.float32)  # type: ignore[no-any-return]
        pairs = frequency * (frequency - 1)
        agreeing = (holders.power(2).sum(axis=0, dtype=float) - frequency) / np.maximum(pairs, 1)
        telling = np.log(np.maximum(agreeing / chance, 1)) / -np.log(chance)
        trust = pairs / (pairs + PRIOR_PAIRS)
        return _weight(rarity, trust * telling + (1 - trust) * rarity / 2).astype(np.float32)  # type: ignore[no-any-return]

    def _vector(self, terms: list[str]) -> dict[str, float]:
        """The weight of each piece. One that no case holds is as rare as can be."""
        vector: defaultdict[str, float] = defaultdict(float)
        weights, places, unseen = self.index.weights, self._pieces.columns, _weight(1, 0.5)
        for term in terms:
            emphasis = self._common_weight if _is_common(term) else 1
            for piece in _pieces(term):
                vector[piece] += emphasis * (weights.item(places[piece]) if piece in places else unseen)
        return dict(vector)

    def similarities(self, text: Value) -> Floats:
        """To each value of the column."""
        vector, places = self._vector(_terms(text)), self._pieces.columns
        held = [piece for piece in vector if piece in places]
        length = sum(weight**2 for weight in vector.values()) ** 0.5
        weights = np.array([vector[piece] / length for piece in held], np.float32)
        return self.index.by_piece[:, [places[piece] for piece in held]] @ weights  # type: ignore[no-any-return]

    def between(self, some: Ints, others: Ints) -> Floats:
        """The similarity of each of some values to each of some others, by their codes."""
        vectors = self.index.by_text
        return (vectors[others] @ vectors[some].T).toarray().T  # type: ignore[no-any-return]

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


def _weight(rarity: Any, telling: Any) -> Any:
    return rarity**0.25 * (telling + LEAST_TELLING) ** 0.5
