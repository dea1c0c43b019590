"""Cases in words: accuracy, refusals with whole intents held out, and speed against scikit-learn.

Add --model NAME to compare by meaning too. cbrkit is measured if --cbrkit names a Python that has it.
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

CBRKIT = """
import cbrkit, sys, time
cases = dict(enumerate(open(sys.argv[1]).read().splitlines()))
jaccard = cbrkit.sim.collections.jaccard()
words = {key: set(text.lower().split()) for key, text in cases.items()}
retriever = cbrkit.retrieval.dropout(cbrkit.retrieval.build(jaccard), limit=10)
start = time.perf_counter()
cbrkit.retrieval.apply_query(words, set(sys.argv[2].lower().split()), retriever)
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


def speed(train, test, folder, cbrkit):
    """Each text is the first half of one question and the second half of another of its intent."""
    random, groups = np.random.default_rng(0), train.partition_by("category", as_dict=True)
    rows = []
    for text, intent in train.sample(SIZE, with_replacement=True, seed=0).iter_rows():
        one, other = text.split(), groups[intent,]["text"][int(random.integers(len(groups[intent,])))].split()
        rows.append((" ".join(one[: len(one) // 2] + other[len(other) // 2 :]), intent))
    cases, asked = (
        pl.DataFrame(rows, ["text", "category"], orient="row"),
        test["text"][:: len(test) // QUERIES],
    )
    importing, base = timed(
        lambda: kbshell.import_cases(cases, folder / "large", monitor=Monitor()), repeat=1
    )
    ours = per_query(lambda text: base.solve({"text": text}), asked)
    vectors = base.reasoner.texts["text"].words.vectors
    search = NearestNeighbors(n_neighbors=10, algorithm="brute", metric="cosine").fit(vectors)
    theirs = per_query(search.kneighbors, [vectors[[row]] for row in range(QUERIES)])
    peer = "not run"
    if cbrkit:
        (texts := folder / "texts").write_text("\n".join(cases["text"]))
        done = subprocess.run([cbrkit, "-c", CBRKIT, texts, asked[0]], capture_output=True, check=True)
        peer = f"{(cost := Cost(float(done.stdout.split()[-1])))} ({ratio(ours, cost)})"
    return f"{SIZE:,}", ours, f"{theirs} ({ratio(ours, theirs)})", peer, importing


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
            headers = ["Texts", "solve", "scikit-learn", "cbrkit", "import"]
            table("One query", headers, [speed(train, test, folder, given.cbrkit)])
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
