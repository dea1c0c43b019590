"""Streams whose concept changes, from river's generators, as lists of (case, label)."""

import math
import random
from itertools import product

from river.datasets import synth

ROWS = 20_000
GENERATORS = {
    "STAGGER": lambda concept, seed: synth.STAGGER(concept, seed=seed),
    "SEA": lambda concept, seed: synth.SEA(concept, noise=0.1, seed=seed),
    "Agrawal": lambda concept, seed: synth.Agrawal(concept, seed=seed),
}
CONCEPTS = {"STAGGER": (0, 1, 2, 0), "SEA": (0, 1, 2, 3), "Agrawal": (0, 1, 2, 3)}


def drifting(name, seed, rows=ROWS, width=0, concepts=None):
    """Equal stretches of some concepts. With a `width`, each gives way to the next over so many rows."""
    concepts = concepts or CONCEPTS[name]
    sources = [iter(GENERATORS[name](concept, 100 * seed + at)) for at, concept in enumerate(concepts)]
    chance, stream = random.Random(seed), []
    for row in range(rows):
        share = chance.uniform(1e-9, 1)
        blurred = row + width / 4 * math.log(share / (1 - share))
        case, label = next(sources[min(max(int(blurred * len(sources) // rows), 0), len(sources) - 1)])
        stream.append(({str(key): value for key, value in case.items()}, int(label)))
    return stream


def protocol(seed):
    """Schlimmer and Granger's 120 examples, with a new concept after each 40."""
    values = ("small", "medium", "large"), ("red", "green", "blue"), ("circle", "square", "triangle")
    objects, chance, stream = [*product(*values)], random.Random(seed), []
    for row in range(120):
        size, colour, shape = chance.choice(objects)
        concepts = (
            size == "small" and colour == "red",
            colour == "green" or shape == "circle",
            size != "small",
        )
        stream.append(({"size": size, "colour": colour, "shape": shape}, int(concepts[row // 40])))
    return stream
