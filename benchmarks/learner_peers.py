"""Other programs' classifiers. Each gives its accuracy and CPU seconds to learn, or None if it cannot."""

import json
import os
import re
import subprocess
import tempfile
import time
import warnings
from pathlib import Path

import numpy as np

from kbshell.data.table import Nominal

WEKA = "/usr/share/java/weka.jar"
ORANGE_ROWS = 3000  # beyond them, its CN2 takes minutes


def write_arff(examples, path):
    """Names and values become numbered ones, so that nothing needs quoting."""
    lines, cells = ["@relation table"], []
    for place, column in enumerate([*examples.inputs, examples.target]):
        nominal = isinstance(column, Nominal)
        kind = (
            "{" + ",".join(f"v{code}" for code in range(len(column.values))) + "}" if nominal else "numeric"
        )
        lines.append(f"@attribute a{place} {kind}")
        known = np.char.add("v", column.codes.astype(str)) if nominal else column.numbers.astype(str)
        cells.append(np.where(column.missing, "?", known))
    path.write_text("\n".join([*lines, "@data", *map(",".join, zip(*cells))]) + "\n")


def weka(classifier):
    name, *options = classifier.replace("~", "weka.classifiers.").split()

    def run(train, test):
        with tempfile.TemporaryDirectory() as folder:
            write_arff(train, Path(folder, "train.arff"))
            write_arff(test, Path(folder, "test.arff"))
            command = ["java", "-cp", WEKA, name, "-o", "-t", "train.arff", "-T", "test.arff", *options]
            before = np.array(os.times())
            report = subprocess.run(command, cwd=folder, capture_output=True, text=True).stdout
            _, _, user, system, wall = os.times() - before
        if not (right := re.findall(r"Correctly Classified Instances +(\d+)", report)):
            return None
        # Weka reports wall time, of which a busy machine gave it only a share.
        seconds = float(re.search(r"to build model: ([\d.]+)", report)[1]) * min(1, (user + system) / wall)
        return int(right[-1]) / len(test), seconds

    return run


def scikit_learn(classifier):
    """Numbers are standardised with their mean where missing, and values are one-hot."""

    def run(train, test):
        from sklearn.compose import make_column_transformer
        from sklearn.impute import SimpleImputer
        from sklearn.pipeline import make_pipeline
        from sklearn.preprocessing import OneHotEncoder, StandardScaler

        nominal = np.array([isinstance(column, Nominal) for column in train.inputs])
        encoder = make_column_transformer(
            (OneHotEncoder(handle_unknown="ignore", sparse_output=False), nominal),
            (make_pipeline(SimpleImputer(), StandardScaler()), ~nominal),
        )
        with warnings.catch_warnings(action="ignore"):
            start = time.process_time()
            model = make_pipeline(encoder, classifier).fit(matrix(train), train.target.codes)
            seconds = time.process_time() - start
            return model.score(matrix(test), test.target.codes), seconds

    return run


def matrix(examples):
    return np.column_stack(
        [each.codes if isinstance(each, Nominal) else each.numbers for each in examples.inputs]
    )


_ORANGE = """
import json, sys, time, numpy, Orange
from Orange.data import ContinuousVariable, DiscreteVariable, Domain, Table
for line in sys.stdin:
    sizes, train, test = json.loads(line)
    columns = [
        DiscreteVariable(f"a{at}", [*map(str, range(size))]) if size else ContinuousVariable(f"a{at}")
        for at, size in enumerate(sizes)
    ]
    train, test = (
        Table.from_numpy(Domain(columns[:-1], columns[-1]), cells[:, :-1], cells[:, -1])
        for cells in map(numpy.array, (train, test))
    )
    start = time.process_time()
    model = getattr(Orange.classification, sys.argv[1])()(train)
    seconds = time.process_time() - start
    print(json.dumps([(model(test) == test.Y).mean(), seconds]), flush=True)
"""


def orange(python, learner):
    """Orange runs in an environment of its own, since it pins its dependencies."""

    def cells(examples):
        missing = np.column_stack([column.missing for column in examples.inputs])
        return np.column_stack([np.where(missing, np.nan, matrix(examples)), examples.target.codes]).tolist()

    def run(train, test):
        if len(train) > ORANGE_ROWS:
            return None
        sizes = [len(getattr(column, "values", ())) for column in [*train.inputs, train.target]]
        print(json.dumps([sizes, cells(train), cells(test)]), file=worker.stdin, flush=True)
        return json.loads(worker.stdout.readline())

    command = [python, "-c", _ORANGE, learner]
    worker = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
    return run
