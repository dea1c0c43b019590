"""The classic learners beside Weka, scikit-learn and Orange, and their time on adult.csv.

python -m benchmarks.learners DATA [--full] [--orange PYTHON] [--only METHOD,METHOD]
"""

import time
from functools import cache

import numpy as np
from sklearn.linear_model import LogisticRegression, Perceptron
from sklearn.neural_network import MLPClassifier
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier

import kbshell
from benchmarks.harness import KBSHELL, Cost, arguments, duration, process, ratio, table, timed
from benchmarks.learner_peers import orange, scikit_learn, weka
from kbshell.learning.classics.ensembles.members import described
from kbshell.learning.preparing import read_examples
from kbshell.learning.validation import beliefs_of, stratified_folds
from kbshell.progress import Monitor

# Some default settings were chosen on the small tables, and none on the large ones.
SMALL = [
    "breast-cancer",
    "car",
    "credit-g",
    "hepatitis",
    "pima",
    "soybean",
    "tic-tac-toe",
    "titanic",
    "vehicle",
    "vote",
]
LARGE = ["adult", "hypothyroid", "mushroom", "phoneme", "splice"]
QUICK = ["car", "credit-g"]
STACK = "~meta.Stacking -X 5 -M ~functions.Logistic -B ~trees.J48 -B ~bayes.NaiveBayes"


def pairings(python_with_orange):
    """Each method with the peers that have it, or the nearest to it."""
    cn2 = {"Orange CN2": orange(python_with_orange, "CN2Learner")} if python_with_orange else {}
    return {
        "id3": {"Weka J48": weka("~trees.J48")},
        "id3 criterion=ratio": {"Weka J48": weka("~trees.J48")},
        "id3 prune=no": {"Weka Id3": weka("~trees.Id3")},
        "id3 prune=no binary=yes": {
            "scikit-learn's binary tree": scikit_learn(
                DecisionTreeClassifier(criterion="entropy", random_state=0)
            ),
        },
        "cn2": cn2,
        "bayes": {"Weka NaiveBayes -D": weka("~bayes.NaiveBayes -D")},
        "tan": {"Weka BayesNet TAN": weka("~bayes.BayesNet -D -Q ~bayes.net.search.local.TAN")},
        "perceptron": {
            "scikit-learn Perceptron": scikit_learn(Perceptron()),
            "scikit-learn LogisticRegression": scikit_learn(LogisticRegression()),
        },
        "backprop": {"scikit-learn MLPClassifier": scikit_learn(MLPClassifier(random_state=0))},
        "svm": {"scikit-learn SVC": scikit_learn(SVC())},
        "bagging": {"Weka Bagging of J48": weka("~meta.Bagging -W ~trees.J48")},
        "adaboost": {"Weka AdaBoostM1 of J48": weka("~meta.AdaBoostM1 -W ~trees.J48")},
        "stacking bases=id3,bayes": {"Weka Stacking of the same": weka(STACK)},
    } | {
        name: {}
        for name in (
            "id4",
            "id5r",
            "aq",
            "yails",
            "primerose",
            "apriori",
            "cascade",
            "svm form=incremental",
            "stacking",
            "expertise",
        )
    }


def ours(method):
    def run(train, test):
        start = time.process_time()
        try:
            model = described(method).fit(train, Monitor())
        except kbshell.KbshellError:
            return None
        seconds = time.process_time() - start
        return np.mean(
            beliefs_of(model, test.inputs, test.target.values).argmax(axis=1) == test.target.codes
        ), seconds

    return run


@cache
def folds(path, count):
    examples = read_examples(path)
    splits = stratified_folds(examples.target.codes)[:count]
    return [(examples.take(train), examples.take(test)) for train, test in splits]


def measured(run, tables):
    """Accuracy and seconds on each table, as the means over its folds."""
    results = {name: [run(*fold) for fold in parts] for name, parts in tables.items()}
    return {name: np.mean(each, axis=0) for name, each in results.items() if None not in each}


def side_by_side(pairs, tables):
    for method, peers in pairs.items():
        own = measured(ours(method), tables)
        adult = duration(own["adult"][1]) if "adult" in own else "–"
        if own and not peers:
            yield method, "", len(own), f"{np.mean([*own.values()], axis=0)[0]:.1%}", "", "", "", adult
        for name, peer in peers.items():
            other = measured(peer, {name: tables[name] for name in own})
            if not other:
                continue
            mine, theirs = (np.mean([side[each] for each in other], axis=0) for side in (own, other))
            gap, worst = min((own[each][0] - other[each][0], each) for each in other)
            speed = ratio(Cost(mine[1]), Cost(theirs[1]))
            yield (
                method,
                name,
                len(other),
                f"{mine[0]:.1%}",
                f"{theirs[0]:.1%}",
                f"{100 * gap:+.1f} {worst}",
                speed,
                adult,
            )


def interfaces(folder):
    for name in ("hepatitis", "credit-g", "mushroom"):
        path = folder / f"{name}.csv"
        command, _ = process(*KBSHELL, "compare", path, "--methods", "id3,bayes", repeat=2)
        python, result = timed(lambda path=path: kbshell.compare(path, "id3,bayes"), repeat=2)
        yield name, f"{result.rows:,}", command, python


def main():
    def extend(parser):
        parser.add_argument("--orange", metavar="PYTHON", help="an interpreter that has Orange3")
        parser.add_argument("--only", help="these methods alone, with commas between them")

    given = arguments(__doc__, extend)
    if not given.data:
        return
    folder = given.data / "tabular"
    pairs = {
        method: peers
        for method, peers in pairings(given.orange).items()
        if not given.only or method.split()[0] in given.only.split(",")
    }
    studies = [("Ten small tables, five folds", SMALL, 5), ("Five large tables, one fold of five", LARGE, 1)]
    headers = ["Method", "Peer", "Tables", "Accuracy", "Peer's", "Worst gap", "Time to learn", "On adult"]
    for title, names, count in studies if given.full else [("Two small tables, one fold of five", QUICK, 1)]:
        table(
            title,
            headers,
            side_by_side(pairs, {name: folds(folder / f"{name}.csv", count) for name in names}),
        )
    table("compare --methods id3,bayes", ["Table", "Rows", "Command", "Python"], interfaces(folder))


if __name__ == "__main__":
    main()
