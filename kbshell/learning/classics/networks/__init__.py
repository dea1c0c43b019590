"""Neural networks."""

from kbshell.learning.registry import Method

METHODS = (
    Method(
        "perceptron",
        f"{__name__}.backprop:Perceptron",
        "One neuron for each class: when the columns' effects simply add up.",
        incremental=True,
    ),
    Method(
        "backprop",
        f"{__name__}.backprop:Backprop",
        "A network with a hidden layer: for smooth boundaries, where no reasons need be given.",
        incremental=True,
    ),
    Method(
        "cascade",
        f"{__name__}.cascade:Cascade",
        "A network that finds its own size, a hidden neuron at a time.",
    ),
)
MODELS = {"network": f"{__name__}.backprop:FeedForward", "cascade": f"{__name__}.cascade:CascadeNetwork"}
