"""Examples as vectors, for the methods that need them: standardised numbers, and 0 or 1 for each value."""

from dataclasses import dataclass, field
from typing import Self

import numpy as np

from kbshell.data.table import Floats, Ints
from kbshell.errors import KbshellError
from kbshell.learning.parts.encoding import Schema, padded

MAX_FEATURES = 5000
MAX_CELLS = 50_000_000


@dataclass(eq=False)
class Features:
    """New features go at the end. A missing cell, like an unseen value, is 0 in all of its features."""

    attributes: Ints = field(default_factory=lambda: np.zeros(0, int))  # that each feature reads
    codes: Floats = field(default_factory=lambda: np.zeros(0))  # that each looks for; NaN for a number
    moments: Floats = field(default_factory=lambda: np.zeros((3, 0)))  # by attribute: count, mean, variance

    @classmethod
    def of(cls, cells: Floats, schema: Schema) -> Self:
        features = cls()
        features.observe(cells, schema)
        return features

    def __len__(self) -> int:
        return len(self.codes)

    def observe(self, cells: Floats, schema: Schema) -> None:
        """Add the features that the schema has gained, and take more rows into the means and variances."""
        widths = [1 if each.codes is None else len(each.codes) for each in schema.attributes]
        if sum(widths) > min(MAX_FEATURES, MAX_CELLS // max(len(cells), 1)):
            raise KbshellError(
                f"The columns make {sum(widths):,} inputs, {max(widths):,} of them from "
                f"`{schema.attributes[np.argmax(widths)].name}`. This method takes at most {MAX_FEATURES:,} "
                f"inputs and {MAX_CELLS:,} cells."
            )
        if sum(widths) > len(self):
            for place, had in enumerate(np.bincount(self.attributes, minlength=len(widths))):
                new = np.arange(had, widths[place], dtype=float)
                self.attributes = np.append(self.attributes, np.full(len(new), place))
                self.codes = np.append(
                    self.codes, new * np.nan if schema.attributes[place].codes is None else new
                )
        before, mean, variance = padded(self.moments, (3, len(widths)))
        missing = np.isnan(cells)
        count = before + len(cells) - missing.sum(axis=0)
        offsets = np.where(missing, 0, cells - mean)
        shift = offsets.sum(axis=0) / np.maximum(count, 1)
        squares = before * (variance + shift**2) + np.where(missing, 0, (offsets - shift) ** 2).sum(axis=0)
        self.moments = np.array([count, mean + shift, squares / np.maximum(count, 1)])

    def vectors(self, cells: Floats) -> Floats:
        _, mean, variance = self.moments
        numbers = (cells[:, : len(mean)] - mean) / np.where(
            variance > 1e-24 * mean**2, np.sqrt(variance), np.inf
        )
        numbers[np.isnan(numbers)] = 0
        vectors: Floats = np.where(
            np.isnan(self.codes), numbers[:, self.attributes], cells[:, self.attributes] == self.codes
        )
        return vectors
