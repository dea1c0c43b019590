"""What users settle about a base as they score with it: its columns, and how its goal is decided."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from kbshell.api.base import KnowledgeBase
from kbshell.data.mappings import mappings_of, outcome_named
from kbshell.data.options import ReadOptions
from kbshell.errors import KbshellError
from kbshell.files import read_text, write_text
from kbshell.language import format_statement, link, parse_statements
from kbshell.language.loading import PROLOG_SUFFIXES
from kbshell.language.printer import format_statements
from kbshell.model import Ask, Column, Goal, Kind, Policy, Statement, Value
from kbshell.model.source import SourceFile

Setting = Column | Goal


def column_settings(base: KnowledgeBase, options: ReadOptions) -> list[Setting]:
    """The `column` statements that say what the options say."""
    mappings = mappings_of(base.theory, options)
    return [mappings[name] for name in {**options.columns, **options.values}]


def goal_settings(
    base: KnowledgeBase,
    name: str,
    cutoff: tuple[Value | None, float] | None = None,
    costs: Iterable[tuple[Value, float]] = (),
    refer: tuple[float, float] | None = None,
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
    implied = [] if base.theory.all(Goal) else [Goal(other) for other in base.goals if other != name]
    return [replace(symbol.goal or Goal(name), policy=policy), *implied]


def with_settings(base: KnowledgeBase, settings: Sequence[Setting]) -> KnowledgeBase:
    return KnowledgeBase(link(_settled(base.theory.statements, settings)), base.path) if settings else base


def save_settings(base: KnowledgeBase, settings: Sequence[Setting]) -> None:
    """Write settings into a base and its file, leaving every other line as it is."""
    if base.path is not None:
        own, mistakes = parse_statements(SourceFile(read_text(base.path), str(base.path), base.path))
        for setting in settings:
            origin = setting.source.file.path if setting.source else base.path
            if mistakes or origin != base.path or base.path.suffix.lower() in PROLOG_SUFFIXES:
                raise KbshellError(
                    f"Cannot save in {base.path}. Write this in {origin}: {format_statement(setting)}"
                )
        write_text(base.path, format_statements(_settled(own, settings)))
    base.theory = with_settings(base, settings).theory


def _settled(statements: Iterable[Statement], settings: Sequence[Setting]) -> list[Statement]:
    """Each setting in the place of the one that it changes, or else after the declarations."""
    new: dict[tuple[type, str], Setting] = {(type(setting), setting.name): setting for setting in settings}
    kept = [
        replace(new.pop((type(each), each.name), each), source=each.source)
        if isinstance(each, (Column, Goal))
        else each
        for each in statements
    ]
    declared = (at + 1 for at, each in enumerate(kept) if isinstance(each, (Ask, Goal, Column)))
    end = max(declared, default=len(kept))
    return [*kept[:end], *new.values(), *kept[end:]]
