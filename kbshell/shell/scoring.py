"""What `predict` and `evaluate` share: the model, and the options that set and save how it decides."""

import math
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import click

from kbshell.data.options import ReadOptions
from kbshell.errors import KbshellError, listing
from kbshell.shell.data_options import Callback, with_all
from kbshell.shell.session import CURRENT, Session, note_files

if TYPE_CHECKING:
    from kbshell.scoring.scorers import Scorable
    from kbshell.scoring.settings import Setting


def _number(text: str, low: float, high: float) -> float:
    try:
        if low <= (number := float(text)) <= high and math.isfinite(number):
            return number
    except ValueError:
        pass
    raise click.BadParameter(f"`{text}` is not a {'belief from 0 to 1' if high == 1 else 'positive number'}.")


def _cutoff(_: click.Context, __: click.Parameter, text: str | None) -> tuple[str | None, float] | None:
    value, _sign, level = (text or "").rpartition("=")
    return None if text is None else (value or None, _number(level, 0, 1))


def _costs(_: click.Context, __: click.Parameter, texts: tuple[str, ...]) -> list[tuple[str, float]]:
    if not all("=" in text for text in texts):
        raise click.BadParameter("write it as VALUE=COST.")
    return [
        (value, _number(cost, 1e-12, math.inf)) for value, cost in (each.rsplit("=", 1) for each in texts)
    ]


def _band(_: click.Context, __: click.Parameter, text: str | None) -> tuple[float, float] | None:
    if text is None:
        return None
    low, dots, high = text.partition("..")
    if not dots or _number(low, 0, 1) > _number(high, 0, 1):
        raise click.BadParameter("write it as LOW..HIGH, such as 0.4..0.6.")
    return float(low), float(high)


_DECIDING = [
    click.option("--goal", metavar="NAME", help="The goal to score, where there are several."),
    click.option(
        "--cutoff", metavar="[VALUE=]BELIEF", callback=_cutoff, help="Decide for a value above this belief."
    ),
    click.option(
        "--cost",
        "costs",
        multiple=True,
        metavar="VALUE=COST",
        callback=_costs,
        help="What it costs to miss a value; the others cost 1.",
    ),
    click.option("--refer", metavar="LOW..HIGH", callback=_band, help="Leave these beliefs to a person."),
    click.option("--better", metavar="VALUE", help="The outcome that reasons are measured from."),
    click.option("--save", is_flag=True, help="Keep the mappings, cut-off, costs and band in the base."),
]


def deciding_options(command: Callback) -> Callback:
    return with_all(_DECIDING, command)


class Chosen:
    """The model that a command line names, as its options have it decide."""

    def __init__(
        self, session: Session, name: str, options: ReadOptions, goal: str | None, save: bool, **policy: Any
    ) -> None:
        from kbshell.base import KnowledgeBase
        from kbshell.exchange.models import load_model
        from kbshell.scoring.scorers import scorer_for
        from kbshell.scoring.settings import column_settings, goal_settings, with_settings

        self.screen, self.goal, self._is_current = session.screen, goal, name == CURRENT
        self._unsaved: list[Setting] = []
        self.model: Scorable = session.open(name) if name == CURRENT else load_model(name)
        self._base = base = self.model if isinstance(self.model, KnowledgeBase) else None
        if base is None:
            if save or any(policy.values()):
                raise KbshellError(
                    "Only a knowledge base takes --cutoff, --cost, --refer, --better or --save."
                )
            return
        note_files(base)
        settings = column_settings(base, options)
        if any(policy.values()):
            self.goal = scorer_for(base, goal, options).goal.name
            settings += goal_settings(base, self.goal, **policy)
        if save and not settings:
            raise KbshellError(
                "There is nothing to save. Give --column, --value, --cutoff, --cost, --refer or --better."
            )
        if save and base.path is None and name != CURRENT:
            raise KbshellError(
                f"`{name}` is bundled with kbshell and is not changed. Save it to a file first."
            )
        self._unsaved = settings if save else []
        if settings:
            self.model = KnowledgeBase(with_settings(base.theory, settings))

    def save(self, inferred: Mapping[str, tuple[Any, str]]) -> None:
        """Once the settings have proved to work, keep them if asked to, with the `inferred` cells."""
        from kbshell.language import format_statement
        from kbshell.model import Column, as_value
        from kbshell.scoring.settings import with_settings

        if self._base is not None and self._unsaved:
            for at, each in enumerate(self._unsaved):
                if isinstance(each, Column) and each.name in inferred:
                    value, cell = inferred[each.name]
                    self._unsaved[at] = each.edited(values=(*each.values, (value, as_value(cell))))
            self._base.theory = with_settings(self._base.theory, self._unsaved)
            places = "the current base" if self._is_current else listing(self._base.save())
            self.screen.note(f"Kept in {places}:")
            for setting in self._unsaved:
                self.screen.note("  ", format_statement(setting))
