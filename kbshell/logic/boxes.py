"""Premises as boxes, and an index that finds those that overlap or contain one without trying every pair."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Sequence

from kbshell.logic.regions import UNKNOWN, YES, Box, Formula, Gate, Space, Within, every, failing
from kbshell.logic.solver import conjuncts_of

_BUCKETS = 48
_EFFORT, _PASSES = 5000, 150  # boxes looked at in a search for gaps: in all, and for each box


def alternatives(formulas: Iterable[Formula]) -> Iterator[Formula]:
    for formula in formulas:
        if isinstance(formula, Gate) and formula.needed == 1:
            yield from alternatives(formula.parts)
        else:
            yield formula


def boxes_of(formula: Formula) -> list[Box]:
    """Boxes whose union is the formula. What is nested deeper stands in them as a subject of its own."""
    boxes = []
    for alternative in alternatives([formula]):
        box: Box = {}
        for subject, cells in map(_as_test, conjuncts_of(alternative)):
            box[subject] = box.get(subject, cells) & cells
        if all(box.values()):
            boxes.append(box)
    return boxes


def contains(outer: Box, inner: Box) -> bool:
    return all(subject in inner and not inner[subject] & ~cells for subject, cells in outer.items())


def overlap(one: Box, other: Box) -> bool:
    return all(other.get(subject, cells) & cells for subject, cells in one.items())


def uncovered(space: Space, formulas: Sequence[Formula]) -> Iterator[Formula]:
    """Regions of known answers in which none of some formulas holds, for as long as the effort is linear."""
    pieces = [(box, each) for each in alternatives(formulas) for box in boxes_of(each)]
    pieces.sort(key=lambda piece: len(piece[0]))
    pending: list[tuple[Box, list[tuple[Box, Formula]]]] = [({}, pieces)]
    effort = _EFFORT + _PASSES * len(pieces)
    while pending and effort > 0:
        region, alive = pending.pop()
        effort -= len(alive) + 20
        if not alive:
            yield every([_as_formula(*each) for each in region.items()])
            continue
        tests = (_as_test(part) for part in conjuncts_of(alive[0][1]))
        known = ((each, region.get(each.subject) or space.cells(each.subject) & ~UNKNOWN) for each in tests)
        cuts = [
            (each.subject, now & each.cells, now & ~each.cells) for each, now in known if now & ~each.cells
        ]
        if cuts:  # or else the first formula covers the region
            sample = [box for box, _ in alive[:: len(alive) // 8 + 1]]
            subject, *sides = (
                min(cuts, key=lambda cut: _straddling(sample, *cut)) if len(alive) > 1 else cuts[0]
            )
            for cells in filter(None, sides):
                kept = [each for each in alive if each[0].get(subject, cells) & cells]
                pending.append((region | {subject: cells}, kept))


def _straddling(boxes: list[Box], subject: Hashable, one: int, other: int) -> int:
    return sum(1 for box in boxes if (cells := box.get(subject, -1)) & one and cells & other)


def _as_test(formula: Formula) -> Within:
    return formula if isinstance(formula, Within) else Within(formula, YES)


def _as_formula(subject: Hashable, cells: int) -> Formula:
    if not isinstance(subject, Gate):
        return Within(subject, cells)
    return subject if cells == YES else failing(subject)


def members(bits: int) -> Iterator[int]:
    while bits:
        lowest = bits & -bits
        yield lowest.bit_length() - 1
        bits ^= lowest


class Index:
    """Sets of boxes are the bits of integers. Many cells share a bucket, so a set may hold too many."""

    def __init__(self, space: Space, boxes: Sequence[Box]) -> None:
        self.space = space
        self._buckets: dict[Within, int] = {}
        self._holders: dict[Hashable, dict[int, int]] = defaultdict(lambda: defaultdict(int))
        self._of_size: dict[int, int] = defaultdict(int)
        self._related: dict[tuple[Hashable, int], tuple[int, int]] = {}
        for number, box in enumerate(boxes):
            self._of_size[len(box)] |= 1 << number
            for subject, cells in box.items():
                self._holders[subject][self._coarse(subject, cells)] |= 1 << number

    def _coarse(self, subject: Hashable, cells: int) -> int:
        width = self.space.cells(subject).bit_length() // _BUCKETS + 1
        if width == 1:
            return cells
        if (key := Within(subject, cells)) not in self._buckets:
            window = (1 << width) - 1
            self._buckets[key] = sum(1 << at for at in range(_BUCKETS) if cells >> at * width & window)
        return self._buckets[key]

    def _relatives(self, subject: Hashable, cells: int) -> tuple[int, int]:
        """The boxes that confine a subject to other cells altogether, and those that allow it all these."""
        key = subject, (own := self._coarse(subject, cells))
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
        for subject, cells in box.items():
            among &= ~self._relatives(subject, cells)[0]
        return among

    def containing(self, box: Box, among: int) -> int:
        """Those of which every test follows from one of this box's."""
        matching = [among]  # by how many tests follow, at least
        for subject, cells in box.items():
            around = self._relatives(subject, cells)[1]
            matching = [among, *(more | fewer & around for fewer, more in zip(matching, [*matching[1:], 0]))]
            if not matching[-1]:
                matching.pop()
        return sum(bits & self._of_size[size] for size, bits in enumerate(matching))
