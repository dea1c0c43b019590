"""Tells the long tail of a skewed target, which belongs to its mean, from wild values, which do not."""

from collections.abc import Callable

import numpy as np

from kbshell.learning.core import knobs
from kbshell.learning.core.coding import Degrees

NO_OUTLIERS = 1e6  # a limit that no error reaches
HARMLESS = 0.03  # the bias, in units of the noise, that discounting great errors may cause
FEW = 4  # rows, which are too few to show the shape of a tail
FORETOLD = 4.0  # standard errors, by which a premise must go with the errors that stand apart


def outlier_limit(errors: Degrees, features: Callable[[], Degrees]) -> float:
    """The size beyond which an error is taken to be wild. Both are in units of the usual errors' noise.

    A real tail thins out steadily. Errors that stand apart from it are real only if a premise foretells them.
    """
    sizes, limit = np.abs(errors), knobs.OUTLIER
    if abs(float(np.mean(errors - np.clip(errors, -limit, limit)))) < HARMLESS:
        return limit
    while FEW <= (beyond := np.count_nonzero(sizes > limit)) >= 2 * np.count_nonzero(sizes > 2 * limit):
        limit *= 2
    if beyond >= FORETOLD**2 and _is_foretold(sizes > limit, features()):
        return NO_OUTLIERS
    return limit


def _is_foretold(happens: np.ndarray, features: Degrees) -> bool:
    """By a score test. Its variance is that of the rows where it happens, so one row proves nothing."""
    offsets = features[:, happens] - features.mean(axis=1, keepdims=True)
    variances = np.maximum((offsets**2).sum(axis=1), features.var(axis=1) * offsets.shape[1])
    return bool((offsets.sum(axis=1) ** 2 > FORETOLD**2 * variances).any())
