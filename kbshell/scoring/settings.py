"""What users settle about a base as they score with it: its columns, and how its goal is decided."""

from collections.abc import Iterable
from dataclasses import replace

from kbshell.consultation.source import Base
from kbshell.data.mappings import mappings_of, outcome_named
from kbshell.data.options import ReadOptions
from kbshell.errors import KbshellError
from kbshell.language import link
from kbshell.model import Ask, Column, Goal, Kind, Policy, Theory, Value

Setting = Column | Goal


def column_settings(base: Base, options: ReadOptions) -> list[Setting]:
    """The `column` statements that say what the options say."""
    mappings = mappings_of(base.theory, options)
    return [mappings[name] for name in {**options.columns, **options.values}]


def goal_settings(
    base: Base,
    name: str,
    cutoff: tuple[Value | None, float] | None = None,
    costs: Iterable[tuple[Value, float]] = (),
    refer: tuple[float, float] | None = None,
    better: Value | None = None,
) -> list[Setting]:
    """A goal with a cut-off or costs in place of its own, and a band in which to refer cases."""
    symbol = base.network().symbol(name)
    policy = symbol.policy._replace(refer=refer or symbol.policy.refer)
    costs = tuple((outcome_named(symbol, value), cost) for value, cost in costs)
    if cutoff and costs:
        raise KbshellError("A goal takes a cut-off or costs, not both.")
    if cutoff and cutoff[0] is None and symbol.kind is Kind.ONE_OF:
        raise KbshellError(f"Say which value the cut-off is for, as in {symbol.values[-1]}={cutoff[1]}.")
    if cutoff:
        policy = Policy(
            cutoff[1], None if cutoff[0] is None else outcome_named(symbol, cutoff[0]), policy.refer
        )
    elif costs:
        policy = Policy(refer=policy.refer, costs=costs)
    # The first declared goal would end the others' being goals by default.
    implied = [] if base.theory.all(Goal) else [Goal(other) for other in base.theory.goals if other != name]
    goal = replace(symbol.goal or Goal(name), policy=policy)
    if better is not None:
        goal = replace(goal, better=better if symbol.kind.numeric else outcome_named(symbol, better))
    return [goal, *implied]


def with_settings(theory: Theory, settings: Iterable[Setting]) -> Theory:
    """Each setting in the place of the one that it changes, or else after the main file's declarations."""
    new: dict[tuple[type, str], Setting] = {(type(setting), setting.name): setting for setting in settings}
    kept = [
        new.pop((type(each), each.name), each) if isinstance(each, (Column, Goal)) else each
        for each in theory.statements
    ]
    files = [each.source and each.source.file for each in kept]
    declarations = (at for at, each in enumerate(kept) if isinstance(each, (Ask, Goal, Column)))
    end = max((at + 1 for at in declarations if files[at] is files[0]), default=len(kept))
    return link([*kept[:end], *new.values(), *kept[end:]])
