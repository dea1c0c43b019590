"""Examples: reading them, assuming negatives under a closed world, and drawing a sample."""

import math
import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from kbshell.engine.relations import Bindings, Ids, Predicate, Terms
from kbshell.engine.relations.tuples import Tuples
from kbshell.errors import KbshellError, LanguageError, listing, option
from kbshell.files import read_text
from kbshell.language.loading import Loader, is_prolog, load_theory, real
from kbshell.learning.ilp.clauses import column
from kbshell.learning.ilp.inference import InferredTypes, unique
from kbshell.learning.ilp.sample import ExampleTable
from kbshell.model import (
    TRUE,
    Comment,
    Compound,
    Conclusion,
    Directive,
    Fact,
    Relation,
    Rule,
    Statement,
    Term,
)
from kbshell.progress import Monitor

Row = tuple[Term, ...]
Example = tuple[str, Row, bool]  # a relation's name, its arguments, and whether that holds

_STRAY = re.compile(r"^#[^(\n]*$", re.MULTILINE)
_MOST_ASSUMED = 50_000


class GroundExamples(NamedTuple):
    """Arguments of the target for which it holds, and for which it does not."""

    positives: list[Row]
    negatives: list[Row]

    @classmethod
    def of(cls, examples: Iterable[Example], target: Predicate) -> "GroundExamples":
        rows: tuple[list[Row], list[Row]] = [], []
        for name, row, holds in examples:
            if name == target.name and len(row) == target.arity:
                rows[not holds].append(row)
        return cls(*rows)

    @property
    def rows(self) -> list[Row]:
        return self.positives + self.negatives

    def take(self, numbers: Ids) -> "GroundExamples":
        rows, split = self.rows, len(self.positives)
        return GroundExamples(
            [rows[at] for at in numbers[numbers < split]], [rows[at] for at in numbers[numbers >= split]]
        )

    def sample(self, terms: Terms) -> ExampleTable:
        rows = self.rows
        columns = {column(at): terms.encode_all([row[at] for row in rows]) for at in range(len(rows[0]))}
        return ExampleTable(Bindings(columns), len(self.positives))


def example_in(statement: Statement, bare: bool | None = None) -> Example | None:
    """`pos(p(a)).`, `neg(p(b)).` or `not p(b).`; or any fact, with `bare` as its label."""
    if isinstance(statement, Fact):
        name, arguments = statement.relation.name, statement.relation.arguments
        if name in ("pos", "neg") and len(arguments) == 1 and isinstance(atom := arguments[0], Compound):
            return atom.functor, atom.arguments, name == "pos"
        return None if bare is None else (name, arguments, bare)
    if isinstance(statement, Rule) and statement.premise == TRUE:
        match statement.conclusions:
            case (Conclusion(Relation(name, arguments), None, True),):
                return name, arguments, False
    return None


def read_examples(path: Path, monitor: Monitor, bare: bool | None = None) -> list[Example]:
    """A file that holds examples and nothing else. A stray heading such as `#T1` is passed over."""
    text = read_text(path)
    for stray in _STRAY.finditer(text) if is_prolog(path) else ():
        line = text.count("\n", 0, stray.start()) + 1
        monitor.note(f"{path}:{line}: this line is no example, and is passed over: {stray[0].strip()}")
    loader, examples = Loader({real(path): _STRAY.sub("", text)} if is_prolog(path) else None), []
    loader.load(path)
    for statement in loader.statements:
        if example := example_in(statement, bare):
            examples.append(example)
        elif not isinstance(statement, (Comment, Directive)):
            hint = (
                "Write a ground fact."
                if bare is not None
                else "Write `pos(p(a)).` or `neg(p(b)).`, with no variable."
            )
            loader.diagnostics.append(statement.diagnose("example", "This is not an example.", hint=hint))
    if loader.diagnostics:
        raise LanguageError(loader.diagnostics[:10])
    return examples


def read_test(path: Path, target: Predicate) -> tuple[GroundExamples, list[Statement]]:
    """Examples to score on, and whatever else the file says, which is background about them."""
    statements = load_theory(path).statements
    found = list(map(example_in, statements))
    examples = GroundExamples.of(filter(None, found), target)
    if not examples.rows:
        raise KbshellError(f"{path} has no example of `{target}`. Write `pos(…).` and `neg(…).`")
    return examples, [statement for statement, example in zip(statements, found) if not example]


def target_among(examples: Sequence[Example], name: str | None) -> Predicate:
    """The relation that the examples are of: the only one, or the one named."""
    found = list(
        dict.fromkeys(
            Predicate(*each) for each in dict.fromkeys((each, len(row)) for each, row, _ in examples)
        )
    )
    named = [each for each in found if name in (None, each.name, str(each))]
    if len(named) == 1:
        return named[0]
    if named:
        raise KbshellError(f"The examples are of {listing(named)}. Choose one with {option('target')}.")
    if name is None:
        raise KbshellError(
            "There are no examples. Write `pos(p(a)).` and `neg(p(b)).`, "
            f"or name a relation with {option('target')}."
        )
    raise KbshellError(
        f"There are no examples of `{name}`." + (f" There are some of {listing(found)}." if found else "")
    )


def closed_world(positives: ExampleTable, inferred: InferredTypes, random: np.random.Generator) -> list[Row]:
    """Every other tuple of things of the right kinds. Of too many, a sample, half of it near misses."""
    columns = list(positives.table.columns.values())
    domains = [inferred.domain(unique(ids)) for ids in columns]
    if math.prod(map(len, domains)) <= _MOST_ASSUMED:
        others = [grid.ravel() for grid in np.meshgrid(*domains, indexing="ij")]
    else:
        like = random.integers(len(positives), size=_MOST_ASSUMED)
        changed = random.integers(2 * len(columns), size=_MOST_ASSUMED)
        others = [
            np.where(
                (changed == at) | (changed >= len(columns)), random.choice(domain, _MOST_ASSUMED), ids[like]
            )
            for at, (ids, domain) in enumerate(zip(columns, domains))
        ]
    tuples = Tuples(len(columns), inferred.terms.entries)
    known = tuples.add(columns, len(positives))
    tuples.add(others, len(others[0]))
    return list(zip(*map(inferred.terms.decode_all, tuples.take(np.arange(known, tuples.size)))))
