"""One clause at work: it remembers how far it has read each store of its own recursion."""

from collections.abc import Hashable
from dataclasses import dataclass, field

from kbshell.engine.relations.bindings import Bindings
from kbshell.engine.relations.join import ArgumentMatcher, JoinContext, JoinPlan, Tables
from kbshell.engine.relations.literals import Arguments, Body, Lookup, variables
from kbshell.engine.relations.store import FactStore
from kbshell.model import Statement


@dataclass(eq=False)
class Derivation:
    """Adds the solutions of `body` to `store`, as `arguments`."""

    store: FactStore
    arguments: Arguments
    body: Body
    rule: Statement | None
    is_demand: bool = False  # it says what is asked for, not what is true
    _started: bool = False
    _plans: dict[Lookup, tuple[ArgumentMatcher, JoinPlan]] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self._partial_plans: dict[Hashable, JoinPlan] = {}
        self._lookups = [literal for literal in self.body if isinstance(literal, Lookup)]
        self._recursive = [literal for literal in self._lookups if literal.seen is not None]

    def advance(self, context: JoinContext) -> bool:
        """Derive what follows from the rows that are new to it, and say if there were any.

        This is semi-naive evaluation. New rows of one literal meet only the seen rows of the others, so
        that no combination is ever tried twice.
        """
        if not self._recursive and not self._started:
            self._started = True
            self.derive(self.body, [], [Bindings()], context)
            return True
        advanced = False
        for literal in self._recursive:
            start, end = literal.seen or 0, literal.store.size
            if start < end:
                advanced = True
                if all(
                    each is literal or (each.store.size if each.seen is None else each.seen)
                    for each in self._lookups
                ):
                    matcher, plan = self._plans.get(literal) or self._plan(literal, context)
                    self._add(plan.run(matcher.table(*literal.store.between(start, end))), context)
                literal.seen = end
        return advanced

    def derive(self, body: Body, given: list[str], tables: Tables, context: JoinContext) -> None:
        """Derive from some bindings, by the part of the body that they do not account for."""
        if (key := (body, *given)) not in self._partial_plans:
            self._partial_plans[key] = JoinPlan.of(body, given, variables(self.arguments), context)
        self._add(self._partial_plans[key].run(tables), context)

    def _plan(self, literal: Lookup, context: JoinContext) -> tuple[ArgumentMatcher, JoinPlan]:
        rest = tuple(each for each in self.body if each is not literal)
        plan = JoinPlan.of(rest, variables(literal.arguments), variables(self.arguments), context)
        return self._plans.setdefault(literal, (ArgumentMatcher(literal.arguments, ()), plan))

    def _add(self, solutions: Tables, context: JoinContext) -> None:
        for table in solutions:
            context.budget.store(self.store.add([table[each] for each in self.arguments], table.size))
