"""A task in any of its forms: a .kb with examples, a Popper folder, an Aleph triple, or tables."""

from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path
from textwrap import shorten

from kbshell.data.folders import WORKBOOK_SUFFIXES, tables_at
from kbshell.engine.relations import Database, Predicate
from kbshell.errors import KbshellError, Location, counted, did_you_mean, listing
from kbshell.files import read_text
from kbshell.language import parse_statements
from kbshell.learning.ilp.background import read_statements, usable
from kbshell.learning.ilp.bias import Bias, aleph_bias, is_popper, of_aleph, of_popper, popper_bias
from kbshell.learning.ilp.examples import Example, GroundExamples, example_in, read_examples, target_among
from kbshell.learning.ilp.schema import TableSchema
from kbshell.model import Comment, Fact, Include, Statement, Theory
from kbshell.model.source import SourceFile
from kbshell.progress import Monitor

_SHOWN = 80  # characters of a part of the bias


@dataclass(frozen=True)
class Task:
    """`sources` are statements that give a .kb the whole background: its own, or an `include` of them."""

    target: Predicate
    examples: GroundExamples
    bias: Bias
    background: Theory
    database: Database
    sources: tuple[Statement, ...]
    schema: TableSchema | None = None  # if it is made of tables


def task_files(path: Path) -> list[Path]:
    """The files that a task may be read from."""
    if path.is_dir():
        return [path / name for name in ("bk.pl", "exs.pl", "bias.pl", "test.pl")] + [
            each
            for each in path.iterdir()
            if each.suffix.lower() in (".b", ".f", ".n", ".csv", ".tsv", *WORKBOOK_SUFFIXES)
        ]
    return [path, *(Path(f"{_stem(path)}{suffix}") for suffix in (".b", ".f", ".n"))]


def read_task(
    path: Path, target: str | None, use_bias: bool, monitor: Monitor, keep: Collection[str] = ()
) -> Task:
    reader = _Reader(target, use_bias, monitor, keep)
    if path.suffix.lower() in WORKBOOK_SUFFIXES:
        return reader.tables(path)
    if not path.is_dir():
        aleph = Path(f"{_stem(path)}.b")
        return (
            reader.aleph(aleph)
            if _stem(path) != path or (aleph.exists() and not path.exists())
            else reader.single(path)
        )
    if (path / "exs.pl").exists():
        return reader.popper(path)
    for suffixes, read in (((".b",), reader.aleph), ((".csv", ".tsv"), None), ((".kb",), reader.single)):
        found = sorted(each for each in path.iterdir() if each.suffix.lower() in suffixes)
        if found and read is None:
            return reader.tables(path)
        if len(found) > 1:
            raise KbshellError(
                f"{path} holds several tasks. Name one of {listing(each.name for each in found)}."
            )
        if found and read:
            return read(found[0])
    if tables_at(path):  # a workbook for each table
        return reader.tables(path)
    raise KbshellError(
        f"{path} holds no task: no exs.pl beside a bk.pl, no .b beside a .f, no .kb file and no table."
    )


def _stem(path: Path) -> Path:
    return path.with_suffix("") if path.suffix in (".b", ".f", ".n") else path


@dataclass(frozen=True)
class _Reader:
    target: str | None
    use_bias: bool
    monitor: Monitor
    keep: Collection[str]

    def popper(self, folder: Path) -> Task:
        statements, whole = read_statements([folder / "bk.pl"], self.monitor)
        bias, path = Bias(), folder / "bias.pl"
        if self.use_bias and path.exists():
            declared, unread = parse_statements(SourceFile(read_text(path), str(path), path, prolog=True))
            for mistake in unread:
                self._ignore_line(mistake.location)
            bias = popper_bias(declared, self._ignore)
        return self._task(
            statements, read_examples(folder / "exs.pl", self.monitor), bias, [folder / "bk.pl"] * whole
        )

    def aleph(self, path: Path) -> Task:
        statements, whole = read_statements([path], self.monitor)
        examples = read_examples(path.with_suffix(".f"), self.monitor, True)
        if path.with_suffix(".n").exists():
            examples += read_examples(path.with_suffix(".n"), self.monitor, False)
        statements, bias = self._split(statements)
        return self._task(statements, examples, bias, [path] * whole)

    def single(self, path: Path) -> Task:
        """With no `pos`, the facts of the target are its positive examples."""
        statements, bias = self._split(read_statements([path], self.monitor)[0])
        examples = [each for each in map(example_in, statements) if each]
        background = [each for each in statements if not example_in(each)]
        if not any(holds for *_, holds in examples):
            name = self.target or str(bias.target or target_among(examples, None))
            facts = [
                each
                for each in background
                if isinstance(each, Fact) and name in (each.relation.name, str(Predicate.of(each.relation)))
            ]
            examples += filter(None, (example_in(each, True) for each in facts))
            taken = {fact.id for fact in facts}
            background = [each for each in background if each.id not in taken]
        return self._task([each for each in background if not isinstance(each, Comment)], examples, bias, [])

    def tables(self, path: Path) -> Task:
        from kbshell.learning.ilp.tables import read_tables, tables_in  # polars is slow to import

        narrow, examples, bias, schema = read_tables(tables_in(path), self.target, self.monitor, self.keep)
        target, sources = target_among(examples, None), tuple(schema.tables)
        if not (found := GroundExamples.of(examples, target)).positives:
            raise KbshellError(f"There is no positive example of `{target}`.")
        database = Database(Theory(tuple(narrow)), tables=narrow)
        return Task(target, found, bias, Theory(sources), database, sources, schema)

    def _split(self, statements: list[Statement]) -> tuple[list[Statement], Bias]:
        """The background, and the bias that is written in among it."""
        popper = is_popper(statements)
        belongs = of_popper if popper else of_aleph
        declared = [each for each in statements if belongs(each)]
        if not declared:
            return statements, Bias()
        bias = (
            Bias() if not self.use_bias else (popper_bias if popper else aleph_bias)(declared, self._ignore)
        )
        return [each for each in statements if not belongs(each)], bias

    def _task(
        self, statements: list[Statement], examples: list[Example], bias: Bias, files: list[Path]
    ) -> Task:
        target = target_among(examples, self.target or (bias.target and str(bias.target)))
        found = GroundExamples.of(examples, target)
        if not found.positives:
            raise KbshellError(f"There is no positive example of `{target}`.")
        if others := len(examples) - len(found.positives) - len(found.negatives):
            self.monitor.note(f"Left out {counted(others, 'example')} of relations other than `{target}`.")
        statements = [each for each in statements if not isinstance(each, Include)]
        background, database = usable(statements, self.monitor)
        self._check(bias, target, database)
        included = tuple(Include(each.as_posix()) for each in files)
        whole = included and len(background.statements) == len(statements)
        return Task(target, found, bias, background, database, included if whole else background.statements)

    def _check(self, bias: Bias, target: Predicate, database: Database) -> None:
        known = database.predicates
        stand_ins = bias.undefined_comparisons(known)
        for each in stand_ins:
            self.monitor.note(
                f"`{each}` has no usable definition, so `>` and `=<` take its place on numbers."
            )
        for each in bias.predicates or ():
            if (
                each not in (target, *known)
                and each not in stand_ins
                and each.name[0].isalpha()
                and not database.program.is_builtin(each)
            ):
                hint = did_you_mean(each, known)
                self.monitor.note(
                    f"The bias names `{each}`, which the background does not define. {hint}".strip()
                )

    def _ignore(self, statement: Statement) -> None:
        if source := statement.source:
            self._ignore_line(source.locate()._replace(text=shorten(source.text, _SHOWN, placeholder=" …")))

    def _ignore_line(self, place: Location | None) -> None:
        if place:
            self.monitor.note(
                f"{place.file}:{place.line}: this part of the bias is not honoured: {place.text.strip()}"
            )
