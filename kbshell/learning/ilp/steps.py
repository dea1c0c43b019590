"""The ways in which a recursive clause can get from its head to the arguments of its call."""

from collections.abc import Iterable, Iterator
from itertools import product
from operator import itemgetter
from typing import NamedTuple

import numpy as np

from kbshell.engine.relations import Bindings, Ids, Terms
from kbshell.engine.relations.terms import CONS
from kbshell.learning.ilp.clauses import Body, Literal, column, shape, variables_of
from kbshell.learning.ilp.frames import widened
from kbshell.learning.ilp.literals import literal_of, placings
from kbshell.learning.ilp.modes import Language, Slot
from kbshell.learning.ilp.sample import ExampleTable
from kbshell.learning.ilp.spelling import callable_order

_LONGEST = 3
_SPOT_CHECKS = 20


class Step(NamedTuple):
    """A body, the arguments of the call that follows it, its variables, and the whole clause's cost."""

    body: Body
    call: tuple[int, ...]
    slots: list[Slot]
    cost: float

    def clause(self, language: Language) -> Body:
        return *self.body, Literal(language.target.name, self.call)


def steps(sample: ExampleTable, language: Language) -> Iterator[Step | None]:
    """Those that apply to a fair share of the positives. None is a chance to pause.

    The shortest come first, and of those with one literal the likeliest.
    """
    modes, arity, everyone = language.undirected(), sample.arity, np.arange(sample.positives)
    level: list[tuple[Body, Bindings, list[Slot], Ids]] = [
        ((), sample.table.take(everyone), language.head, everyone)
    ]
    seen: set[object] = set()
    for depth in range(_LONGEST):
        level, earlier, waiting = [], level, []
        for (body, table, slots, examples), mode in product(earlier, modes):
            for way in placings(mode, slots, 0, language):
                literal = literal_of(mode, way)
                longer = (*body, literal.numbered(len(slots)))
                if (key := shape(longer, arity)) in seen:
                    continue
                seen.add(key)
                yield None
                if not (found := widened(table, slots, literal, mode, language)):
                    continue
                rows, wider, more = found
                if 4 * len(set(examples.take(rows).tolist())) >= sample.positives:
                    level.append((longer, wider, more, examples.take(rows)))
                    new = _new_steps(longer, wider, more, language, seen)
                    if depth:
                        yield from new
                    else:
                        waiting += [(_evidence(each, wider, sample), each) for each in new]
        yield from (step for _, step in sorted(waiting, key=itemgetter(0), reverse=True))


def _evidence(step: Step, table: Bindings, sample: ExampleTable) -> tuple[int, int]:
    """How many positives a step takes to another positive, and how many it applies to."""

    def tuples(rows: Bindings, variables: Iterable[int]) -> list[tuple[int, ...]]:
        return list(zip(*(rows[column(each)].tolist() for each in variables)))

    head = range(sample.arity)
    positives, heads = set(tuples(sample.table, head)[: sample.positives]), tuples(table, head)
    linked = {
        each for each, call in zip(heads, tuples(table, step.call)) if call in positives and call != each
    }
    return len(linked), len(set(heads))


def _new_steps(
    body: Body, table: Bindings, slots: list[Slot], language: Language, seen: set[object]
) -> Iterator[Step]:
    """Of steps that lead to the same goals, the first is enough."""
    head = tuple(range(language.target.arity))
    for call in _calls(body, slots, len(head), language):
        step = Step(body, call, slots, len(body) + 2)
        if is_allowed(step, language) and _shortens(table, call, language.prover.terms):
            effect = frozenset(zip(*(table[column(each)].tolist() for each in head + call)))
            if effect not in seen:
                seen.add(effect)
                yield step


def is_allowed(step: Step, language: Language) -> bool:
    """Whether the bias allows the clause. Called as its directions say, it must change an input."""
    bias, body, head = language.bias, step.clause(language), range(language.target.arity)
    return (
        len(body) <= bias.max_body
        and len({*head, *variables_of(body)}) <= bias.max_variables
        and any(step.call[at] != at for at in bias.inputs.get(language.target) or head)
        and callable_order(body, language) is not None
    )


def _shortens(table: Bindings, call: tuple[int, ...], terms: Terms) -> bool:
    """Where there are lists, a recursion must work through them: none grows, and one shrinks."""
    rows = np.arange(0, table.size, 1 + table.size // _SPOT_CHECKS)
    before, after = (
        np.array([lengths(table[column(each)].take(rows), terms) for each in arguments])
        for arguments in (range(len(call)), call)
    )
    return not before.any() or bool((after <= before).all() and (after < before).any(axis=0).all())


def lengths(ids: Ids, terms: Terms) -> list[int]:
    """The length of each list, and 0 for anything else."""

    def length(term: int) -> int:
        count = 0
        while isinstance(entry := terms.entries[term], tuple) and entry[:1] == (CONS,):
            term, count = entry[2], count + 1
        return count

    return list(map(length, ids.tolist()))


def _calls(body: Body, slots: list[Slot], arity: int, language: Language) -> Iterator[tuple[int, ...]]:
    """Each argument stays, or gives way to a variable like it that comes from it. No literal is idle."""
    origins = {each: {each} for each in range(arity)}
    made = []
    for literal in body:
        used = variables_of([literal])
        made.append({each for each in used if each not in origins})
        sources = set().union(*(origins.get(each, ()) for each in used))
        origins |= {each: sources | {each} for each in made[-1]}
    choices = [
        [each for each in origins if at in origins[each] and language.could_be(slots[each], slots[at])]
        for at in range(arity)
    ]
    for call in product(*choices):
        needed = set().union(*(origins[each] for each in call))
        if len(set(call)) == arity and all(each & needed for each in made):
            yield call
