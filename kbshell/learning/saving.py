"""Models as text: rules as a knowledge base, and the rest as versioned JSON, never a pickle.

A family lists the predictors that it makes in MODELS, as {kind: "package.module:Class"}.
"""

import json
import pkgutil
from collections.abc import Callable
from typing import Any

from kbshell.data.table import Table
from kbshell.errors import KbshellError
from kbshell.files import PathLike, read_text
from kbshell.language import format_theory, parse_theory
from kbshell.learning.learner import Model, Predictor
from kbshell.learning.registry import families
from kbshell.model import Theory

FORMAT = "kbshell model"
VERSION = 1


def model_text(model: Model) -> str:
    """What the file of a model holds."""
    if isinstance(model, Theory):
        return format_theory(model)
    data = {"format": FORMAT, "version": VERSION, **model_to_data(model)}
    return json.dumps(data, ensure_ascii=False, allow_nan=False, separators=(",", ":")) + "\n"


def unsealed(
    text: str, path: PathLike, kind: str, version: int, checksum: Callable[[dict[str, Any]], object]
) -> dict[str, Any]:
    """The content of a saved `run` or `stream`, once its format, version and checksum are found right."""
    try:
        data = json.loads(text.removeprefix("\ufeff"))
    except (ValueError, RecursionError):
        data = None
    if not isinstance(data, dict) or data.pop("format", None) != f"kbshell {kind}":
        raise KbshellError(f"{path} is not a whole {kind} as kbshell saves it.")
    if data.pop("version", None) != version:
        raise KbshellError(f"{path} was saved by a later kbshell. Upgrade to open it.")
    if data.pop("checksum", None) != checksum(data):
        raise KbshellError(f"{path} has been damaged or edited since it was saved.")
    return data


def is_saved_predictor(path: PathLike) -> bool:
    """Whether a file holds JSON, whatever its name. No knowledge base starts with a brace."""
    try:
        with open(path, "rb") as file:
            return file.read(64).lstrip(b"\xef\xbb\xbf \t\r\n").startswith(b"{")
    except OSError:
        return False


def load_predictor(path: PathLike) -> Predictor:
    """The model in a file for which `is_saved_predictor` holds."""
    try:
        data = json.loads(read_text(path).removeprefix("\ufeff"))
        if data.get("format") != FORMAT:
            raise KbshellError(f"{path} is JSON, but not a model that `kbshell learn` saved.")
        if data["version"] > VERSION or data["kind"] not in _kinds():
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
    return {kind: place for family in families() for kind, place in getattr(family, "MODELS", {}).items()}
