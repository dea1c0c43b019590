"""Learning classifier systems: rules that evolve from an environment's rewards."""

from kbshell.learning.registry import Method

METHODS = (
    Method(
        "xcs", f"{__name__}.tabular:TableXCS", "Rules evolved by XCS: for classes that hang on interactions."
    ),
)

# The methods of `evolve`.
AGENTS = {
    "xcs": f"{__name__}.xcs:XCS",
    "michigan": f"{__name__}.michigan:Michigan",
    "animat": f"{__name__}.animat:Animat",
    "pittsburgh": f"{__name__}.generations:Pittsburgh",
    "q-learning": f"{__name__}.qlearning:QTable",
    "neural": f"{__name__}.generations:NeuralAgent",
}
