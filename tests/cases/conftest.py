import itertools

import pytest

import kbshell
from kbshell.progress import Monitor


@pytest.fixture
def make(tmp_path):
    """Makes a case base from columns and the text of its rules, with equal weights unless asked to learn."""
    numbers, bases = itertools.count(), []

    def make(data, rules="", learn=False, **choices):
        number = next(numbers)
        (path := tmp_path / f"{number}.kb").write_text(rules)
        choices = {"monitor": Monitor(), "rules": path, "learn": learn} | choices
        bases.append(kbshell.import_cases(data, tmp_path / f"{number}.cases", **choices))
        return bases[-1]

    yield make
    for base in bases:
        base.close()
