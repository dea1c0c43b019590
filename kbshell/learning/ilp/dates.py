"""The month, the weekday and the days between two dates of a row, as relations for the search.

Those take the place of thresholds on a calendar date, which all later cases would pass.
"""

from collections.abc import Collection, Iterator
from typing import NamedTuple

import numpy as np

from kbshell.data.table import Series, Table
from kbshell.learning.dates import DateParts


class DateFormula(NamedTuple):
    """A function of a row's dates. Its relation leads to the result from the `key`, or else from them."""

    table: str
    key: str | None
    function: str
    dates: tuple[str, ...]


def date_relations(
    name: str, table: Table, key: Series | None, kept: Collection[str]
) -> Iterator[tuple[DateFormula, list[Series]]]:
    """Each with its columns. The `kept` dates stay as they are."""
    found = DateParts.of(table, kept)
    computed = found.applied(table)
    for part, (function, dates) in found.parts.items():
        if key is not None:
            yield DateFormula(name, key.name, function, dates), [key, computed[part]]
            continue
        columns = Table([*(table[each] for each in dates), computed[part]])
        cells = np.nan_to_num([each.numbers for each in columns], nan=np.inf)  # type: ignore[union-attr]
        firsts = np.unique(cells, axis=1, return_index=True)[1]
        yield DateFormula(name, None, function, dates), list(columns.take(firsts))
