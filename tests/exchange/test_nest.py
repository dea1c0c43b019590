"""NEST bases and answers, against NEST's own figures and against a plain evaluator of its XML."""

import codecs
import random
import re

import pytest

import kbshell
from kbshell import KbshellError
from tests.exchange.nest_oracle import Nest

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def tag(name, *parts):
    return f"<{name}>{''.join(map(str, parts))}</{name}>\n"


def tags(**parts):
    return "".join(tag(name, part) for name, part in parts.items() if part is not None)


def random_nest(rng):
    """A base with every kind of attribute and rule. Gives its XML and its inputs' propositions."""
    mode = rng.choice(["standard", "standard", "logical", "neural"])
    corners = tags(fuzzy_lower_bound=1, crisp_lower_bound="2,5", crisp_upper_bound=4, fuzzy_upper_bound=9)
    steps = [("ax", "2", 4), ("f1", "f1", 3), ("f2", "ax", rng.choice([1, 2]))]
    formula = "".join(tag("expression", tags(entry1=a, entry2=b, operand=c)) for a, b, c in steps)
    source = tag("source", tags(source_type="calculation", calculation=formula))
    values, interval = (
        "".join(tag("proposition", tags(id=each, weight_function=function)) for each in ids)
        for ids, function in (("uv", None), ("u", corners))
    )
    kinds = {"p": "binary", "q": "binary", "s": "single", "m": "multiple", "x": "numeric", "y": "numeric"}
    known = [("p", None), ("q", None), ("s", "u"), ("s", "v"), ("m", "u"), ("m", "v"), ("x", "u"), ("y", "u")]
    contexts, rules = [], {"apriori": [], "logical": [], "compositional": []}

    def literal(name, value):
        return tags(id_attribute=name, id_proposition=value, negation=rng.choice([0, 0, 1]))

    def condition():
        ways = (rng.sample(known, rng.randint(1, 2)) for _ in range(rng.randint(1, 2)))
        return "".join(tag("conjunction", *(tag("literal", literal(*each)) for each in way)) for way in ways)

    for name in ("c0", "c1", "c2"):
        kinds[name] = rng.choice(["binary", "single", "multiple"])
        own = [(name, None)] if kinds[name] == "binary" else [(name, "u"), (name, "v")]
        contexts.append(tag("context", tags(id=f"k{name}", condition=condition())))
        for number in range(4):
            kind = rng.choice([*rules] if mode == "standard" else ["apriori", "compositional"])
            parts = (
                tag(
                    "conclusion",
                    literal(*each),
                    tag("weight", rng.choice([-3, 3, rng.randint(-28, 28) / 10])),
                )
                for each in own
            )
            context = rng.choice(
                [{}, {"id_context": f"k{name}", "context_threshold": rng.choice([0, "1,5"])}]
            )
            premise = {} if kind == "apriori" else context | {"condition": condition()}
            rules[kind].append(tag(f"{kind}_rule", tags(id=number, **premise, conclusions="".join(parts))))
        known += own
    attributes = (
        tag(
            "attribute",
            tags(id=name, type=kind, sources=source if name == "y" else None),
            tags(propositions={"binary": None, "numeric": interval}.get(kind, values)),
        )
        for name, kind in kinds.items()
    )
    thresholds = {"context_global_threshold": 0, "condition_global_threshold": rng.choice([0, "0,9"])}
    return tag(
        "base",
        tag("global", tags(inference_mechanism=mode, weight_range=3, **thresholds)),
        tag("attributes", *attributes),
        tag("contexts", *contexts),
        tag("rules", *(tag(f"{kind}_rules", *each) for kind, each in rules.items())),
    )


def random_case(rng):
    """Answers for the plain evaluator, and the same as a NEST file."""
    weights = {
        key: rng.choice([1, -1, 0, 0.5, -0.7]) for key in (("p", None), ("q", None), ("m", "u"), ("m", "v"))
    }
    single, x = rng.choice("uv"), round(rng.uniform(0, 10), 2)
    given = [(name, value, weight) for (name, value), weight in weights.items()] + [
        ("s", single, 1),
        ("x", x, None),
    ]
    answers = (
        tag(
            "attribute",
            tag("id", name),
            *(tag("answer", tags(value=v, weight=w)) for n, v, w in given if n == name),
        )
        for name in "pqmsx"
    )
    return weights | {("s", each): 1 if each == single else -1 for each in "uv"} | {"x": x}, tag(
        "answers", *answers
    )


@pytest.fixture
def imported(tmp_path):
    def load(content):
        (tmp_path / "base.xml").write_bytes(content if isinstance(content, bytes) else content.encode())
        return kbshell.import_base(tmp_path / "base.xml")

    return load


@pytest.fixture(scope="module")
def plant(examples):
    return (examples / "plant.xml").read_text()


@pytest.mark.parametrize("seed", range(25))
def test_random_bases_weigh_as_in_nest(seed, imported, tmp_path):
    rng = random.Random(seed)
    kb = imported(xml := random_nest(rng))
    for _ in range(5):
        weights, answers = random_case(rng)
        (tmp_path / "case.xml").write_text(answers)
        given, nest = kbshell.read_answers(tmp_path / "case.xml", kb), Nest(xml, weights)
        case, tolerance = kb.run(given), 1e-4 if nest.mode == "standard" else 1e-5
        for name, value in nest.conclusions:
            assert 2 * case.belief(name, value) - 1 == pytest.approx(
                nest.weight((name, value)), abs=tolerance
            )
        consultation = kb.consult()
        while question := consultation.next_question():
            consultation.tell(question, given.get(question))
        assert all(consultation.decisions[goal] == case.decisions[goal] for goal in kb.goals)


def test_guitar_gives_the_weights_that_nest_gave(cli, shared_data):
    assert cli("import", shared_data / "nest" / "guitar.xml", "-o", "guitar.kb").status == 0
    beliefs = cli(
        "run", "guitar.kb", "--answers", shared_data / "nest" / "guitar-answers.xml", "--json"
    ).json["beliefs"]
    weights = {
        "akustická nylon": 0.615,
        "elektroakustická kov": -0.437,
        "elektrická kov": -0.474,
        "akustická kov": -0.481,
    }
    assert {value: 2 * belief - 1 for value, belief in beliefs["kytara"].items()} == pytest.approx(
        weights, abs=0.001
    )


@pytest.mark.parametrize("name", ["guitar", "diseases", "atherosclerosis"])
def test_the_public_bases_can_be_consulted(cli, shared_data, name):
    assert cli("import", shared_data / "nest" / f"{name}.xml", "-o", "a.kb").status == 0
    assert "Conclusions" in cli("consult", "a.kb", stdin="unknown\n" * 60).out


def test_the_example_keeps_its_words_and_lists_what_it_leaves(cli, examples, tmp_path):
    report = cli("import", examples / "plant.xml", "-o", "plant.kb", "--json").json
    assert report["omitted"][0]["message"] == "The action `order_soil.exe` is never run."
    text = (tmp_path / "plant.kb").read_text()
    for words in (
        "potted plant",
        '"Are the leaves wilting?"',
        "out: on a balcony",
        "# root rot: Repot",
        "order_soil",
    ):
        assert words in text
    result = cli("run", "plant.kb", "--answers", examples / "plant-answers.xml", "--json").json
    c1, c2 = 0.5 * 0.8, 0.8 * 0.4  # 62.5 ml a litre is half-way down the slope of `low`
    assert 2 * result["beliefs"]["cause"]["thirst"] - 1 == pytest.approx((c1 + c2) / (1 + c1 * c2))
    case = kbshell.load("plant.kb").run({"soggy": True, "water": 10, "pot": 1})
    assert [each.message for each in case.violations] == ["So little water cannot make the soil soggy."]


@pytest.mark.parametrize(
    "save",
    [
        lambda text: text.encode("cp1250"),
        lambda text: text.encode(),
        lambda text: codecs.BOM_UTF8 + text.replace("\n", "\r\n").encode(),
        lambda text: text.encode("utf-16"),
        lambda text: ("\n " + re.sub("([0-9]),([0-9])", r"\1.\2", text)).encode(),
        lambda text: text.replace("<negation>1", "<negation>-1").replace("e>soggy<", "e> SOGGY <").encode(),
    ],
)
def test_a_file_reads_the_same_however_it_was_saved(imported, plant, save):
    text = plant.replace("thirst", "žízeň").replace("<actions>", "<!--").replace("</actions>", "-->")
    kb = imported(save(text))
    assert kb.theory.rules == imported(text).theory.rules
    assert kb.theory.vocabulary["cause"].values == ["žízeň", "root rot"]


def test_sources_and_attribute_contexts(imported, plant):
    sources = [
        tags(source_type="external_function", function="rm.exe"),
        tags(source_type="default_weight", default_weight=1),
    ]
    extra = tag("sources", *(tag("source", each) for each in sources)) + tag("colour", "red")
    text = plant.replace("wilting?</name>", f"wilting?</name>{extra}")
    with pytest.warns(UserWarning) as notes:
        kb = imported(text.replace("soggy?</name>", "soggy?</name><id_context>outdoors</id_context>"))
    assert "`external_function rm.exe` of `wilting` is never used" in str(notes[0].message)
    assert "<colour> is not read" in str(notes[1].message)
    assert kb.run().belief("wilting") == pytest.approx(0.75)
    assert [kb.run({"soggy": True, "place": at}).belief("cause", "thirst") for at in ("in", "out")] == [
        0.5,
        0,
    ]


def test_a_rule_that_needs_its_own_conclusion_is_disabled(imported, plant):
    circular = "<id_attribute>cause</id_attribute><id_proposition>thirst</id_proposition>"
    with pytest.warns(UserWarning) as notes:
        kb = imported(plant.replace("<id_attribute>soggy</id_attribute>", circular, 1))
    assert "The rule `l1` is disabled" in str(notes[0].message)
    assert "l1" not in [rule.label for rule in kb.theory.rules]


def test_a_step_that_is_used_twice_is_written_once(imported, plant):
    steps = "".join(tag("expression", tags(entry1=f"f{n}", entry2=f"f{n}", operand=1)) for n in range(1, 300))
    kb = imported(plant.replace("</calculation>", f"{steps}</calculation>"))
    assert kb.run({"water": 3, "pot": 1}).decision("dose") == 3 * 2.0**299


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("1,600", "2,5", "The weight 2,5 lies outside -2..2"),
        ("1,600", "much", "takes a number, not `much`"),
        ("e>wilting<", "e>wilted<", "no attribute `wilted`.*Did you mean `wilting`"),
        ("n>low<", "n>lo<", "`dose` has no proposition `lo`"),
        ("t>outdoors<", "t>outside<", "no context `outside`"),
        ("<id>pot<", "<id>Water<", "`Water` is given twice"),
        ("apot", "f1", "not an earlier step"),
        ("apot", "adose", "cycle through a computed number"),
        ("single", "singular", "Did you mean `single`"),
        ("</contexts>", "", "not well-formed XML"),
        ('SYSTEM "base.dtd"', '[<!ENTITY a "aaaa"><!ENTITY b "&a;&a;">]', "entity `a` is not read"),
        ('SYSTEM "base.dtd"', '[<!ENTITY a SYSTEM "base.xml">]', "entity `a` is not read"),
        ("ails", "&ails;", "entity `ails` is not read"),
        ("ails", "<a>" * 5000, "nested more than 50 deep"),
    ],
    ids=lambda part: part[:20],
)
def test_a_mistake_is_located(imported, plant, old, new, message):
    with pytest.raises(KbshellError, match=rf"(?s)base\.xml:[0-9]+:[0-9]+: .*{message}") as caught:
        imported(plant.replace(old, new, 1))
    if new in ("2,5", "much"):
        assert new in caught.value.diagnostics[0].location.text


def test_answers_in_part_and_unknown(imported, plant, tmp_path):
    kb, path = imported(plant), tmp_path / "case.xml"

    def read(name, **answer):
        path.write_text(tag("answers", tag("attribute", tags(id=name, answer=tags(**answer)))))
        return kbshell.read_answers(path, kb)

    assert kb.run(read("place", value="out", weight="0,5")).belief("outdoors") == 0.75
    assert read("soggy", weight="unknown") == read("soggy", weight="-1;1") == {"soggy": None}
    assert read("pot", value="irrelevant") == {"pot": None}
    for name, answer, message in [
        ("pot", "1;2", "interval"),
        ("place", "up", "not a value"),
        ("pots", "1", "`pot`"),
    ]:
        with pytest.raises(KbshellError, match=f"(?s)case.xml:.*{message}"):
            read(name, value=answer)


WORDS = [
    "",
    "0",
    "-1",
    "1e999",
    "nan",
    "unknown",
    "true",
    "if",
    "f1",
    "a",
    "'",
    "\\",
    "#\n.",
    "&#10;x",
    "&#x85;",
    "1.0",
]


def mutated(rng, text):
    for _ in range(rng.randint(1, 3)):
        texts = list(re.finditer(r"(?<=>)[^<>\n]+(?=<)", text))
        elements = list(
            re.finditer(rf"(?s)<({rng.choice(re.findall('<([a-z_0-9]+)>', text) or 'x')})>.*?</\1>", text)
        )
        if not texts or not elements:
            break
        word, element = rng.choice(texts), rng.choice(elements)
        text = rng.choice([
            text[: word.start()] + rng.choice([*WORDS, rng.choice(texts)[0]]) + text[word.end() :],
            text.replace(f">{word[0]}<", f">{rng.choice([*WORDS, rng.choice(texts)[0]])}<"),
            text[: element.start()] + element[0] * rng.choice([0, 2]) + text[element.end() :],
            text[: word.start()] + element[0] + text[word.end() :],
        ])  # fmt: skip
    content = bytearray(text.encode())
    if rng.random() < 0.1:
        content.insert(rng.randrange(len(content) + 1), rng.randrange(256))
    return bytes(content)


def test_any_file_gives_a_base_or_a_place(imported, plant, examples, tmp_path, rounds=150):
    kb, answers, results = imported(plant), (examples / "plant-answers.xml").read_text(), 0
    for seed in range(rounds):
        rng = random.Random(seed)
        (tmp_path / "case.xml").write_bytes(mutated(rng, answers))
        for of_base in (True, False):
            try:
                imported(mutated(rng, plant)).run() if of_base else kbshell.read_answers(
                    tmp_path / "case.xml", kb
                )
                results += 1
            except KbshellError as error:
                assert re.match(r"[^\n]*\.xml:[0-9]+", str(error)), (seed, str(error))
    assert results > rounds / 5


def test_a_contribution_is_capped_after_multiplying(imported):
    def rule(number, premise, target, weight):
        condition = tag("conjunction", tag("literal", tags(id_attribute=premise, negation=0)))
        conclusion = tag("conclusion", tags(id_attribute=target, negation=0, weight=weight))
        return tag("compositional_rule", tags(id=number, condition=condition, conclusions=conclusion))

    rules = [("a", "m", 1), ("a", "m", -0.1), ("m", "g", 1), ("a", "g", -1), ("a", "g", 0.2)]
    parts = {
        "global": tags(weight_range=1, inference_mechanism="standard"),
        "attributes": "".join(tag("attribute", tags(id=name, type="binary")) for name in "amg"),
        "rules": tag("compositional_rules", *(rule(at, *each) for at, each in enumerate(rules))),
    }
    kb = imported(tag("base", tags(**parts)))
    assert 2 * kb.run({"a": True}).belief("g") - 1 == pytest.approx(0.102, abs=0.0005)
