"""Premises as boxes, and ways to find their overlaps and gaps without trying every pair."""

import math
from bisect import bisect_left, bisect_right
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

from kbshell.logic.intervals import ANYTHING, KNOWN, YES, IntervalSet
from kbshell.logic.regions import Box, Formula, Gate, Space, Within, conjuncts_of, every, failing

_BUCKETS = 48
_SMALL_GROUP = 64
_SAMPLE = 24  # boxes looked at to choose a cut
_EFFORT, _PASSES = 5000, 80  # boxes looked at in a partition: in any case, and for each box


def boxes_of(formula: Formula) -> list[Box]:
    """Boxes whose union is the formula. What is nested deeper stands in them as a subject of its own."""
    if isinstance(formula, Gate) and formula.needed == 1 and _as_test(formula).subject is formula:
        return [box for part in formula.parts for box in boxes_of(part)]
    box: Box = {}
    for subject, values in map(_as_test, conjuncts_of(formula)):
        box[subject] = box[subject] & values if subject in box else values
    return [box] if all(box.values()) else []


def formula_of(box: Box) -> Formula:
    """The inverse of `boxes_of`."""
    tests: list[Formula] = []
    for subject, values in box.items():
        if isinstance(subject, Gate):
            tests.append(subject if values == YES else failing(subject))
        else:
            tests.append(Within(subject, values))
    return every(tests)


def _as_test(formula: Formula) -> Within:
    """A formula as one test. `x < 1 or x in 5..9` is one on `x`, and what mixes subjects is its own."""
    if isinstance(formula, Within):
        return formula
    tests = [_as_test(part) for part in formula.parts]
    if len({test.subject for test in tests}) != 1 or 1 < formula.needed < len(tests):
        return Within(formula, YES)
    sets = [test.values for test in tests]
    if formula.needed > 1:
        return Within(tests[0].subject, IntervalSet.intersection(sets))
    return Within(tests[0].subject, IntervalSet.union(run for each in sets for run in each.runs()))


def contains(outer: Box, inner: Box) -> bool:
    return all(subject in inner and values.covers(inner[subject]) for subject, values in outer.items())


def overlap(one: Box, other: Box) -> bool:
    return all(subject not in other or values.meets(other[subject]) for subject, values in one.items())


class Part(NamedTuple):
    """A region, the boxes that meet it, and the first of them if that covers it all."""

    region: Box
    boxes: list[int]
    cover: int | None


def partition(space: Space, boxes: Sequence[Box], scope: Box, ordered: bool = False) -> Iterator[Part]:
    """Cuts the known values within `scope` into regions, each of which some box covers or none meets.

    If `ordered`, the box that covers a region is the first that meets it. When the effort is no longer
    linear, the remaining regions are given as they are, with boxes and no cover.
    """
    effort = _EFFORT + _PASSES * len(boxes)
    known = {subject: space.possible(subject) & KNOWN for subject in {s for box in boxes for s in box}}
    whole = known | scope
    pending = [(scope, [number for number, box in enumerate(boxes) if overlap(box, whole)])]
    while pending:
        region, alive = pending.pop()
        effort -= len(alive) + 4
        values = known | region
        at = next((at for at, number in enumerate(alive) if _covers(boxes[number], values)), None)
        if at is not None and (at == 0 or not ordered):
            yield Part(region, alive, alive[at])
        elif not alive or effort < 0:
            yield Part(region, alive, None)
        else:
            alive = alive if at is None else alive[: at + 1]
            subject, sides = _best_cut([boxes[number] for number in _sample(alive)], values)
            halves = [(region | {subject: side}, _meeting(boxes, alive, subject, side)) for side in sides]
            # The emptier half is the likelier to hold a gap, so it is searched while the effort lasts.
            pending += halves if len(halves[1][1]) < len(halves[0][1]) - 1 else reversed(halves)


def likeliest_gap(space: Space, boxes: Sequence[Box], scope: Box) -> Box | None:
    """A region that no box meets, if there is one where each subject in turn meets the fewest boxes.

    Boxes that each test a few of many subjects have no small partition, and this may still find a gap.
    """
    region, alive = dict(scope), [box for box in boxes if overlap(box, scope)]
    subjects = [
        each for each, _ in Counter(subject for box in alive for subject in box).most_common(_BUCKETS)
    ]
    # Attributes come first, since one of their values can leave out nearly every box that tests them.
    for subject in sorted(subjects, key=lambda each: space.possible(each)[-1] == math.inf):
        if len(alive) <= _SMALL_GROUP:
            break
        tests = Counter(box[subject] for box in alive if subject in box)
        whole = region.get(subject) or space.possible(subject) & KNOWN
        ends = sorted({*whole, *(end for values in tests for end in values)})
        runs = list(pairwise(ends))
        parts = filter(None, (IntervalSet(run) & whole for run in (*runs[:: len(runs) // 8 + 1], *runs[-2:])))
        met = {part: sum(n for each, n in tests.items() if each.meets(part)) for part in parts}
        if tests and met:
            part = min(met, key=met.__getitem__)
            region[subject] = part
            alive = [box for box in alive if box.get(subject, ANYTHING).meets(part)]
    return next((part.region for part in partition(space, alive, region) if not part.boxes), None)


def _covers(box: Box, region: Box) -> bool:
    for subject, values in box.items():  # noqa: SIM110 (a generator is much slower here)
        if not values.covers(region[subject]):
            return False
    return True


def merged(regions: list[Box]) -> list[Box]:
    """Fewer regions with the same union: those that differ in only one subject are joined."""
    subjects = list(dict.fromkeys(subject for region in regions for subject in region))
    for subject in subjects[::-1] * 2:
        joined: dict[Hashable, Box] = {}
        for region in regions:
            key = frozenset(each for each in region.items() if each[0] != subject)
            if key not in joined or subject not in region:
                joined[key] = region
            elif subject in joined[key]:
                joined[key] = region | {subject: region[subject] | joined[key][subject]}
        regions = list(joined.values())
    return regions


def neighbourhoods(boxes: Sequence[Box]) -> Iterator[list[int]]:
    """Small groups of boxes, in order, such that any two that overlap are together in some group."""
    pending: list[tuple[Box, list[int]]] = [({}, list(range(len(boxes))))]
    while pending:
        region, group = pending.pop()
        sample = [boxes[number] for number in _sample(group)] if len(group) > _SMALL_GROUP else []
        subject, sides = _best_cut(sample, {s: region.get(s, ANYTHING) for box in sample for s in box})
        halves = [(region | {subject: side}, _meeting(boxes, group, subject, side)) for side in sides]
        # The pairs to try are as the square of a group's size.
        if halves and sum(len(half) ** 2 for _, half in halves) < 0.9 * len(group) ** 2:
            pending += reversed(halves)
        else:
            yield group


def _sample(numbers: list[int]) -> list[int]:
    """Spread by the golden ratio, since the rows of a table repeat with a period."""
    if len(numbers) <= _SAMPLE:
        return numbers
    return [numbers[int(step * 0.6180339887 % 1 * len(numbers))] for step in range(_SAMPLE)]


def _meeting(boxes: Sequence[Box], numbers: list[int], subject: Hashable, values: IntervalSet) -> list[int]:
    return [number for number in numbers if boxes[number].get(subject, ANYTHING).meets(values)]


def _best_cut(boxes: list[Box], region: Box) -> tuple[Hashable, list[IntervalSet]]:
    """A subject and two halves of its values that share few boxes, and have about as many each."""
    best: tuple[float, Hashable, list[IntervalSet]] = (math.inf, None, [])
    cutting = Counter(s for box in boxes for s, values in box.items() if not values.covers(region[s]))
    for subject, _ in cutting.most_common(8):
        whole = region[subject]
        parts = [part for box in boxes if (part := box.get(subject, ANYTHING) & whole)]
        starts, stops = sorted(part[0] for part in parts), sorted(part[-1] for part in parts)
        points = sorted({end for part in parts for end in part if whole[0] < end < whole[-1]})
        for point in points:
            cost = bisect_left(starts, point) ** 2 + (len(stops) - bisect_right(stops, point)) ** 2
            if cost < best[0]:
                best = cost, subject, [IntervalSet((-math.inf, point)), IntervalSet((point, math.inf))]
    return best[1], [side & region[best[1]] for side in best[2]]


def members(bits: int) -> Iterator[int]:
    """The positions of the set bits of an integer."""
    while bits:
        lowest = bits & -bits
        yield lowest.bit_length() - 1
        bits ^= lowest


class Index:
    """Sets of boxes are the bits of integers. Values are grouped in buckets, so a set may hold too many."""

    def __init__(self, boxes: Sequence[Box]) -> None:
        ends: dict[Hashable, set[float]] = defaultdict(set)
        for box in boxes:
            for subject, values in box.items():
                ends[subject].update(values)
        self._cuts = {subject: sorted(own)[:: len(own) // _BUCKETS + 1] for subject, own in ends.items()}
        self._holders: dict[Hashable, dict[int, int]] = defaultdict(lambda: defaultdict(int))
        self._of_size: dict[int, int] = defaultdict(int)
        self._related: dict[tuple[Hashable, int], tuple[int, int]] = {}
        for number, box in enumerate(boxes):
            self._of_size[len(box)] |= 1 << number
            for subject, values in box.items():
                self._holders[subject][self._buckets(subject, values)] |= 1 << number

    def _buckets(self, subject: Hashable, values: IntervalSet) -> int:
        cuts, buckets = self._cuts[subject], 0
        for start, stop in values.runs():
            buckets |= (2 << bisect_left(cuts, stop)) - (1 << bisect_right(cuts, start))
        return buckets

    def _relatives(self, subject: Hashable, values: IntervalSet) -> tuple[int, int]:
        """The boxes that confine a subject to other values altogether, and those that allow it all these."""
        key = subject, (own := self._buckets(subject, values))
        if key not in self._related:
            apart = around = 0
            for other, holders in self._holders[subject].items():
                if not own & other:
                    apart |= holders
                elif not own & ~other:
                    around |= holders
            self._related[key] = apart, around
        return self._related[key]

    def overlapping(self, box: Box, among: int) -> int:
        for subject, values in box.items():
            among &= ~self._relatives(subject, values)[0]
        return among

    def containing(self, box: Box, among: int) -> int:
        """Those of which every test follows from one of this box's."""
        matching = [among]  # by how many tests follow, at least
        for subject, values in box.items():
            around = self._relatives(subject, values)[1]
            matching = [among, *(more | fewer & around for fewer, more in zip(matching, [*matching[1:], 0]))]
            if not matching[-1]:
                matching.pop()
        return sum(bits & self._of_size[size] for size, bits in enumerate(matching))


def overlapping_pairs(boxes: Sequence[Box], sides: Sequence[Hashable]) -> Iterator[tuple[int, int]]:
    """Each pair of boxes that overlap and are on different sides, the earlier first, perhaps repeatedly."""
    for group in neighbourhoods(boxes) if len(set(sides)) > 1 else ():
        index, same = Index([boxes[number] for number in group]), defaultdict[Hashable, int](int)
        for place, number in enumerate(group):
            rivals = index.overlapping(boxes[number], (1 << place) - 1 & ~same[sides[number]])
            others = (group[each] for each in members(rivals))
            yield from ((other, number) for other in others if overlap(boxes[other], boxes[number]))
            same[sides[number]] |= 1 << place
