"""What a consultation needs of the base that it consults."""

from collections.abc import Callable
from pathlib import Path
from typing import Protocol, TypeVar

from kbshell.engine import Network
from kbshell.model import Theory

T = TypeVar("T")


class Base(Protocol):
    """What is consulted. A `CompiledBase` never changes; a base that is being edited is followed."""

    @property
    def theory(self) -> Theory: ...
    @property
    def version(self) -> str: ...
    @property
    def path(self) -> Path | None: ...
    def network(self, calculus: str | None = None) -> Network: ...
    def shared(self, build: Callable[[Theory], T]) -> T: ...
