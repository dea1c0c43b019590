"""The engine's interface: a compiled theory, which turns answers into evaluations and ranges."""

import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cached_property
from typing import TypeVar
from unicodedata import normalize

import numpy as np

from kbshell.data.table import Floats, Table
from kbshell.engine.answers import Answer
from kbshell.engine.calculus import CALCULI
from kbshell.engine.evaluation import Evaluation, Ranges, Scores
from kbshell.engine.inputs import Inputs, TableInputs
from kbshell.engine.plan import CompiledPlan
from kbshell.engine.state import State
from kbshell.engine.tallies import WeightedBlock
from kbshell.errors import KbshellError, did_you_mean, listing
from kbshell.language.lowering import lowered
from kbshell.language.parser import collector_paused
from kbshell.model import Symbol, Theory

T = TypeVar("T")

_CELLS_PER_CHUNK = 2**21  # keeps the arrays of one chunk of rows in the processor's cache


class Network:
    """The compiled form of a theory without relations. It never changes, and any thread may run it.

    >>> from kbshell.language import parse_theory
    >>> network = Network(parse_theory("if cough then flu (0.8). if fever then flu (0.7)."))
    >>> network.evaluate(network.case({"cough": True})).decisions()
    {'flu': True}
    >>> network.ranges(network.case({"cough": True}, asking=True)).beliefs("flu").round(3)
    array([[0.8  , 0.903]])
    """

    def __init__(self, theory: Theory, calculus: str | None = None) -> None:
        self.theory = lowered(theory).theory
        self.calculus = calculus or theory.calculus
        if self.calculus not in CALCULI:
            raise KbshellError(f"There is no calculus `{calculus}`. The calculi are {listing(CALCULI)}.")
        with collector_paused(), np.errstate(all="ignore"):
            self._plan = CompiledPlan(self.theory, CALCULI[self.calculus])
        self._layout = self._plan.layout
        self.links = self._plan.links  # every conclusion of every rule, in the order of the rows about them
        self.dependencies = self._plan.dependencies
        self.inputs = self._plan.inputs.keys()
        self.bayesian = self._layout.calculus.bayesian

    def symbol(self, name: str) -> Symbol:
        """The symbol of a name that a user gave."""
        vocabulary, name = self.theory.vocabulary, normalize("NFC", str(name))
        if name not in vocabulary:
            raise KbshellError(
                f"The knowledge base has no name `{name}`. {did_you_mean(name, vocabulary)}".strip()
            )
        return vocabulary[name]

    def priors(self, symbol: Symbol) -> list[float]:
        """The prior of each of a name's outcomes, under this network's calculus."""
        return self._layout.priors(symbol)

    def competing(self, symbol: Symbol) -> bool:
        """Whether the values of a name share one unit of belief."""
        return self._layout.competing(symbol)

    @cached_property
    def factors(self) -> Floats:
        """The written ls and ln of each link, in two rows. They are NaN for defined names and numbers."""
        factors = np.full((2, len(self.links)), np.nan)
        for block in (block for level in self._plan.levels for block in level.blocks):
            if isinstance(block, WeightedBlock):
                factors[:, self._layout.links[block.premises]] = block.premises.factors
        factors.flags.writeable = False
        return factors

    # Inputs

    def case(self, answers: Mapping[str, Answer], asking: bool = False) -> Inputs:
        """One case, from interpreted answers. If `asking`, what is not answered is an open question."""
        return Inputs.of_case(self._layout, answers, asking)

    def variants(self, changes: Sequence[Mapping[str, Answer]], case: Inputs | None = None) -> Inputs:
        """A column for each set of changes to a case, or to one in which all is unknown."""
        flat = (
            (name, answer, column) for column, each in enumerate(changes) for name, answer in each.items()
        )
        return (case or self.case({})).varied(len(changes), flat)

    def rows(self, table: Table) -> TableInputs:
        """The rows of a table, to `take` from. Columns are matched to inputs by name."""
        return TableInputs(self._layout, table)

    # Evaluation

    def evaluate(
        self, inputs: Inputs, factors: Floats | None = None, forced: Mapping[int, int] | None = None
    ) -> Evaluation:
        """Chain forward, perhaps with other `factors`, or some links' premises `forced` to 1, 0 or -1."""
        state = State(inputs, self._plan.defaults(), ranged=False)
        state.factors, state.forced = factors, forced
        return Evaluation(self._plan, self._plan.forward(state))

    def ranges(self, inputs: Inputs) -> Ranges:
        """How low and how high the open questions could still take everything."""
        return Ranges(self._plan, self._plan.forward(State(inputs, self._plan.defaults(), ranged=True)))

    def chunks(self, table: Table, scale: int = 1) -> list[slice]:
        """The rows of a table, in stretches of a good size to evaluate at once."""
        size = min(max(_CELLS_PER_CHUNK // (len(self.links) + len(self._layout.slots) + 1), 128), 2**14)
        size *= scale
        return [slice(start, min(start + size, len(table))) for start in range(0, len(table), size)]

    def evaluations(self, table: Table, factors: Floats | None = None) -> Iterator[tuple[slice, Evaluation]]:
        """Evaluate a table, a chunk of rows at a time."""
        inputs = self.rows(table)
        return ((rows, self.evaluate(inputs.take(rows), factors)) for rows in self.chunks(table))

    def map(self, read: Callable[[Evaluation], T], table: Table, scale: int = 1) -> list[T]:
        """What a function reads from each chunk of a table, on all cores. An empty table has one chunk."""
        inputs, chunks = self.rows(table), self.chunks(table, scale)

        def work(rows: slice) -> T:
            return read(self.evaluate(inputs.take(rows)))

        if len(chunks) < 2:
            return [work(slice(0, len(table)))]
        from concurrent.futures import ThreadPoolExecutor

        with ThreadPoolExecutor(min(os.cpu_count() or 1, 8)) as pool:  # numpy lets go of the interpreter
            return list(pool.map(work, chunks))

    def score(self, table: Table, name: str) -> Scores:
        """The beliefs and decisions about one concluded name, for every row."""
        symbol = self.symbol(name)
        if symbol.is_input:
            raise KbshellError(f"No rule concludes `{name}`.")
        values, *columns = zip(*self.map(lambda evaluation: evaluation.scores(symbol.name), table))
        return Scores(values[0], *map(np.concatenate, columns))
