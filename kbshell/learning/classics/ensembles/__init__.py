"""Ensembles of the models that other methods learn."""

from kbshell.learning.registry import Method

METHODS = (
    Method(
        "bagging",
        f"{__name__}.voting:Bagging",
        "Models from resampled rows, averaged: to steady an unstable method.",
    ),
    Method(
        "adaboost",
        f"{__name__}.voting:AdaBoost",
        "Models that each attend to earlier mistakes: for data with little noise.",
    ),
    Method(
        "stacking",
        f"{__name__}.meta:Stacking",
        "Several methods, and a model that learns how to combine them.",
    ),
    Method(
        "expertise",
        f"{__name__}.meta:Expertise",
        "Several methods, of which the likeliest to be right takes each case.",
    ),
)
MODELS = {
    "average": f"{__name__}.voting:Average",
    "vote": f"{__name__}.voting:Vote",
    "stack": f"{__name__}.meta:Stack",
    "panel": f"{__name__}.meta:Panel",
}
