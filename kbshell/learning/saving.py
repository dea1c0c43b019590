"""Models as text: rules as a knowledge base, and the rest as versioned JSON, never a pickle.

A family lists the predictors that it makes in MODELS, as {kind: "package.module:Class"}.
"""

import pkgutil
from typing import Any

from kbshell.data.envelope import Envelope
from kbshell.data.table import Table
from kbshell.errors import KbshellError
from kbshell.files import PathLike, read_text
from kbshell.language import format_theory, parse_theory
from kbshell.learning.learner import Model, Predictor
from kbshell.learning.registry import families
from kbshell.model import Theory

ENVELOPE = Envelope("model", 1)


def model_text(model: Model) -> str:
    """What the file of a model holds."""
    return format_theory(model) if isinstance(model, Theory) else ENVELOPE.text(model_to_data(model))


def is_saved_predictor(path: PathLike) -> bool:
    """Whether a file holds JSON, whatever its name. No knowledge base starts with a brace."""
    try:
        with open(path, "rb") as file:
            return file.read(64).lstrip(b"\xef\xbb\xbf \t\r\n").startswith(b"{")
    except OSError:
        return False


def load_predictor(path: PathLike) -> Predictor:
    """The model in a file for which `is_saved_predictor` holds."""
    data = ENVELOPE.parse(read_text(path), path)
    try:
        if data["kind"] not in _kinds():
            raise KbshellError(f"{path} was saved by a later kbshell. Upgrade to open it.")
        predictor = _predictor(data)
        predictor.beliefs(Table([], rows=1))  # parts that do not fit together show up now, not in use
    except (ValueError, TypeError, LookupError, AttributeError, RecursionError) as error:
        raise KbshellError(f"{path} is a damaged model ({type(error).__name__}: {error}).") from None
    return predictor


def model_to_data(model: Model) -> dict[str, Any]:
    """Any model as plain data, to be saved by itself or inside another."""
    if isinstance(model, Theory):
        return {"kind": "rules", "model": format_theory(model)}
    kinds = {place: kind for kind, place in _kinds().items()}
    return {"kind": kinds[f"{type(model).__module__}:{type(model).__name__}"], "model": model.to_data()}


def model_from_data(data: dict[str, Any]) -> Model:
    return parse_theory(data["model"]) if data["kind"] == "rules" else _predictor(data)


def _predictor(data: dict[str, Any]) -> Predictor:
    predictor: Predictor = pkgutil.resolve_name(_kinds()[data["kind"]]).from_data(data["model"])
    return predictor


def _kinds() -> dict[str, str]:
    listed = {kind: place for family in families() for kind, place in getattr(family, "MODELS", {}).items()}
    return listed | {"dated": "kbshell.learning.dates:DatedPredictor"}
