"""The knowledge base: a theory, the file that it came from, and what can be done with it."""

from collections.abc import Callable, Mapping
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from kbshell.consultation.compiled import CompiledBase
from kbshell.consultation.consultation import Consultation
from kbshell.engine import Network
from kbshell.errors import Diagnostic, KbshellError, did_you_mean, listing
from kbshell.files import PathLike
from kbshell.language import format_theory, parse_theory
from kbshell.language.loading import Loader
from kbshell.model import Size, Theory
from kbshell.workbench.editing.document import checked
from kbshell.workbench.editing.editor import Editor

if TYPE_CHECKING:
    from kbshell.consultation.queries import Solutions
    from kbshell.workbench.testing import Results

T = TypeVar("T")


class KnowledgeBase(Editor):
    """Rules, whether written or learned. Its consultations follow every change to it."""

    _compiled: CompiledBase | None = None

    def __str__(self) -> str:
        return format_theory(self.theory)

    def __repr__(self) -> str:
        return f"<KnowledgeBase of {self.size.rules} rules for {listing(self.goals) or 'no goal'}>"

    def _repr_html_(self) -> str:
        from kbshell.pages.overview import summary

        return summary(self.theory, self.path)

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

    @property
    def compiled(self) -> CompiledBase:
        """The base as it is now, which later edits leave alone."""
        compiled = self._compiled
        if compiled is None or compiled.theory is not self.theory:
            compiled = self._compiled = CompiledBase(self.theory, self.path)
        return compiled

    @property
    def version(self) -> str:
        """A hash of all that the base is made of, tables included."""
        return self.compiled.version

    def network(self, calculus: str | None = None) -> Network:
        """The compiled rules, under the base's own calculus or another."""
        return self.compiled.network(calculus)

    def shared(self, build: Callable[[Theory], T]) -> T:
        return self.compiled.shared(build)

    def consult(self, calculus: str | None = None) -> Consultation:
        """Begin a consultation, with every question still open."""
        case = Consultation(self, calculus)
        self._cases.add(case)
        return case

    def run(self, answers: Mapping[str, Any] | None = None, calculus: str | None = None) -> Consultation:
        """Decide one case, in which whatever is not answered is unknown.

        As in a table, a value outside a declared domain is taken as it is, though with a warning.
        """
        case = Consultation.closed(self, answers, calculus)
        self._cases.add(case)
        return case

    def query(self, goal: str) -> "Solutions":
        """The solutions of a goal such as `ancestor(X, bob)`, from the base's own facts."""
        return self.run().query(goal)

    def check(self, data: Any = None, **options: Any) -> list[Diagnostic]:
        """What is probably not meant, judged by the rules alone or also by past cases."""
        from kbshell.workbench.checks.findings import check

        return check(self, data, **options)

    def test(self, matching: str = "") -> "Results":
        """Run the base's `test` statements."""
        from kbshell.workbench.testing import run_tests

        return run_tests(self, matching)

    def predict(self, data: Any, **options: Any) -> Any:
        """The rows of a file or a frame, with the prediction and beliefs for each."""
        from kbshell.scoring.predicting import predict

        return predict(self, data, **options)

    def evaluate(self, data: Any, **options: Any) -> Any:
        """How well the decisions match the goal's column of a file or a frame."""
        from kbshell.scoring.predicting import evaluate

        return evaluate(self, data, **options)


def parse(text: str) -> KnowledgeBase:
    """The knowledge base in a text."""
    return KnowledgeBase(checked(parse_theory(text)))


def load(name: PathLike, *more: PathLike) -> KnowledgeBase:
    """The knowledge base in a file, or the bundled one of that name. Several are read as one."""
    loader = Loader()
    for each in (name, *more):
        loader.load(find(each))
    return KnowledgeBase(
        checked(loader.theory()), Path(name) if not more and Path(name).is_file() else None, loader.read
    )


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
