"""Learning from a stream whose concept may change."""

from kbshell.learning.registry import Method

DEFAULT_STREAM_METHOD = "adaptive"

METHODS = (
    Method(
        "adaptive",
        f"{__name__}.adaptive:Adaptive",
        "Weighted rules that follow drift and recall contexts: the default of `stream`.",
        incremental=True,
    ),
    Method(
        "flora", f"{__name__}.flora:Flora", "Rules true of a window of rows: for drift without noise.", True
    ),
    Method(
        "stagger",
        f"{__name__}.stagger:Stagger",
        "Weighted features that fade and recombine: for simple concepts that drift.",
        True,
    ),
    Method(
        "cobweb",
        f"{__name__}.cobweb:Cobweb",
        "A hierarchy of concepts, formed without labels: to explore.",
        True,
    ),
)
MODELS = {"hierarchy": f"{__name__}.cobweb:Hierarchy"}
