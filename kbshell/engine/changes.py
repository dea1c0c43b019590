"""What an edit has changed, and so how much of each compiled level can be used again."""

from kbshell.engine.circuit import CircuitBuilder
from kbshell.engine.layout import Layout
from kbshell.engine.levels import Level
from kbshell.model import Symbol
from kbshell.model.dependencies import Unit


class Changes:
    """It is told of the levels from the first to the last, since each reads only those before it."""

    def __init__(self, layout: Layout, earlier: Layout) -> None:
        self._layout = layout
        now, was = layout.vocabulary, earlier.vocabulary
        self._edited = {name for name, symbol in was.items() if now.get(name) is not symbol}
        altered = [name for name in self._edited if name not in now or not now[name].is_like(was[name])]
        # The names that an old circuit could not test any more.
        self._lost = {name for name in altered if name not in now or not _reads_alike(now[name], was[name])}
        self._in_place = not altered and layout.extends(earlier)  # whether every row and slot so far is

    def spare(self, level: Level, units: list[Unit]) -> bool:
        """Whether an old level can stand as it is for some units."""
        return self._in_place and level.units == units and self._edited.isdisjoint(name for name, _ in units)

    def graph_for(self, old: Level | None) -> CircuitBuilder:
        if old and self._lost.isdisjoint(old.graph.names):
            return old.graph.resumed(self._layout, self._in_place)
        return CircuitBuilder(self._layout)

    def note(self, old: Level | None, new: Level) -> None:
        """One level has taken another's place."""
        if old:
            self._lost.update(name for name, _ in {*old.units} - {*new.units})
            before, after = ([block.propositions for block in each.blocks] for each in (old, new))
            self._in_place &= before == after and not self._lost


def _reads_alike(symbol: Symbol, was: Symbol) -> bool:
    """Whether a name is tested in the same way as it was. It may have gained values."""
    shapes = {(each.kind, each.domain is None, each.is_input, each.is_defined) for each in (symbol, was)}
    grown = {*was.values} <= {*symbol.values} and (len(was.values) > 1) == (len(symbol.values) > 1)
    return len(shapes) == 1 and grown
