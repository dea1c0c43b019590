"""IB1, IB2 and IB3 against their published behaviour."""

import numpy as np

from tests.learning.classics.tables import accuracy, beliefs, disc, examples_of, fit


def test_ib1_is_the_nearest_neighbour():
    train, test = (
        examples_of([row | {"y": 90 * row["y"]} for row in disc(200, seed, 0.3)]) for seed in (0, 1)
    )
    known, asked = (np.column_stack([each.numbers for each in part.inputs]) for part in (train, test))
    distances = np.linalg.norm((asked[:, None] - known) / np.ptp(known, axis=0), axis=2)
    expected = train.target.codes[distances.argmin(axis=1)]
    assert (fit("ib1", train).beliefs(test.inputs).argmax(axis=1) == expected).all()


def test_ib2_keeps_few_examples_of_clean_data():
    model, test = fit("ib2", examples_of(disc(500, 0))), examples_of(disc(200, 1))
    assert len(model.kept) < 100
    assert accuracy(model, test) > 0.9
    assert beliefs(model, test).min() > 0


def test_under_label_noise_ib3_stores_far_less_and_beats_ib2():
    train, test = examples_of(disc(800, 10, noise=0.15)), examples_of(disc(300, 11))
    ib2, ib3 = fit("ib2", train), fit("ib3", train)
    assert len(ib3.kept) < len(ib2.kept) / 2
    assert accuracy(ib3, test) > accuracy(ib2, test) + 0.1
