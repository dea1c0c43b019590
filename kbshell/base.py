"""The knowledge base: a theory, the file that it came from, and what can be done with it."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import replace
from datetime import date
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar, Unpack

from kbshell.consultation.compiled import CompiledBase
from kbshell.consultation.consultation import Consultation
from kbshell.data.options import AS_FOUND, ReadOptions
from kbshell.engine import Network
from kbshell.errors import Diagnostic, KbshellError, LanguageError, did_you_mean, listing
from kbshell.files import PathLike
from kbshell.language import format_theory, parse_theory
from kbshell.language.cache import load_cached
from kbshell.language.checksum import without_stale_score
from kbshell.model import Size, Statement, Theory, Value
from kbshell.progress import Monitor
from kbshell.workbench.editing import editor, finding
from kbshell.workbench.editing.document import Document, checked
from kbshell.workbench.editing.finding import Reference
from kbshell.workbench.editing.renaming import Renaming

if TYPE_CHECKING:
    from kbshell.consultation.queries import Solutions
    from kbshell.data.options import ReadKeywords, Source
    from kbshell.scoring.figures import Classification, Estimation
    from kbshell.workbench.testing import Results

T = TypeVar("T")


class KnowledgeBase:
    """Rules, whether written or learned: a document that can be edited, and its compiled form.

    Its consultations follow every change to it.

    >>> kb = parse("if rain then wet.")
    >>> added = kb.add("if hose then wet.")
    >>> kb.run({"hose": True}).decisions
    {'wet': True}
    """

    def __init__(
        self, theory: Theory | None = None, path: Path | None = None, read: dict[Path, str] | None = None
    ) -> None:
        self.document = Document(theory, path, read)
        self._compiled: CompiledBase | None = None

    def __str__(self) -> str:
        return format_theory(without_stale_score(self.theory))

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
    def theory(self) -> Theory:
        return self.document.theory

    @theory.setter
    def theory(self, theory: Theory) -> None:
        self.document.theory = theory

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

    # Consulting and scoring

    def consult(self, calculus: str | None = None, lang: str | None = None) -> Consultation:
        """Begin a consultation, with every question still open."""
        case = Consultation(self, calculus).speak(lang)
        self.document.cases.add(case)
        return case

    def run(
        self, answers: Mapping[str, Any] | None = None, calculus: str | None = None, lang: str | None = None
    ) -> Consultation:
        """Decide one case, in which whatever is not answered is unknown.

        As in a table, a value outside a declared domain is taken as it is, though with a warning.
        """
        case = Consultation.closed(self, answers, calculus)
        self.document.cases.add(case)
        return case.speak(lang) if lang else case

    def query(self, goal: str) -> "Solutions":
        """The solutions of a goal such as `ancestor(X, bob)`, from the base's own facts."""
        return self.run().query(goal)

    def check(
        self, data: "Source" = None, *, skip: Collection[str] = (), **reading: Unpack["ReadKeywords"]
    ) -> list[Diagnostic]:
        """What is probably not meant, judged by the rules alone or also by past cases."""
        return check(self, data, skip=skip, **reading)

    def test(self, matching: str = "") -> "Results":
        """Run the base's `test` statements."""
        from kbshell.workbench.testing import run_tests

        return run_tests(self, matching)

    def predict(
        self,
        data: "Source",
        *,
        goal: str | None = None,
        explain: bool = False,
        lang: str | None = None,
        today: date | None = None,
        options: ReadOptions = AS_FOUND,
        monitor: Monitor | None = None,
        **reading: Unpack["ReadKeywords"],
    ) -> Any:
        """The rows of a file or a frame, with the prediction and beliefs for each."""
        from kbshell.scoring.predicting import predict

        return predict(
            self,
            data,
            goal=goal,
            explain=explain,
            lang=lang,
            today=today,
            options=options,
            monitor=monitor,
            **reading,
        )

    def evaluate(
        self,
        data: "Source",
        *,
        goal: str | None = None,
        positive: Value | None = None,
        by: str | None = None,
        weights: str | None = None,
        options: ReadOptions = AS_FOUND,
        monitor: Monitor | None = None,
        **reading: Unpack["ReadKeywords"],
    ) -> "Classification | Estimation":
        """How well the decisions match the goal's column of a file or a frame."""
        from kbshell.scoring.evaluating import evaluate

        return evaluate(
            self,
            data,
            goal=goal,
            positive=positive,
            by=by,
            weights=weights,
            options=options,
            monitor=monitor,
            **reading,
        )

    # Finding and editing

    def find(self, reference: Reference) -> list[Statement]:
        """What `26`, `20-30`, `other.kb:4`, a rule's label, or the text of a statement refers to."""
        return finding.find(self.document, reference)

    def search(self, text: str) -> list[Statement]:
        """The statements that hold every word of `text`, whatever its letter case."""
        return finding.search(self.document, text)

    def mentions(self, name: str) -> list[Statement]:
        """The statements in which a name, a relation or a label occurs."""
        return [each for each, _ in finding.mentions(self.document, Renaming(name, name).targets)]

    def add(self, text: str) -> list[Statement]:
        """Append statements, and return them."""
        return editor.add(self.document, text)

    def replace(self, reference: Reference, text: str, comments: bool = True) -> list[Statement]:
        """Put any number of statements in the place of one, and return them. Its `comments` can stay."""
        return editor.replace(self.document, reference, text, comments)

    def delete(self, *references: Reference) -> list[Statement]:
        """Remove statements, and return them."""
        return editor.delete(self.document, references)

    def disable(self, *references: Reference) -> list[Statement]:
        """Keep rules in the file, but out of all reasoning."""
        return editor.switch(self.document, references, disabled=True)

    def enable(self, *references: Reference) -> list[Statement]:
        return editor.switch(self.document, references, disabled=False)

    def reweight(self, reference: Reference, weight: editor.Weight, conclusion: str = "") -> Statement:
        """Give a rule a weight, a pair (ls, ln), or with None no weight. It changes a prior too.

        A rule with several conclusions needs to be told which, as in `"loan = grant"`.
        """
        return editor.reweight(self.document, reference, weight, conclusion)

    def rename(self, old: Value, new: Value, of: str | None = None) -> list[Statement]:
        """Respell a name, a relation or a label everywhere; or a value `of` an attribute.

        If `new` is in use, the two become one, which is how a typo is mended. Returns what changed.
        """
        return editor.rename(self.document, old, new, of)

    def rewrite(self, text: str, file: Path | None = None) -> None:
        """Give the main file, or an included one, a whole new text."""
        editor.rewrite(self.document, text, file)

    def undo(self) -> str:
        """Take back the last edit, and say what it was."""
        return self.document.undo()

    def redo(self) -> str:
        return self.document.redo()

    # Its file

    @property
    def path(self) -> Path | None:
        """Where a plain `save` writes."""
        return self.document.path

    @property
    def modified(self) -> bool:
        """Whether it has changed since it was loaded or saved."""
        return self.document.modified

    def save(self, path: PathLike | None = None, force: bool = False) -> list[Path]:
        """Write the base, and any included file that was edited. Returns the files written."""
        return self.document.save(path, force)


def parse(text: str) -> KnowledgeBase:
    """The knowledge base in a text.

    >>> parse("if rain then wet.").goals
    ['wet']
    """
    return KnowledgeBase(checked(parse_theory(text)))


def load(name: PathLike, *more: PathLike) -> KnowledgeBase:
    """The knowledge base in a file, or the bundled one of that name. Several are read as one.

    >>> load("loan").goals
    ['loan', 'fraud']
    """
    theory, read = load_cached([find(each) for each in (name, *more)])
    return KnowledgeBase(checked(theory), Path(name) if not more and Path(name).is_file() else None, read)


def check(
    base: KnowledgeBase | PathLike,
    data: "Source" = None,
    *,
    skip: Collection[str] = (),
    options: ReadOptions = AS_FOUND,
    monitor: Monitor | None = None,
    **reading: Unpack["ReadKeywords"],
) -> list[Diagnostic]:
    """What is probably not meant. The mistakes of a file that does not load are findings too.

    Findings with a code in `skip` are left out. Further keywords are those of ReadOptions.

    >>> [each.code for each in check(parse("if x > 5 and x < 3 then p. if y then p."))]
    ['never-holds']
    """
    from kbshell.workbench.checks.findings import findings

    try:
        base = base if isinstance(base, KnowledgeBase) else load(base)
    except LanguageError as error:
        return list(error.diagnostics)
    base.document.statements()  # learned statements get their lines
    return findings(base, data, skip, replace(options, **reading), monitor)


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
