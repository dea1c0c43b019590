"""One-step tasks with a right answer: the multiplexer, and the rows of a table."""

from dataclasses import replace

import numpy as np

from kbshell.data.table import Floats, Ints, Nominal
from kbshell.errors import KbshellError
from kbshell.learning.dates import DateParts
from kbshell.learning.evolution.environments.base import (
    NOISY,
    Environment,
    Info,
    Observation,
    Outcome,
    TaskDescription,
    TaskMeasure,
)
from kbshell.learning.evolution.senses import BITS, Sense, bit_senses
from kbshell.learning.learner import Examples

RIGHT_ANSWERS = TaskMeasure("share of right answers")
MULTIPLEXERS = {address + 2**address: address for address in range(1, 8)}
MOST_QUESTIONS = 20_000
MOST_CLASSES = 100


class Quiz(Environment):
    """Since no question depends on an earlier answer, many can be dealt at once."""

    shift = 0  # how far the answers have moved since the environment changed

    def __init__(self) -> None:
        super().__init__()
        self.pack: list[tuple[list[float], int]] = []

    def questions(self, trials: Ints | None, count: int) -> tuple[Floats, Ints]:
        """The numbered questions, or `count` random ones, with their answers."""
        raise NotImplementedError

    def deal(self, count: int, exam: bool = False) -> tuple[Floats, Ints]:
        observations, answers = self.questions(
            np.arange(count) if exam and self.task.exhaustive else None, count
        )
        return observations, (answers + self.shift) % len(self.task.actions)

    def generator(self) -> np.random.Generator:
        return np.random.default_rng(self.random.getrandbits(64))

    def reset(self, *, seed: int | None = None, options: Info | None = None) -> tuple[Observation, Info]:
        if seed is not None:
            self.pack = []
        return super().reset(seed=seed, options=options)

    def start(self, trial: int | None) -> tuple[Observation, Info]:
        if not self.pack:
            self.pack = list(zip(*(part.tolist() for part in self.deal(64))))
        question, self.answer = self.pack.pop()
        self.question = tuple(question)
        return self.question, {}

    def step(self, action: int) -> Outcome:
        return self.question, float(action == self.answer), True, False, {}


class Multiplexer(Quiz):
    """The first bits are the address of the data bit that is the answer."""

    def __init__(self, size: int) -> None:
        super().__init__()
        if size not in MULTIPLEXERS:
            sizes = ", ".join(map(str, MULTIPLEXERS))
            raise KbshellError(f"A multiplexer has k address bits and 2^k data bits: {sizes}, not {size}.")
        self.address = MULTIPLEXERS[size]
        names = [f"a{bit}" for bit in range(self.address)] + [f"d{bit}" for bit in range(2**self.address)]
        niches = 2 ** (self.address + 2)
        self.task = TaskDescription(
            bit_senses(names),
            BITS,
            "output",
            RIGHT_ANSWERS,
            trials=1000 * 4**self.address,
            exam=min(2**size, MOST_QUESTIONS),
            exhaustive=2**size <= MOST_QUESTIONS,
            best=1.0,
            advice={**_advice(size), "population": max(400, niches * (self.address * 10 - 5))},
        )

    def questions(self, trials: Ints | None, count: int) -> tuple[Floats, Ints]:
        size = len(self.task.senses)
        bits = (
            self.generator().integers(2, size=(count, size))
            if trials is None
            else trials[:, None] >> np.arange(size) & 1
        )
        addresses = bits[:, : self.address] @ (1 << np.arange(self.address)[::-1])
        return bits.astype(float), bits[np.arange(count), self.address + addresses]


class Cases(Quiz):
    """Each row of a table is a question, and its class the answer. The `dates` are sensed by their parts."""

    def __init__(self, examples: Examples, dates: DateParts | None = None) -> None:
        super().__init__()
        self.dates = dates or DateParts()
        examples = replace(examples, inputs=self.dates.applied(examples.inputs))
        target = examples.target
        if len(target.values) > MOST_CLASSES:
            raise KbshellError(
                f"`{target.name}` has {len(target.values):,} values; the limit is {MOST_CLASSES}."
            )
        self.examples = examples
        self.shares = examples.row_weights / examples.row_weights.sum()
        columns = [column for column in examples.inputs if not column.missing.all()]
        readings = [
            np.where(column.missing, np.nan, column.codes) if isinstance(column, Nominal) else column.numbers
            for column in columns
        ]
        self.rows = np.column_stack(readings or [np.zeros(len(examples))])
        self.task = TaskDescription(
            tuple(map(Sense.of, columns)) or (Sense(f"{target.name} input"),),
            target.values,
            target.name,
            RIGHT_ANSWERS,
            trials=min(200_000, 500 + 100 * len(examples)),
            exam=min(len(examples), MOST_QUESTIONS),
            exhaustive=len(examples) <= MOST_QUESTIONS,
            advice=NOISY
            | _advice(len(columns))
            | {"population": min(3000, 200 + 10 * len(examples)), "period": 100, "correction": 0.3},
        )

    def questions(self, trials: Ints | None, count: int) -> tuple[Floats, Ints]:
        rows = self.generator().choice(len(self.rows), count, p=self.shares) if trials is None else trials
        return self.rows[rows], self.examples.target.codes[rows]


def _advice(inputs: int) -> dict[str, float]:
    """A new rule tests only a few inputs, however many there are, so that it lives to match again."""
    inputs = max(1, inputs)
    return {
        "exploration": 1.0,
        "wildcards": max(0.33, 1 - 6 / inputs),
        "mutation": min(0.04, 0.8 / inputs),
        "episodes": 100,
    }
