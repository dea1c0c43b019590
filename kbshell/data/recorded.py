"""The decisions in the service's store as a table."""

import json
from collections.abc import Sequence
from datetime import datetime
from typing import Any

from kbshell.data.sheet import find_header
from kbshell.data.store import Record, Store
from kbshell.errors import KbshellError, listing, option

# Each entity adds columns that are empty in all other rows.
FEW_COLUMNS, MOST_CELLS = 1000, 20_000_000


def recorded_columns(
    store: Store, base: str | None, records: Sequence[Record] | None = None, split_by: str | None = None
) -> dict[str, list[Any]]:
    """The decisions of one base, oldest first: the answers, and then the true outcomes.

    Their time is a column only if the rows are to be split by one that they lack, so no learner reads it.
    """
    base = base if base and records else _chosen(store, base)
    names, rows, times, goals = dict.fromkeys(store.inputs(base)), [], [], dict[str, None]()
    for record in store.all_records(base) if records is None else records:
        answers, outcome = json.loads(record.result)["answers"], json.loads(record.outcome or "{}")
        rows.append(answers | outcome)
        times.append(record.time)
        names |= dict.fromkeys(answers)  # those about entities, such as `birthday(ann)`
        goals |= dict.fromkeys(outcome)
    headers = [*(name for name in names if name not in goals), *goals]
    if len(headers) > FEW_COLUMNS and len(headers) * len(rows) > MOST_CELLS:
        raise KbshellError(
            f"The {len(rows):,} decisions of {base} name too many different entities to make one table."
        )
    columns = {name: [_cell(row.get(name)) for row in reversed(rows)] for name in headers}
    if split_by is None or find_header(split_by, headers):
        return columns
    moments = [datetime.fromisoformat(each).replace(tzinfo=None) for each in reversed(times)]
    return {"decision time" if find_header("time", headers) else "time": moments, **columns}


def _chosen(store: Store, base: str | None) -> str:
    if not (bases := sorted(store.counts())):
        raise KbshellError(f"{store} holds no decision yet.")
    if base not in bases and (base is not None or len(bases) > 1):
        raise KbshellError(
            f"{store} holds the decisions of {listing(bases)}. Choose one with {option('sheet')}."
        )
    return base or bases[0]


def _cell(answer: Any) -> Any:
    """A cell holds no degrees for values, so those that are more likely than not stand for them."""
    if isinstance(answer, dict):
        answer = [value for value, belief in answer.items() if belief > 0.5] or None
    return ("; ".join(map(str, answer)) or "none") if isinstance(answer, list) else answer
