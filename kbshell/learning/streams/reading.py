"""The reading options that a stream remembers, so that it reads on as it began."""

from dataclasses import dataclass, fields, replace

from kbshell.data.options import AS_FOUND, ReadOptions
from kbshell.model import Value

_OF_ONE_FILE = ("sheet", "encoding", "separator", "header_row", "query")


@dataclass
class RememberedOptions:
    """What cells mean holds for every source. Where they are found holds only for the same `source`."""

    source: str = ""
    sheet: Value | None = None
    encoding: str | None = None
    separator: str | None = None
    header_row: int | None = None
    query: str | None = None
    decimal: str | None = None
    dates: str | None = None
    missing: list[str] | None = None
    keep_case: bool = False

    def completing(self, options: ReadOptions, source: str) -> ReadOptions:
        """The options, with these in place of those that were not given."""
        names = (name for name in _REMEMBERED if source == self.source or name not in _OF_ONE_FILE)
        left_out = (name for name in names if getattr(options, name) == getattr(AS_FOUND, name))
        return replace(options, **{name: getattr(self, name) for name in left_out})

    @classmethod
    def of(cls, options: ReadOptions, source: str) -> "RememberedOptions":
        return cls(source, **{name: getattr(options, name) for name in _REMEMBERED})


_REMEMBERED = [each.name for each in fields(RememberedOptions) if each.name != "source"]
