"""Noughts and crosses against a random, a perfect or a learning opponent. Either side may begin."""

from functools import cache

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

SQUARES = ("top_left", "top", "top_right", "left", "centre", "right", "bottom_left", "bottom", "bottom_right")
LINES = ((0, 1, 2), (3, 4, 5), (6, 7, 8), (0, 3, 6), (1, 4, 7), (2, 5, 8), (0, 4, 8), (2, 4, 6))
EMPTY, MINE, THEIRS = ".xo"
WIN, DRAW, LOSS = 1.0, 0.8, 0.0


class Noughts(Environment):
    """The opponent moves at random. A move to a square that is taken loses the game."""

    task = TaskDescription(
        tuple(Sense(square, ("empty", "mine", "theirs")) for square in SQUARES),
        SQUARES,
        "move",
        TaskMeasure("share of games not lost", lambda rewards: float(rewards[-1] != LOSS)),
        trials=60_000,
        exam=5000,
        best=1.0,
        advice=NOISY
        | {"population": 20_000, "period": 1000, "lookahead": 0.5, "wildcards": 0.4, "episodes": 50},
    )

    def reply(self, boards: list[str]) -> str:
        """The opponent's choice among the boards that it can bring about."""
        return self.random.choice(boards)

    def finish(self, reward: float) -> None:
        """Let the opponent know how the game ended."""

    def start(self, trial: int | None) -> tuple[Observation, Info]:
        self.board = EMPTY * 9
        if self.random.random() < 0.5:
            self.board = self.reply(_after(self.board, THEIRS))
        return _view(self.board)

    def step(self, action: int) -> Outcome:
        reward: float | None = LOSS
        if self.board[action] == EMPTY:
            self.board = self.board[:action] + MINE + self.board[action + 1 :]
            if _result(self.board) is None:
                self.board = self.reply(_after(self.board, THEIRS))
            reward = _result(self.board)
        if reward is not None:
            self.finish(reward)
        observation, info = _view(self.board)
        return observation, reward or 0.0, reward is not None, False, info


class PerfectNoughts(Noughts):
    """The opponent makes any of the best moves."""

    def reply(self, boards: list[str]) -> str:
        best = min(_minimax(board, MINE) for board in boards)
        return self.random.choice([board for board in boards if _minimax(board, MINE) == best])


class LearningNoughts(Noughts):
    """The opponent learns what each board is worth. Progress is measured against the random player."""

    def __init__(self) -> None:
        super().__init__()
        self.worth: dict[str, float] = {}
        self.chosen: list[str] = []

    @property
    def learned(self) -> dict[str, float]:
        return self.worth

    def rehearsal(self) -> Environment:
        return Noughts()

    def start(self, trial: int | None) -> tuple[Observation, Info]:
        self.chosen = []
        return super().start(trial)

    def reply(self, boards: list[str]) -> str:
        boards = self.random.sample(boards, len(boards))
        explores = self.random.random() < 0.2
        self.chosen.append(
            boards[0] if explores else min(boards, key=lambda board: self.worth.get(board, DRAW))
        )
        return self.chosen[-1]

    def finish(self, reward: float) -> None:
        for board in reversed(self.chosen):
            old = self.worth.get(board, DRAW)
            reward = self.worth[board] = old + 0.3 * (reward - old)


@cache
def _view(board: str) -> tuple[Observation, Info]:
    return tuple(map(".xo".index, board)), {"action_mask": [mark == EMPTY for mark in board]}


@cache
def _after(board: str, mark: str) -> list[str]:
    return [board[:at] + mark + board[at + 1 :] for at in range(9) if board[at] == EMPTY]


@cache
def _result(board: str) -> float | None:
    """The agent's reward, once the game is over."""
    for first, second, third in LINES:
        if board[first] == board[second] == board[third] != EMPTY:
            return WIN if board[first] == MINE else LOSS
    return None if EMPTY in board else DRAW


@cache
def _minimax(board: str, mover: str) -> float:
    if (result := _result(board)) is not None:
        return result
    choose, other = (max, THEIRS) if mover == MINE else (min, MINE)
    return choose(_minimax(after, other) for after in _after(board, mover))
