"""The knowledge base: a theory, the file that it came from, and what can be done with it."""

import warnings
from collections.abc import Mapping
from importlib import import_module
from pathlib import Path
from typing import Any

from kbshell.api.consultation import Consultation
from kbshell.engine import Network
from kbshell.errors import KbshellError, did_you_mean, listing
from kbshell.files import PathLike, write_text
from kbshell.language import format_theory, link, load_theory, parse_theory
from kbshell.language.loading import Loader
from kbshell.model import Size, Theory
from kbshell.model.source import SourceFile


class KnowledgeBase:
    """Rules, whether written or learned. Its consultations follow every change to it."""

    def __init__(self, theory: Theory | None = None, path: Path | None = None) -> None:
        self.theory = theory or Theory()
        self.path = path
        self._networks: dict[str, Network] = {}

    def __str__(self) -> str:
        return format_theory(self.theory)

    def __repr__(self) -> str:
        return f"<KnowledgeBase of {self.size.rules} rules for {listing(self.goals) or 'no goal'}>"

    def __eq__(self, other: object) -> bool:
        return isinstance(other, KnowledgeBase) and self.theory == other.theory

    def __reduce__(self) -> tuple[Any, ...]:
        """Copies travel as text, which is the one stored form."""
        return parse, (str(self),)

    @property
    def goals(self) -> list[str]:
        return self.theory.goals

    @property
    def size(self) -> Size:
        return self.theory.size

    def network(self, calculus: str | None = None) -> Network:
        """The compiled rules, under the base's own calculus or another."""
        calculus = calculus or self.theory.calculus
        if calculus not in self._networks or self._networks[calculus].theory is not self.theory:
            self._networks[calculus] = Network(self.theory, calculus)
        return self._networks[calculus]

    def add(self, text: str) -> None:
        """Append statements. If they hold a mistake, or clash with the base, nothing changes."""
        loader = Loader()
        loader.add(SourceFile(text, "<input>"))
        self.theory = link([*self.theory.statements, *loader.statements], loader.diagnostics)

    def save(self, path: PathLike) -> None:
        write_text(path, str(self))

    def consult(self, calculus: str | None = None) -> Consultation:
        """Begin a consultation, with every question still open."""
        return Consultation(self, calculus)

    def run(self, answers: Mapping[str, Any] | None = None, calculus: str | None = None) -> Consultation:
        """Decide one case, in which whatever is not answered is unknown.

        As in a table, a value outside a declared domain is taken as it is, though with a warning.
        """
        case = Consultation(self, calculus, asking=False)
        for doubt in case.tell_all(answers or {}, strict=False):
            warnings.warn(doubt, stacklevel=2)
        return case

    def predict(self, data: Any, **options: Any) -> Any:
        """The rows of a file or a frame, with the prediction and beliefs for each."""
        from kbshell.api.scoring import predict

        return predict(self, data, **options)

    def evaluate(self, data: Any, **options: Any) -> Any:
        """How well the decisions match the goal's column of a file or a frame."""
        from kbshell.api.scoring import evaluate

        return evaluate(self, data, **options)


def parse(text: str) -> KnowledgeBase:
    """The knowledge base in a text."""
    return KnowledgeBase(parse_theory(text))


def load(name: PathLike, *more: PathLike) -> KnowledgeBase:
    """The knowledge base in a file, or the bundled one of that name. Several are read as one."""
    theory = load_theory(*map(find, (name, *more)))
    return KnowledgeBase(theory, Path(name) if not more and Path(name).is_file() else None)


def bundled() -> dict[str, Path]:
    """The knowledge bases that come with kbshell, by name."""
    folder = Path(import_module("kbshell.knowledge_bases").__path__[0])
    return {path.stem: path for path in sorted(folder.glob("*.kb"))}


def find(name: PathLike) -> Path:
    """The file that a path or a bundled name stands for."""
    path = Path(name)
    if path.exists() and not (path.is_dir() and str(name) in bundled()):
        return path
    if found := bundled().get(str(name).removesuffix(".kb")):
        return found
    hint = did_you_mean(name, [*map(str, path.parent.glob("*.kb")), *bundled()])
    raise KbshellError(f"There is no file `{name}`. {hint or f'The bundled bases are {listing(bundled())}.'}")
