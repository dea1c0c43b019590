"""The forms that a task may take, its bias, and what the command does and says."""

import pytest

import kbshell
from kbshell import KbshellError

BIRDS = (
    "".join(f"bird(b{at}).\n" for at in range(12))
    + "penguin(b0). penguin(b1). penguin(b2). fish(f0). fish(f1).\n"
)
FLIES = [f"flies(b{at})" for at in range(3, 12)]
GROUNDED = ["flies(b0)", "flies(b1)", "flies(b2)", "flies(f0)", "flies(f1)"]
EXAMPLES = "".join(f"pos({each}).\n" for each in FLIES) + "".join(f"neg({each}).\n" for each in GROUNDED)
RULE = "flies(A) :- bird(A), \\+ penguin(A).\n"


def facts(atoms, prefix=""):
    return "".join(f"{prefix}{each}.\n" for each in atoms)


def literals_of(program):
    return sorted(program.strip(".\n").split(" :- ")[1].split(", "))


@pytest.mark.parametrize(
    "texts",
    [
        {"birds_kb": BIRDS + EXAMPLES},
        {"birds_kb": BIRDS + facts(FLIES) + facts(GROUNDED, "not ")},
        {"bk_pl": BIRDS, "exs_pl": EXAMPLES},
        {
            "bk_pl": "\ufeff" + BIRDS.replace("\n", "\r\n"),
            "exs_pl": "\ufeff% x\r\n" + EXAMPLES.replace("\n", "\r\n"),
        },
        {"birds_b": ":- [bk].", "bk_pl": BIRDS, "birds_f": facts(FLIES), "birds_n": facts(GROUNDED)},
    ],
)
def test_each_form_gives_a_base_that_stands_alone(files, cli, tmp_path, texts):
    figures = cli("induce", files(**texts).name, "-o", "out.kb", "--json").json
    assert (figures["clauses"], figures["literals"], figures["accuracy"]) == (1, 3, 1)
    assert literals_of(figures["program"]) == literals_of(RULE)
    text = (tmp_path / "out.kb").read_text()
    assert "flies(b" not in text
    assert str(tmp_path) not in text
    assert len(kbshell.load(tmp_path / "out.kb").query("flies(X)")) == 9


def test_the_facts_of_a_named_target_are_its_positives(files, induce):
    assert literals_of(induce(files(birds_kb=BIRDS + facts(FLIES)), "flies").program) == literals_of(RULE)


def test_a_popper_bias_is_honoured_and_the_rest_is_named(files, induce, listener):
    bias = """head_pred(flies, 1).
        kind(bird). kind(winged). body_pred(P, 1) :- kind(P). body_pred(wingd, 1).
        max_magic(2).
        :- clause(C), #count{V : var_type(C, V, ex)} != 1.
    """
    winged = facts(each.replace("flies", "winged") for each in (*FLIES, "flies(f0)", "flies(f1)"))
    able = facts(each.replace("flies", "able") for each in FLIES)
    induced = induce(files(bk_pl=BIRDS + winged + able, exs_pl=EXAMPLES, bias_pl=bias))
    assert literals_of(induced.program) == ["bird(A)", "winged(A)"]
    notes = "\n".join(listener.notes)
    assert "bias.pl:3: this part of the bias is not honoured: max_magic(2)." in notes
    assert "bias.pl:4: " in notes
    assert "`wingd/1`, which the background does not define. Did you mean `winged/1`?" in notes


def test_a_predicate_of_one_fact_names_a_constant(files, induce):
    colours = "".join(f"colour(x{at}, {'rgb'[at % 3]}).\n" for at in range(30))
    examples = "".join(f"{'neg' if at % 3 else 'pos'}(p(x{at})).\n" for at in range(30))
    task = files(
        bk_pl=colours + "red(r).",
        exs_pl=examples,
        bias_pl="head_pred(p,1). body_pred(colour,2). body_pred(red,1).",
    )
    assert induce(task).program == "p(A) :- red(B), colour(A, B).\n"
    assert induce(task, bias=False).program == "p(A) :- colour(A, r).\n"


def test_negation_is_the_last_resort_under_a_popper_bias(files, induce, listener):
    task = files(
        bk_pl=BIRDS, exs_pl=EXAMPLES, bias_pl="head_pred(flies,1). body_pred(bird,1). body_pred(penguin,1)."
    )
    assert induce(task).score.errors == 0
    assert "only with constants or negation" in listener.notes[0]
    assert "\\+" not in induce(task, negation=False).program


def test_aleph_modes_and_settings(files, induce, listener):
    background = """:- modeh(1, p(+thing)). :- modeb(1, size(+thing, -number)).
        :- modeb(1, gteq(+number, #number)).
        :- modeb(1, kind(+thing, #kind)). :- set(nodes, 10). :- set(clauselength, {}).
        gteq(X, Y) :- X >= Y.
    """ + "".join(
        f"size(x{at}, {at * 7 % 60}.5). kind(x{at}, k{at % 2}). tell(x{at}, {at % 2}).\n" for at in range(60)
    )
    holds = [at * 7 % 60 >= 20 and at % 2 for at in range(60)]
    examples = {
        f"t_{suffix}": facts(f"p(x{at})" for at in range(60) if holds[at] == label)
        for suffix, label in zip("fn", (1, 0))
    }
    induced = induce(files(t_b=background.format(4), **examples) / "t")
    assert induced.score.errors == 0
    assert {"kind(A, k1)", "gteq(B, 20)"} <= set(
        induced.program.strip(".\n").replace("), ", ")|").replace(" :- ", "|").split("|")
    )
    assert "set(nodes, 10)" in listener.notes[0]
    short = induce(files(t_b=background.format(3), **examples) / "t.b")
    assert short.score.errors
    assert "2 literals in a body" in short.reasons[-1]


@pytest.mark.parametrize(
    "comparison",
    [
        "gteq(X, Y) :-\n\\+ var(X), X >= Y, !.\n  gteq(X, X) :- number(X), !.",
        "gteq(X, Y) :- float(X), float(Y), X >= Y.",
    ],
)
def test_alephs_usual_comparisons_give_thresholds(files, induce, comparison):
    modes = ":- modeh(p(+thing)). :- modeb(1, size(+thing, -real)). :- modeb(1, gteq(+real, #real)).\n"
    sizes = facts(f"size(x{at}, {at * 7 % 30 / 2})" for at in range(30))
    large, small = (
        [f"p(x{at})" for at in range(30) if (at * 7 % 30 > 9) == label] for label in (True, False)
    )
    induced = induce(files(t_b=modes + sizes + comparison, t_f=facts(large), t_n=facts(small)))
    assert (induced.literals, induced.score.errors) == (3, 0)


def test_a_negated_mode_is_determined_as_not(files, induce, listener):
    modes = """:- modeh(1, flies(+x)). :- modeb(1, bird(+x)). :- modeb(1, not(penguin(+x))).
        :- determination(flies/1, bird/1). :- determination(flies/1, not/1). colour(b0, ?).
    """
    induced = induce(files(t_b=modes + BIRDS, t_f=facts(FLIES), t_n=facts(GROUNDED)))
    assert (literals_of(induced.program), listener.notes) == (literals_of(RULE), [])


def bank(files, label):
    clients = "".join(f"c{at},{20 + at * 13 % 50},{label(at)}\n" for at in range(80))
    loans = "".join(
        f"c{at},{kind}\n" for at in range(80) for kind in ("car", "house", "boat")[at % 3 : at % 3 + 2]
    )
    return files(clients_csv="id,age,risk\n" + clients, loans_csv="client,kind\n" + loans)


def test_a_folder_of_tables(files, cli, tmp_path):
    task = bank(files, lambda at: "yes" if at % 3 == 0 and at * 13 % 50 < 30 else "no")
    figures = cli("induce", task.name, "--target", "risk", "-o", "risk.kb", "--json", "--effort", 0.1).json
    assert (figures["accuracy"], figures["literals"]) == (1, 4)
    assert "loans(client: Client, kind: car)" in figures["program"]
    assert len(kbshell.load(tmp_path / "risk.kb").query("risk(X)")) == figures["true_positives"]
    assert "--target: one of clients.id, " in cli("induce", task).err
    assert "Did you mean `risk`?" in cli("induce", task, "--target", "rsk").err


@pytest.mark.parametrize("key", ["ID", "Number"])
def test_the_key_need_not_be_the_first_column(files, induce, key):
    clients = "".join(f"{1000 + at * 7},{'no' if at % 2 else 'yes'},c{at}\n" for at in range(40))
    loans = "".join(f"{kind},c{at}\n" for at in range(40) for kind in ("house", ("car", "boat")[at % 2]))
    task = files(clients_csv=f"Income,Risk,{key}\n" + clients, loans_csv="kind,client\n" + loans)
    assert "if loans(client: Client, kind: car) then risk(Client).\n" in induce(task, "risk").program


def test_a_column_of_classes_is_an_argument(files, induce):
    induced = induce(bank(files, lambda at: ("high", "mid", "low")[at % 3]), "clients.risk")
    assert (induced.clauses, induced.score.errors) == (3, 0)
    assert "if loans(client: Client, kind: car) then risk(Client, high).\n" in induced.program
    assert induced.kb.run({"id": "c1"}).decision("risk") == "mid"


def test_impure_predicates_are_left_out_whole(files, induce, listener):
    impure = "able(b3).\nable(X) :-\n    bird(X), !.\nfit(X) :- able(X).\nloud(X) :- bird(X), write(X).\n"
    induced = induce(files(bk_pl=BIRDS + impure, exs_pl=EXAMPLES))
    assert literals_of(induced.program) == literals_of(RULE)
    assert [note.split("`")[1] for note in listener.notes] == ["able", "fit", "loud"]
    assert "able" not in induced.text("out.kb")


def test_a_background_that_never_ends_is_survived(files, induce):
    endless = "above(X, Y) :- Y is X + 1.\nabove(X, Y) :- Z is X + 1, above(Z, Y).\nodd(X) :- 1 is X mod 2.\n"
    examples = "".join(f"{'pos' if at % 2 else 'neg'}(p({at * at})).\n" for at in range(200))
    assert induce(files(bk_pl=endless, exs_pl=examples)).program == "p(A) :- odd(A).\n"


def test_when_nothing_is_found_it_says_why(files, cli, tmp_path):
    task = files(
        bk_pl="bird(a). bird(b). bird(c).",
        exs_pl="pos(p(a)). neg(p(b)). pos(p(c)). neg(p(c)). pos(p(z)). neg(p(y)).",
    )
    status, out, err = cli("induce", task, "-o", "out.kb")
    assert (status, out, (tmp_path / "out.kb").exists()) == (1, "", False)
    assert "covers a negative too: p(a) like p(b)" in err
    assert "given as negative too: p(c)" in err
    assert "says nothing of their arguments: p(z)" in err
    assert "ran out of clauses" in err
    with pytest.raises(KbshellError, match=r"p\(a\) like p\(b\)"):
        kbshell.induce(task)


def test_a_stop_keeps_the_best_so_far(examples, induce, listener):
    listener.progress = lambda *_: setattr(listener, "interrupted", True)
    induced = induce(examples / "trains", effort=1000)
    assert (induced.ended, induced.clauses > 0) == ("interrupted", True)
    assert kbshell.induce_and_score(examples / "trains", time_limit=1e-9).ended == "time"


def test_a_test_file_may_bring_its_own_background(files, induce):
    task = files(bk_pl=BIRDS, exs_pl=EXAMPLES, new_pl="bird(n). pos(flies(n)). bird(o). neg(flies(o)).")
    assert tuple(induce(task, test=task / "new.pl").test) == (1, 1, 0, 0)


def test_cross_validation_scores_each_example_once(files, induce):
    score = induce(files(bk_pl=BIRDS, exs_pl=EXAMPLES), folds=3).cross_validation
    assert (score.true_positives + score.false_negatives, sum(score)) == (9, 14)


def test_in_the_shell_the_result_is_the_current_base(cli, examples):
    status, out, _ = cli(stdin=f"induce '{examples / 'trains'}'\nquery 'eastbound(T)' --count\n")
    assert (status, out.split()[-1]) == (0, "5")


@pytest.mark.parametrize(
    ("texts", "options", "message"),
    [
        ({"notes_txt": ""}, [], "holds no task"),
        ({"exs_pl": EXAMPLES}, [], "bk.pl"),
        ({"bk_pl": "bird(a.\n", "exs_pl": EXAMPLES}, [], "bk.pl:1:"),
        ({"bk_pl": BIRDS, "exs_pl": "pos(flies(X))."}, [], "exs.pl:1:1: This is not an example"),
        ({"bk_pl": BIRDS, "exs_pl": "neg(flies(a))."}, [], "no positive example of `flies/1`"),
        ({"bk_pl": BIRDS, "exs_pl": "pos(p(a)). pos(q(a))."}, [], "p/1, q/1. Choose one with --target"),
        ({"a_csv": "id,label\n"}, [], "no complete row with a value of `label`"),
        ({"birds_kb": BIRDS}, [], "There are no examples"),
        ({"birds_kb": BIRDS + EXAMPLES}, ["--weighted", "-o", "out.pl"], "Prolog has no weights"),
        ({"birds_kb": BIRDS + EXAMPLES}, ["--folds", 9], "9 folds cannot be made"),
        ({"bk_pl": BIRDS, "exs_pl": EXAMPLES}, ["-o", "task0/bk.pl"], "is an input"),
    ],
)
def test_bad_input(files, cli, texts, options, message):
    status, _, err = cli("induce", files(**texts), *options)
    assert status == 2
    assert message in err
