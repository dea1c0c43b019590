"""How much each row counts in a revision: as the user says, or else as when the base was learned."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import Any, NamedTuple, Self, TypeVar

import numpy as np

from kbshell.data.sheet import Sheet, find_header
from kbshell.errors import KbshellError, option
from kbshell.learning.core.rows import counted_out, weighted_draw
from kbshell.learning.learner import AnyExamples, Labelled
from kbshell.learning.preparing import ClassWeights, with_classes_weighted
from kbshell.model import Theory
from kbshell.progress import Monitor
from kbshell.scoring.weighting import (
    NONE,
    class_weights_in,
    class_weights_text,
    note_absent,
    note_weighted,
    recorded_option,
)

Some = TypeVar("Some", bound=Labelled[Any])


class RowWeighting(NamedTuple):
    """The fields are named as the options that a `learned` statement records."""

    weights: str | None = None
    class_weights: ClassWeights = None
    carried: tuple[str, ...] = ()  # the fields that come from that record
    optional: bool = False  # whether a table may lack the column, and each of its rows then counts once

    def following(self, theories: Sequence[Theory]) -> Self:
        """With what the bases record in the place of what is not given."""
        found = {
            key: text for key, given in self.options.items() if not given and (text := _agreed(theories, key))
        }
        classes = class_weights_in(found["class_weights"]) if "class_weights" in found else self.class_weights
        return self._replace(
            weights=found.get("weights", self.weights), class_weights=classes, carried=(*found,)
        )

    @property
    def options(self) -> dict[str, object]:
        return {"weights": self.weights, "class_weights": self.class_weights}

    @property
    def for_validation(self) -> Self:
        """A table that only judges the result may be a plain sample."""
        return self._replace(carried=(), optional=True)

    def header_in(self, sheet: Sheet, monitor: Monitor) -> str | None:
        """That of the row weights, if there are any."""
        if self.weights is None:
            return None
        if (header := find_header(self.weights, sheet.cells.columns)) or self.weights == NONE:
            return header
        if self.optional:
            note_absent(self.weights, sheet, monitor)
            return None
        if "weights" in self.carried:
            raise KbshellError(
                f"The base was learned with the weights in `{self.weights}`, but {sheet.name} has no such "
                f"column. Name another with {option('weights', 'COLUMN')} or, if every row should count "
                f"alike, give {option('weights', NONE)}."
            )
        return sheet.header(self.weights)

    def applied(self, examples: AnyExamples) -> AnyExamples:
        """To examples that have their row weights, as `learn` does it."""
        if examples.weights is not None:
            if not len(examples := examples.take(examples.weights > 0)):
                raise KbshellError(f"No row has both a `{examples.target.name}` and a weight above 0.")
            examples = counted_out(examples)
        if self.class_weights == NONE:
            return examples
        with np.errstate(divide="ignore"):  # new rows may lack a class
            return with_classes_weighted(examples, self.class_weights)

    def announce(self, has_column: bool, monitor: Monitor) -> None:
        """Say what is taken over from the base."""
        if "weights" in self.carried and self.weights and has_column:
            note_weighted(self.weights, monitor)
        if "class_weights" in self.carried and (given := self.class_weights) and given != NONE:
            monitor.note(
                f"Classes are weighted ({class_weights_text(given)}), as the base records. "
                f"Give {option('class_weights', NONE)} to count them as they occur."
            )

    def columns_among(self, headers: Collection[str], theory: Theory, monitor: Monitor) -> set[str]:
        """Those that hold the weights, or once did. They say how rows were sampled, and are no input."""
        names = (*recorded_option(theory, "weights"), self.weights or NONE)
        found = {header for name in names if (header := find_header(name, headers))}
        for header in sorted(found) if self.weights is None else ():
            monitor.note(
                f"The base was last revised without the weights in `{header}`, so rows count alike. "
                f"Give {option('weights', header)} to use them."
            )
        return found


def drawn_by_weight(examples: Some) -> Some:
    """As many rows, each as often as its weight says, for a step that only counts rows."""
    if examples.weights is None:
        return examples
    return replace(examples, weights=None).take(weighted_draw(examples.weights))


def _agreed(theories: Sequence[Theory], key: str) -> str | None:
    latest = {text for theory in theories for text in recorded_option(theory, key)[-1:]} - {NONE}
    if len(latest) > 1:
        one, other, *_ = sorted(latest)
        raise KbshellError(
            f"The bases were learned with different weights, `{one}` and `{other}`. "
            f"Say with {option(key)} which hold for these data, or that there are `{NONE}`."
        )
    return next(iter(latest), None)
