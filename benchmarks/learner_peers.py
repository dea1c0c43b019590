"""Other programs' classifiers. Each takes training and test examples, and gives accuracy and seconds to learn."""

import json
import re
import subprocess
import tempfile
import time
import warnings
from pathlib import Path

import numpy as np

from kbshell.data.table import Nominal

WEKA = "/usr/share/java/weka.jar"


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


def on_files(command, train, test):
    with tempfile.TemporaryDirectory() as folder:
        paths = Path(folder, "train.arff"), Path(folder, "test.arff")
        for examples, path in zip((train, test), paths):
            write_arff(examples, path)
        return subprocess.run(command(*paths), capture_output=True, text=True, check=True).stdout


def weka(classifier):
    name, *options = classifier.replace("~", "weka.classifiers.").split()

    def run(train, test):
        java = ["java", "-XX:+UseSerialGC", "-cp", WEKA, name, "-o"]
        report = on_files(lambda *paths: [*java, "-t", paths[0], "-T", paths[1], *options], train, test)
        right = re.findall(r"Correctly Classified Instances +(\d+)", report)[-1]
        return int(right) / len(test), float(re.search(r"to build model: ([\d.]+)", report)[1])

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
            start = time.perf_counter()
            model = make_pipeline(encoder, classifier).fit(matrix(train), train.target.codes)
            seconds = time.perf_counter() - start
            return model.score(matrix(test), test.target.codes), seconds

    return run


def matrix(examples):
    return np.column_stack(
        [each.codes if isinstance(each, Nominal) else each.numbers for each in examples.inputs]
    )


_ORANGE = """
import json, sys, time, numpy, Orange
from Orange.data import ContinuousVariable, DiscreteVariable, Domain, Table
sizes, train, test = json.load(sys.stdin)
columns = [
    DiscreteVariable(f"a{at}", [*map(str, range(size))]) if size else ContinuousVariable(f"a{at}")
    for at, size in enumerate(sizes)
]
train, test = (
    Table.from_numpy(Domain(columns[:-1], columns[-1]), cells[:, :-1], cells[:, -1])
    for cells in map(numpy.array, (train, test))
)
start = time.perf_counter()
model = getattr(Orange.classification, sys.argv[1])()(train)
seconds = time.perf_counter() - start
print(json.dumps([(model(test) == test.Y).mean(), seconds]))
"""


def orange(python, learner):
    """Orange runs in an environment of its own, since it pins its dependencies."""

    def cells(examples):
        missing = np.column_stack([column.missing for column in examples.inputs])
        return np.column_stack([np.where(missing, np.nan, matrix(examples)), examples.target.codes]).tolist()

    def run(train, test):
        sizes = [len(getattr(column, "values", ())) for column in [*train.inputs, train.target]]
        given = json.dumps([sizes, cells(train), cells(test)])
        done = subprocess.run(
            [python, "-c", _ORANGE, learner], input=given, capture_output=True, text=True, check=True
        )
        return json.loads(done.stdout)

    return run
