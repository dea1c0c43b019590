"""What a user can say about a data file, where the file cannot say it itself."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeAlias, TypedDict

from kbshell.errors import KbshellError, listing
from kbshell.model import Value

# A path, `-` for standard input, a pandas or polars frame, a Table, or columns or rows as Python lists.
Source: TypeAlias = Any

TYPES = ("number", "date", "category")
DECIMALS = (".", ",")
DATE_ORDERS = ("dmy", "mdy")


@dataclass(frozen=True)
class ReadOptions:
    """How to read a table. What is left out is told from the file."""

    sheet: str | int | None = None  # a name, or a position from 1
    encoding: str | None = None
    separator: str | None = None
    header_row: int | None = None  # from 1; 0 if there is no header
    decimal: str | None = None
    dates: str | None = None
    missing: Sequence[str] | None = None  # all that means missing, besides an empty cell
    keep_case: bool = False  # whether `a` and `A` are different values
    types: Mapping[str, str] = field(default_factory=dict)  # by header
    ignore: Sequence[str] = ()
    columns: Mapping[str, str] = field(default_factory=dict)  # the header of a name in a knowledge base
    values: Mapping[str, Mapping[Value, Any]] = field(default_factory=dict)  # {name: {value: cell or cells}}
    query: str | None = None  # SQL, where the source is a database
    # The column that the rows will be split by. A store of decisions gives its time only as this.
    split_by: str | None = field(default=None, compare=False)

    def __post_init__(self) -> None:
        choices = [("decimal mark", self.decimal, DECIMALS), ("date order", self.dates, DATE_ORDERS)]
        for what, choice, known in (*choices, *(("column type", t, TYPES) for t in self.types.values())):
            if choice is not None and choice not in known:
                raise KbshellError(f"`{choice}` is no {what}. Choose from {listing(map(repr, known))}.")
        if self.separator is not None and (len(self.separator.encode()) != 1 or self.separator in '"\r\n'):
            raise KbshellError(f"The separator must be one plain character, not {self.separator!r}.")
        for name in ("missing", "ignore"):
            if isinstance(getattr(self, name), str):
                object.__setattr__(self, name, (getattr(self, name),))


class ReadKeywords(TypedDict, total=False):
    """The fields of `ReadOptions`, for functions that take them as `**reading: Unpack[ReadKeywords]`."""

    sheet: str | int | None
    query: str | None
    encoding: str | None
    separator: str | None
    header_row: int | None
    decimal: str | None
    dates: str | None
    missing: Sequence[str] | None
    keep_case: bool
    types: Mapping[str, str]
    ignore: Sequence[str]
    columns: Mapping[str, str]
    values: Mapping[str, Mapping[Value, Any]]


AS_FOUND = ReadOptions()
