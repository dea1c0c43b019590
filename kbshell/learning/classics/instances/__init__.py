"""Instance-based learners: keep examples, and answer as the nearest one does."""

from kbshell.learning.registry import Method

METHODS = (
    Method(
        "ib1", f"{__name__}.ib:IB1", "The nearest neighbour among all examples: for ragged boundaries.", True
    ),
    Method(
        "ib2", f"{__name__}.ib:IB2", "Keeps only the examples that it got wrong: small, for clean data.", True
    ),
    Method(
        "ib3",
        f"{__name__}.ib:IB3",
        "IB2 that drops examples with a poor record: small, and bears noise.",
        True,
    ),
)
MODELS = {"instances": f"{__name__}.ib:Instances"}
