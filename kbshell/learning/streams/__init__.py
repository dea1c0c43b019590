"""Learning from a stream whose concept may change."""

from kbshell.learning.registry import Method

METHODS = (
    Method(
        "adaptive",
        f"{__name__}.adaptive:Adaptive",
        "Weighted rules that follow drift and recall contexts: the default of `stream`.",
        incremental=True,
    ),
)
