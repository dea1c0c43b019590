"""The members of an ensemble: how they are named, trained, asked and saved."""

import shlex
from dataclasses import dataclass
from typing import Any, Self

from kbshell.data.table import Floats, Table
from kbshell.errors import KbshellError
from kbshell.learning.learner import Learner, Model
from kbshell.learning.parts.encoding import SchemaPredictor
from kbshell.learning.parts.plain import Plain
from kbshell.learning.saving import model_from_data, model_to_data
from kbshell.learning.settings import configured, pairs
from kbshell.learning.validation import beliefs_of


def described(description: str, seed: int = 0) -> Learner:
    """The learner for a method's name and any settings after it, as in `id3 max_depth=1`."""
    try:
        method, *settings = shlex.split(description)
    except ValueError:
        raise KbshellError(
            f"`{description}` is not a method with settings, like `id3 max_depth=1`."
        ) from None
    return configured(method, pairs(settings), seed)


@dataclass(frozen=True)
class Member(Plain):
    """A model of any kind, inside another."""

    model: Model

    def to_data(self) -> dict[str, Any]:
        return model_to_data(self.model)

    @classmethod
    def from_data(cls, data: dict[str, Any]) -> Self:
        return cls(model_from_data(data))


@dataclass(eq=False)
class Ensemble(SchemaPredictor):
    members: list[Member]

    def opinions(self, inputs: Table) -> list[Floats]:
        """Each member's beliefs."""
        return [beliefs_of(member.model, inputs, self.classes) for member in self.members]
