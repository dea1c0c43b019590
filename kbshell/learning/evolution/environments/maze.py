"""Mazes: a map that wraps round at its edges, eight moves, and a view of the eight cells around."""

from collections.abc import Sequence
from importlib import resources

from kbshell.errors import Diagnostic, KbshellError, Location
from kbshell.learning.evolution.environments.base import (
    NOISY,
    Environment,
    Info,
    Observation,
    Outcome,
    TaskDescription,
    TaskMeasure,
)
from kbshell.learning.evolution.senses import Sense

MOVES = {
    "north": (-1, 0),
    "northeast": (-1, 1),
    "east": (0, 1),
    "southeast": (1, 1),
    "south": (1, 0),
    "southwest": (1, -1),
    "west": (0, -1),
    "northwest": (-1, -1),
}
# How each cell looks. `+` is hidden food and `-` a hidden trap.
LOOKS = {
    ".": "empty",
    "O": "wall",
    "T": "wall",
    "Q": "rock",
    "F": "food",
    "G": "fruit",
    "+": "empty",
    "-": "empty",
}
KEY = "A maze has `.` empty, `O` `T` `Q` obstacles, `F` `G` food, `+` hidden food and `-` a hidden trap."
OBSTACLES = "OTQ"
REWARDS = {"F": 1.0, "G": 1.0, "+": 1.0, "-": -1.0}
LEAST_PATIENCE = 50  # steps, after which a trial is given up
MOST_CELLS = 40_000
PREDICTABLE = {"discount": 0.8, "wildcards": 0.2, "mutation": 0.02, "exploration": 0.5}


class Maze(Environment):
    """A trial runs from an empty cell to food. One that fails counts as the limit of steps."""

    def __init__(self, text: str, name: str, examination: "Maze | None" = None) -> None:
        super().__init__()
        self.examined_in = examination or self
        rows = _rows(text, name)
        self.cells, height, width = "".join(rows), len(rows), len(rows[0])
        self.around = [
            [(row + down) % height * width + (column + right) % width for down, right in MOVES.values()]
            for row in range(height)
            for column in range(width)
        ]
        self.starts = [at for at, cell in enumerate(self.cells) if cell == "."]
        distances = self._distances()
        if stranded := [at for at in self.starts if at not in distances]:
            lines = _lines(text)
            places = [
                (row, at) for row, line in enumerate(lines) for at, cell in enumerate(line) if cell.strip()
            ]
            raise _mistake("No food can be reached from this cell.", name, lines, *places[stranded[0]])
        self.limit = max(LEAST_PATIENCE, 3 * max(distances.values()))
        looks = tuple(dict.fromkeys(look for cell, look in LOOKS.items() if cell in self.cells))
        self.views = [tuple(looks.index(LOOKS[self.cells[at]]) for at in around) for around in self.around]
        self.task = self._task(looks, [distances[at] for at in self.starts])

    def _task(self, looks: tuple[str, ...], distances: list[int]) -> TaskDescription:
        views = [self.views[at] for at in self.starts]
        alike = len(set(zip(views, distances))) > len(set(views))  # some cells that look alike are not
        return TaskDescription(
            tuple(Sense(direction, looks) for direction in MOVES),
            tuple(MOVES),
            "move",
            TaskMeasure("mean steps to food", self._steps, sign=-1),
            trials=10_000,
            exam=len(self.starts),
            exhaustive=True,
            best=sum(distances) / len(distances),
            advice=(NOISY | {"discount": 0.9} if alike else PREDICTABLE)
            | {"population": 4000, "episodes": 20},
        )

    def _distances(self) -> dict[int, int]:
        """The steps from each cell to the nearest food, by breadth-first search."""
        queue = [at for at, cell in enumerate(self.cells) if REWARDS.get(cell, 0) > 0]
        distances = dict.fromkeys(queue, 0)
        for at in queue:
            for near in self.around[at]:
                if self.cells[near] == "." and near not in distances:
                    distances[near] = distances[at] + 1
                    queue.append(near)
        return distances

    def _steps(self, rewards: Sequence[float]) -> float:
        return len(rewards) if rewards[-1] > 0 else self.limit

    def examination(self) -> Environment:
        return self.examined_in

    def start(self, trial: int | None) -> tuple[Observation, Info]:
        self.at = self.random.choice(self.starts) if trial is None else self.starts[trial % len(self.starts)]
        self.steps = 0
        return self.views[self.at], {}

    def step(self, action: int) -> Outcome:
        ahead = self.around[self.at][action]
        cell = self.cells[ahead]
        if cell not in OBSTACLES:
            self.at = ahead
        self.steps += 1
        return self.views[self.at], REWARDS.get(cell, 0.0), cell in REWARDS, self.steps >= self.limit, {}


def bundled_mazes() -> dict[str, str]:
    """The maps that come with kbshell, by name."""
    files = (resources.files(__package__) / "mazes").iterdir()
    return dict(sorted((file.name.removesuffix(".txt"), file.read_text("utf-8")) for file in files))


def _lines(text: str) -> list[str]:
    return text.removeprefix("\ufeff").splitlines()


def _rows(text: str, name: str) -> list[str]:
    """The rows of a map. Blank lines, spaces between cells and letter case do not matter."""
    lines = _lines(text)
    rows: list[str] = []
    for number, line in enumerate(lines):
        row = "".join(line.split()).upper()
        if strange := [
            at for at, cell in enumerate(line) if cell.upper() not in LOOKS and not cell.isspace()
        ]:
            raise _mistake(
                f"{line[strange[0]]!r} is not a cell of a maze.", name, lines, number, strange[0], KEY
            )
        if row and rows and len(row) != len(rows[0]):
            message = f"This row has {len(row)} cells, but the first has {len(rows[0])}."
            raise _mistake(message, name, lines, number, len(line.rstrip()) - 1)
        rows += [row] if row else []
    cells = "".join(rows)
    if len(cells) > MOST_CELLS:
        raise KbshellError(f"{name} has {len(cells):,} cells; the limit is {MOST_CELLS:,}.")
    if "." not in cells:
        raise KbshellError(f"{name} has no empty cell (`.`) to start from.")
    if not set(cells) & set("FG+"):
        raise KbshellError(f"{name} has no food. Mark some with `F`.")
    return rows


def _mistake(
    message: str, name: str, lines: list[str], row: int, column: int, hint: str = ""
) -> KbshellError:
    return KbshellError(
        str(Diagnostic("maze", message, Location(name, row + 1, column + 1, 1, lines[row]), hint))
    )
