"""Cases in words: accuracy, refusals with whole intents held out, and speed against scikit-learn.

Add --model NAME to compare by meaning too. With --full, that is timed on 100,000 texts as well, which take
some minutes to embed. cbrkit is measured if --cbrkit names a Python that has it and nltk.
"""

import shutil
import subprocess
import tempfile
from pathlib import Path

import numpy as np
import polars as pl
from sklearn.neighbors import NearestNeighbors

import kbshell
from benchmarks.cases import per_query
from benchmarks.harness import Cost, arguments, ratio, table, timed
from kbshell.progress import Monitor

HELD_OUT, DRAWS, SIZE, QUERIES = 10, 3, 100_000, 15

# It gets sets of words, or the same vectors, ready made. The last of them is the query.
CBRKIT = """
import cbrkit, numpy, sys, time
if sys.argv[1].endswith(".npy"):
    measure, (*cases, query) = cbrkit.sim.embed.cosine(), numpy.load(sys.argv[1])
else:
    measure = cbrkit.sim.collections.jaccard()
    *cases, query = (set(line.lower().split()) for line in open(sys.argv[1]))
cases, retriever = dict(enumerate(cases)), cbrkit.retrieval.dropout(cbrkit.retrieval.build(measure), limit=10)
start = time.perf_counter()
cbrkit.retrieval.apply_query(cases, query, retriever)
print(time.perf_counter() - start)
"""


def outcomes(base, rows):
    """Whether each row's likeliest intent is right, and whether it is refused."""
    beliefs, refused = base.judged(kbshell.read_table(rows.select("text")))
    return np.array(base.classes)[beliefs.argmax(axis=1)] == rows["category"].to_numpy(), refused


def quality(train, test, folder, model):
    path = folder / "all.cases"
    path.unlink(missing_ok=True)
    with kbshell.import_cases(train, path, text_model=model, monitor=Monitor()) as base:
        right, refused = outcomes(base, test)
    shares = []
    for seed in range(DRAWS):
        unseen = np.random.default_rng(seed).permutation(sorted(set(train["category"])))[:HELD_OUT]
        with kbshell.CaseBase(shutil.copy(path, folder / "some.cases")) as base:
            base.forget(*np.flatnonzero(np.isin(train["category"], unseen)) + 1)
            base.tune(monitor=Monitor())
            is_new, dropped = np.isin(test["category"], unseen), outcomes(base, test)[1]
        shares.append((dropped[is_new].mean(), dropped[~is_new].mean()))
    figures = right.mean(), (right & ~refused).mean(), right[~refused].mean(), *np.mean(shares, axis=0)
    return model or "words", *(f"{each:.1%}" for each in figures)


def spliced(train):
    """Each text is the first half of one question and the second half of another of its intent."""
    random, groups = np.random.default_rng(0), train.partition_by("category", as_dict=True)
    rows = []
    for text, intent in train.sample(SIZE, with_replacement=True, seed=0).iter_rows():
        one, other = text.split(), groups[intent,]["text"][int(random.integers(len(groups[intent,])))].split()
        rows.append((" ".join(one[: len(one) // 2] + other[len(other) // 2 :]), intent))
    return pl.DataFrame(rows, ["text", "category"], orient="row")


def brute_force(vectors):
    """The vectors have unit length, so both metrics find the same cases, and the faster counts."""
    searches = [
        NearestNeighbors(n_neighbors=10, algorithm="brute", metric=metric).fit(vectors)
        for metric in ("cosine", "euclidean")
    ]
    return min(per_query(each.kneighbors, [vectors[[row]] for row in range(5)]) for each in searches)


def speed(cases, asked, folder, model, cbrkit):
    """No side's time includes embedding the query. With a model, cbrkit compares only its vectors."""
    (path := folder / "large.cases").unlink(missing_ok=True)
    importing, base = timed(
        lambda: kbshell.import_cases(cases, path, text_model=model, monitor=Monitor()), repeat=1
    )
    ours, measure = per_query(lambda text: base.solve({"text": text}), asked), base.reasoner.texts["text"]
    vectors = measure.meanings.vectors if model else measure.words.vectors
    theirs = brute_force(vectors)
    brute = f"{theirs} ({ratio(ours, theirs)})"
    if model:  # we search both the vectors and the words, which takes scikit-learn two searches
        both = Cost(theirs.seconds + brute_force(measure.words.vectors).seconds)
        brute = f"{both} ({ratio(ours, both)}); the model's vectors alone {brute}"
    peer = "not run"
    if cbrkit:
        if model:
            np.save(given := folder / "vectors.npy", vectors)
        else:
            (given := folder / "texts").write_text("\n".join([*cases["text"], asked[0]]))
        done = subprocess.run([cbrkit, "-c", CBRKIT, given], capture_output=True, check=True)
        peer = f"{(cost := Cost(float(done.stdout.split()[-1])))} ({ratio(ours, cost)})"
    new = iter(asked)
    again, _ = timed(lambda: base.retain(base.solve({"text": next(new)}), cases["category"][0]))
    base.close()
    return model or "words", ours, brute, peer, again, importing


def width(columns, folder):
    random = np.random.default_rng(0)
    cells = {
        f"c{at}": random.random(200) if at % 2 else random.choice([*"abcd"], 200) for at in range(columns)
    }
    pl.DataFrame(cells | {"y": random.choice(["p", "q"], 200)}).write_csv(data := folder / "wide.csv")
    cost, _ = timed(lambda: kbshell.import_cases(data, folder / f"{columns}", monitor=Monitor()), repeat=1)
    return f"{columns:,}", cost


def main():
    def more(parser):
        parser.add_argument("--model", metavar="NAME")
        parser.add_argument("--cbrkit", metavar="PYTHON")

    given = arguments(__doc__, more)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        table("Importing 200 rows", ["Columns", "Time"], (width(each, folder) for each in (50, 500, 5000)))
        if given.data:
            train, test = (pl.read_csv(given.data / f"text/banking-{part}.csv") for part in ("train", "test"))
            headers = ["By", "solve", "scikit-learn", "cbrkit", "solve and retain", "import"]
            cases, asked = spliced(train), test["text"][:: len(test) // QUERIES]
            models = dict.fromkeys([None, given.model if given.full else None])
            rows = (speed(cases, asked, folder, model, given.cbrkit) for model in models)
            table(f"One query on {SIZE:,} texts", headers, rows)
            headers = [
                "By",
                "Likeliest right",
                "Proposed and right",
                "Of proposals",
                "New refused",
                "Known refused",
            ]
            models = dict.fromkeys([None, given.model])
            table("Banking questions", headers, (quality(train, test, folder, model) for model in models))


if __name__ == "__main__":
    main()
