"""Many consultations begin alike, so what their answers lead to is worked out once for all of them."""

import hashlib
from collections.abc import Callable, Hashable
from functools import cached_property
from typing import TypeVar, cast

from kbshell.consultation.consultation import Consultation

MOST_SHARED = 5000

T = TypeVar("T")


class SharedSteps:
    """What has been worked out for one version of a base. Threads may share it; once full, it starts anew."""

    def __init__(self) -> None:
        self._found: dict[Hashable, tuple[object]] = {}

    def once(self, key: Hashable, work_out: Callable[[], T]) -> T:
        if (found := self._found.get(key)) is None:
            if len(self._found) >= MOST_SHARED:
                self._found.clear()
            found = self._found[key] = (work_out(),)
        return cast("T", found[0])


class CaseStep:
    """A case with the answers that it has now. Once those change, it takes a new step."""

    def __init__(self, case: Consultation, steps: SharedSteps) -> None:
        self.case, self._steps = case, steps

    @cached_property
    def _answers(self) -> bytes:
        case = self.case
        return hashlib.sha256(repr((case.asking, case.voice.locale, case.answers)).encode()).digest()

    def shared(self, topic: Hashable, work_out: Callable[[], T]) -> T:
        """Something that follows from the answers alone."""
        return self._steps.once((topic, self._answers), work_out)
