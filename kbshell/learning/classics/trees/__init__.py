"""Decision trees, grown at once or example by example."""

from kbshell.learning.registry import Method

METHODS = (
    Method("id3", f"{__name__}.id3:ID3", "A pruned decision tree: when one path of questions should decide."),
    Method(
        "id4",
        f"{__name__}.restructuring:ID4",
        "A tree for a stream that regrows a subtree once another attribute is better.",
        incremental=True,
    ),
    Method(
        "id5r",
        f"{__name__}.restructuring:ID5R",
        "A tree for a stream that is ID3's whatever the order of the examples.",
        incremental=True,
    ),
)
