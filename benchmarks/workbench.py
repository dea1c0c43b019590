"""Editing, completion and `check` on large bases, and how many questions a consultation asks."""

import random
import tempfile
import warnings
from pathlib import Path

import kbshell
from benchmarks.engine import Layered
from benchmarks.harness import KBSHELL, arguments, process, ratio, table, timed
from kbshell.data.matching import read_for
from kbshell.model import atoms, conjuncts, names_read
from kbshell.shell.completion import Suggester
from kbshell.shell.session import Session


def rivals(size):
    """Logical rules for one goal that overlap at random: the most pairs for `check` to compare."""
    draw = random.Random(0)

    def test(column):
        if column < 15:
            return f"a{column} = {draw.choice('pqrs')}"
        return f"x{column} {draw.choice(['>', '<='])} {draw.randrange(10_000)}"

    premises = (" and ".join(map(test, draw.sample(range(20), draw.randint(3, 6)))) for _ in range(size))
    rules = (f"if {premise} then c = {draw.choice('uvw')}." for premise in premises)
    return "\n".join(["goal c: one of u, v, w.", *rules])


def measure(shape, text, folder):
    path = folder / "rules.kb"
    path.write_text(text)
    session = Session()
    kb = session.base = kbshell.load(path)
    case, suggester, lines = kb.consult(), Suggester(session), iter(range(2, 99))
    suggester.suggest("help")  # imports the verbs

    def answer():
        case.tell(case.next_question(), None)
        return case.next_question()

    def edit_and_ask():
        kb.disable(next(lines))
        return case.next_question()

    case.next_question()
    return (
        f"{shape}, {kb.size.rules:,}",
        timed(lambda: suggester.suggest("if a1 = p and n"))[0],
        timed(answer)[0],
        timed(lambda: kb.disable(next(lines)))[0],
        timed(edit_and_ask)[0],
        timed(kb.check, repeat=1)[0],
        process(*KBSHELL, "check", path, repeat=1, statuses=(0, 1))[0],
    )


def against_clips(size, folder):
    layered = Layered(size)
    kb, environment = kbshell.parse(layered.kb()), layered.clips(folder)
    case = kb.run(layered.answers)
    layered.run_clips(environment)
    ours, _ = timed(lambda: (kb.add("if n0_0 then n1_0 (0.6)."), case.belief(layered.goal)))
    theirs, _ = timed(
        lambda: (environment.build("(defrule new (n0_0) => (assert (n1_0)))"), environment.run())
    )
    return f"{size:,}", ours, theirs, ratio(ours, theirs)


def depth_first(kb, goal, row):
    """MYCIN's order on a learned base: every rule in turn, each up to its first condition that fails."""
    premises = [conjuncts(rule.premise) for rule, _ in goal.rules if rule.conditional]
    tests = [test for premise in premises for test in premise]
    holds = dict(zip(tests, kb.run(row).state().signals(tests)[:, 0] > 0))
    asked = set()
    for premise in premises:
        for test in premise:
            asked.update(name for atom in atoms(test) for name in names_read(atom))
            if not holds[test]:
                break
    return len(asked)


def replay(path, count):
    """The mean number of questions, ours and depth-first, and the rows on which `predict` disagrees."""
    kb = kbshell.learn(path)
    goal = kb.theory.vocabulary[kb.goals[0]]
    inputs, predicted = read_for(kb.theory, path, goal=goal.name).inputs, kb.predict(path)["prediction"]
    chosen = random.Random(0).sample(range(len(inputs)), min(count, len(inputs)))
    ours = theirs = differing = 0
    for number in chosen:
        row, case = inputs.row(number), kb.consult()
        while question := case.next_question():
            case.tell(question, row[question])
        ours += len(case.answers)
        theirs += depth_first(kb, goal, row)
        differing += str(case.decision(goal.name)) != str(predicted[number])
    return ours / len(chosen), theirs / len(chosen), differing


def questions(folder, count):
    results = {path.stem: replay(path, count) for path in sorted(folder.glob("tabular/*.csv"))}
    results["all"] = tuple(map(sum, zip(*results.values())))
    for name, (ours, theirs, differing) in results.items():
        yield name, f"{ours:.1f}", f"{theirs:.1f}", f"{ours / theirs:.2f}", differing


def main():
    options = arguments(__doc__)
    warnings.simplefilter("ignore")
    sizes = (100, 1000, 10_000, 100_000)[: 4 if options.full else 3]
    shapes = {"layered, weighted": lambda size: Layered(size).kb(), "one goal, logical": rivals}
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        table(
            "The workbench",
            [
                "Rules",
                "Completion",
                "Answer and next question",
                "Edit",
                "Edit and next question",
                "`check`",
                "`kbshell check`",
            ],
            (measure(shape, make(size), folder) for shape, make in shapes.items() for size in sizes),
        )
        table(
            "Add a rule to a running case, and read a goal",
            ["Rules", "kbshell", "CLIPS, without weights", ""],
            (against_clips(size, folder) for size in sizes[:3]),
        )
    if options.data:
        table(
            "Questions for each case",
            ["Table", "kbshell", "Depth-first", "Share", "Decisions unlike `predict`'s"],
            questions(options.data, 2000 if options.full else 150),
        )


if __name__ == "__main__":
    main()
