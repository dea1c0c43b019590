"""Turns texts into vectors of their meaning, with a sentence model in the ONNX format."""

import hashlib
import json
import os
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import numpy as np

from kbshell.data.table import Floats
from kbshell.errors import KbshellError, option
from kbshell.files import read_text
from kbshell.progress import Monitor

WEIGHTS = ("onnx/model.onnx", "model.onnx")
TOKENIZER, POOLING = "tokenizer.json", "1_Pooling/config.json"
MOST_TOKENS = 256
BATCH = 32
STORED = np.dtype("<f2")


class ModelIdentity(NamedTuple):
    """Vectors can be compared only if the very same model made them."""

    name: str  # on the Hugging Face hub, or a folder
    revision: str  # on the hub
    digest: str  # of its weights


def obtain(name: str) -> ModelIdentity:
    """The model in a folder, or else that of the hub, which is downloaded once."""
    if os.path.isdir(folder := os.path.abspath(os.path.expanduser(name))):
        return ModelIdentity(folder, "", _digest(_weights_in(Path(folder), name)))
    downloaded = _snapshot(name, None)
    return ModelIdentity(name, downloaded.name, _digest(_weights_in(downloaded, name)))


def _snapshot(name: str, revision: str | None) -> Path:
    """With a revision, only what was downloaded before will do: opening a case base reaches no network."""
    _require_extra()
    from huggingface_hub import snapshot_download

    wanted = [*WEIGHTS, TOKENIZER, POOLING]
    try:
        return Path(
            snapshot_download(name, revision=revision, allow_patterns=wanted, local_files_only=bool(revision))
        )
    except Exception as error:  # the hub's client raises those of its own and of its HTTP library
        if revision:
            raise _missing(name) from None
        reason = str(error).strip().splitlines()[0]
        raise KbshellError(
            f"`{name}` is no folder, and could not be had from the Hugging Face hub: {reason}"
        ) from None


def _missing(name: str) -> KbshellError:
    return KbshellError(
        f"These cases are compared by the model `{name}`, which is missing here or has changed. "
        f"Tune the case base with {option('text_model', name)}."
    )


def _require_extra() -> None:
    try:
        import huggingface_hub  # noqa: F401
        import onnxruntime  # noqa: F401
        import tokenizers  # noqa: F401
    except ImportError:
        raise KbshellError(
            'A text model needs the extra `text`: run pip install ".[text]" in a clone.'
        ) from None


def _weights_in(folder: Path, name: str) -> Path:
    weights = next((folder / each for each in WEIGHTS if (folder / each).is_file()), None)
    if weights is None or not (folder / TOKENIZER).is_file():
        raise KbshellError(
            f"`{name}` is not a model's ONNX build, with model.onnx and {TOKENIZER}. "
            "Xenova/all-MiniLM-L6-v2 is one."
        )
    return weights


def _digest(path: Path) -> str:
    with open(path, "rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:16]


class TextModel:
    """Remembers the vectors of the cases' texts, and loads the model only to embed another."""

    def __init__(
        self, identity: ModelIdentity, stored: Callable[[Sequence[str]], Mapping[str, bytes]]
    ) -> None:
        self.identity, self._stored = identity, stored
        self._latest: dict[str, bytes] = {}  # the last query's, which may be retained next

    def vectors(self, texts: Sequence[str], monitor: Monitor | None = None) -> Floats:
        """A unit vector for each text, rounded as it is stored."""
        found = {**self._latest, **self._stored(texts)}
        new = sorted({*texts} - found.keys(), key=lambda text: (len(text), text))  # so that little is padded
        for start in range(0, len(new), BATCH):
            batch = new[start : start + BATCH]
            found |= {text: row.tobytes() for text, row in zip(batch, self._embed(batch).astype(STORED))}
            if monitor:
                monitor.progress("Reading the texts' meaning", start + len(batch), len(new))
                if monitor.interrupted:
                    raise KeyboardInterrupt
        if len(texts) == 1:
            self._latest = {texts[0]: found[texts[0]]}
        cells = np.frombuffer(b"".join(found[text] for text in texts), STORED)
        return cells.reshape(len(texts), -1).astype(np.float32)

    @cached_property
    def _embed(self) -> Callable[[list[str]], Floats]:
        _require_extra()
        name, revision, digest = self.identity
        folder = _snapshot(name, revision) if revision else Path(name)
        if not folder.is_dir() or _digest(weights := _weights_in(folder, name)) != digest:
            raise _missing(name)
        try:
            return _encoder(folder, weights)
        except Exception as error:  # neither library has a class for its errors
            raise KbshellError(f"The model `{name}` cannot be loaded: {str(error).splitlines()[0]}") from None


def _encoder(folder: Path, weights: Path) -> Callable[[list[str]], Floats]:
    from onnxruntime import InferenceSession, SessionOptions
    from tokenizers import Padding, Tokenizer, Truncation

    settings, options = Tokenizer.from_file(str(folder / TOKENIZER)), SessionOptions()
    settings.padding, settings.truncation = Padding(), Truncation(max_length=MOST_TOKENS)
    # Threads that spin while they wait would slow the search that follows.
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    tokenizer, session = settings.compile(), InferenceSession(weights, options)
    pooling = json.loads(read_text(folder / POOLING)) if (folder / POOLING).is_file() else {}

    def embed(texts: list[str]) -> Floats:
        encoded = tokenizer.encode_batch(texts)
        ids = np.array([each.ids for each in encoded], np.int64)
        mask = np.array([each.attention_mask for each in encoded], np.int64)
        given = {"input_ids": ids, "attention_mask": mask, "token_type_ids": np.zeros_like(ids)}
        pooled = session.run(None, {each.name: given[each.name] for each in session.get_inputs()})[0]
        if pooled.ndim > 2:  # a vector for each token
            by_first = pooling.get("pooling_mode_cls_token")
            pooled = pooled[:, 0] if by_first else (pooled * mask[..., None]).sum(axis=1)
        return pooled / np.linalg.norm(pooled, axis=1, keepdims=True)  # type: ignore[no-any-return]

    return embed
