"""Support vector machines."""

from kbshell.learning.registry import Method

METHODS = (
    Method(
        "svm",
        f"{__name__}.svm:SVM",
        "A support vector machine: for many columns and a few thousand rows.",
        incremental=True,
    ),
)
MODELS = {"svm": f"{__name__}.svm:Machine"}
