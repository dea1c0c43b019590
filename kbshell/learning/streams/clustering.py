"""`cluster`: a hierarchy of concepts from a table with no target."""

from collections.abc import Mapping
from typing import Any, NamedTuple, cast

import numpy as np

from kbshell.data.options import AS_FOUND, ReadOptions, Source
from kbshell.data.reading import read_table
from kbshell.data.sheet import find_header
from kbshell.data.table import Nominal
from kbshell.errors import KbshellError
from kbshell.learning.learner import Examples
from kbshell.learning.screening import as_classes, screened
from kbshell.learning.settings import configured
from kbshell.learning.streams.cobweb import Cobweb, Hierarchy
from kbshell.learning.streams.outlines import Outline, drawing, outline
from kbshell.progress import Monitor, Warner


class Clustering(NamedTuple):
    tree: Outline
    paths: list[list[int]]  # for each row, the child that it goes to at each level, from 1

    def __str__(self) -> str:
        return drawing(self.tree)


def cluster(
    data: Source,
    label: str | None = None,
    *,
    levels: int | None = None,
    options: ReadOptions = AS_FOUND,
    settings: Mapping[str, Any] | None = None,
    seed: int = 0,
    monitor: Monitor | None = None,
) -> Clustering:
    """COBWEB's hierarchy, to as many `levels` as fit a page. A `label` column is only counted in it.

    >>> kbshell.cluster("penguins.csv", label="species", levels=1).tree.size
    344
    """
    monitor = monitor or Warner()
    learner = cast(Cobweb, configured("cobweb", settings or {}, seed))
    table = read_table(data, options, monitor)
    if not len(table):
        raise KbshellError("There is nothing to cluster: the table has no rows.")
    labels = Nominal("", np.zeros(len(table), np.int32), ("?",))
    if label is not None:
        labels = as_classes(table[find_header(label, table.columns) or label])
        codes = np.where(labels.missing, len(labels.values), labels.codes)
        labels = Nominal(labels.name, codes, (*labels.values, "?"))
    examples = screened(Examples(table.without(labels.name), labels), monitor, predicts=False)
    hierarchy: Hierarchy = learner.fit(examples, monitor)
    if monitor.should_stop():
        monitor.note("Clustering was stopped early: the tree holds only the rows that it had taken in.")
    rows = hierarchy.schema.encode(examples.inputs)
    tree = outline(hierarchy, levels)
    return Clustering(tree, [[place + 1 for place in hierarchy.path(row, tree.depth)] for row in rows])
