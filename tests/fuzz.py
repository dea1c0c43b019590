"""Fuzzes one of kbshell's own parsers: `python -m tests.fuzz TARGET [SECONDS]`.

A text may be refused, with a `KbshellError`. Any other exception is a finding, and is printed once with its
text. Keep each finding in `test_fuzzing.py`, which also runs every target on its seeds.
"""

import os
import random
import re
import sys
import tempfile
import traceback
import warnings
from contextlib import suppress
from functools import cache
from pathlib import Path
from types import FunctionType
from xml.sax.saxutils import escape

import kbshell

ROOT = Path(__file__).parent.parent
ODD_WORDS = r"""0 -0 1e308 1e999 -inf nan 1e-320 99999999999999999999 0001-01-01 9999-12-31 2025-02-30
² ٣ ½ İ ß ( ) [ ] { } {0} %s % ' " \ , . .. - _ | ; : = < ? # $ € ** / not unknown none today"""
AWKWARD = [*ODD_WORDS.split(), *" \n\r\t\0\ufeff\u2028\xa0", "", "9" * 400, "(" * 300]
QUESTIONS = """currency EUR.
ask p "?". ask x: number. ask n: integer in 0..80. ask m: money. ask d: date. ask t: text. ask child: list.
ask job: one of none, 'New York', 2. ask signs: any of rash, fever. label job = none "Out of work".
ask fee(C): money [when child(C)].
goal g. goal total: money.
if p and x > 1 and n < 9 and job = none and signs = rash and years(d, today) > 1 then g (0.8).
always total += m + sum(fee(C), child(C)).
if total > 0 then say "{t}: {total} on {d}, {x}".
"""
SAMPLES = [
    """ask kid: list. ask born(C): date "{C}?" [when kid(C)]. let age(C) = years(born(C), today).
    goal pay(C): money.
    if kid(C) and age(C) < 16 then pay(C) += 5, say "{C} is {age(C)}." [stop].
    test "t": given kid(a), born(a) = 2020-02-29, today = 2026-01-01 expect pay(a) > 1.""",
    """e(a, b). e(b, 2). t(X, Y) :- e(X, Y). t(X, Z) :- t(X, Y), e(Y, Z), X \\= Z.
    if e(X, _) and not t(X, a) and count(t(X, _)) > 1 then hub(X) (0.8). test "t": expect hub(a).""",
    """ask x: number in 0..9 [default 1]. ask d: date. let y = round(x / 3, 2) + month(d + 1 month).
    goal g: one of a, b.
    if x rises from 1 to 5 then g = a (ls 5, ln 0.3) [doubt 0.9]. if y in 1..2 then g = b [priority 1].
    increasing x toward g = a. test "t": given x = 2, d = 2020-01-31 expect g = a.""",
]
TABLE = """ask income: money. ask region: one of north, south. ask day: date. ask new: yes/no.
table rate from "rates.csv" [{}]."""
MODEL = """<definitions xmlns="https://www.omg.org/spec/DMN/20230324/MODEL/">
<inputData name="x"><variable typeRef="number"/></inputData>
<inputData name="d"><variable typeRef="date"/></inputData>
<inputData name="Full Name"><variable typeRef="string"/></inputData>
<decision name="a"><literalExpression><text>{0}</text></literalExpression></decision>
<decision name="b"><decisionTable><input><inputExpression><text>x</text></inputExpression></input><output/>
<rule><inputEntry><text>{0}</text></inputEntry><outputEntry><text>1</text></outputEntry></rule>
</decisionTable></decision></definitions>"""


@cache
def questions():
    return kbshell.parse(QUESTIONS)


def saved(name, text):
    Path(name).write_text(text, "utf-8")
    return name


def use(base):
    """What loads must also print as a text that loads, be checked, and run."""
    try:
        kbshell.parse(str(base))
    except kbshell.KbshellError as error:
        raise AssertionError("The printed base does not load.") from error
    kbshell.check(base)
    case = base.run()
    case.to_json(), str(case.how()), case.next_question()
    kbshell.run_tests(base)


def language(text):
    kbshell.analyse("base.kb", text=text)
    base = kbshell.parse(text)
    kbshell.formatted(text)
    use(base)


def answers(text):
    from kbshell.consultation.typed import read_settings

    for lang in (None, "de"):
        with suppress(kbshell.KbshellError):
            case = questions().consult(lang=lang)
            case.tell_all(read_settings(case, text))
            case.to_json(), case.review(), case.stored()


def cells(text):
    saved("rates.csv", text)
    use(kbshell.parse(TABLE.format(("first", "unique", "sum", "max")[len(text) % 4])))


def data(text):
    kbshell.read_table(saved("rows.csv", text))
    questions().predict("rows.csv")


def feel(text):
    use(kbshell.import_base(saved("model.dmn", MODEL.format(escape(text)))))


def templates(text):
    case = questions().run({"m": 5, "t": "Ann", "child": ["bo"], "fee(bo)": 1})
    kbshell.letter(case, template=saved("letter.html", text))


def catalogues(text):
    case = questions().consult(lang=saved("base.es.po", text))
    case.tell_all({"m": 5, "t": "Ann", "child": []})
    case.next_question(), case.advice, kbshell.letter(case)
    kbshell.translate(questions(), "es", text)


def _bases():
    """Short bases that load, since a short one is tried more often and a broken one reaches less."""
    names = ["knowledge_bases/access.kb", "knowledge_bases/loan.kb", "tests/language/policy.kb"]
    lines = [line for name in names for line in (ROOT / name).read_text("utf-8").splitlines()]
    seeds = [
        QUESTIONS,
        "table r [first]:\n | x | k | r |\n | < 2 | a, b | 5% |\n | otherwise | | x * 2 |.",
        *SAMPLES,
    ]
    for at in range(0, len(lines), 3):
        with suppress(kbshell.KbshellError):
            kbshell.parse(text := "\n".join(lines[at : at + 4]))
            seeds.append(text)
    return seeds


SEEDS = {
    language: _bases,
    answers: lambda: [
        "p=yes (0.8), x=-1,234.5, n=7, m=€ 1.200, d=1 March 2020, t='a, b', job=Out of work",
        "p=80%, signs=rash and fever, child=ann, bo, fee(ann)=12k, d=01/02/2003, job=2, x=unknown",
    ],
    cells: lambda: [
        'region,income,new,rate,note\nnorth,"< 20,000",yes,0%,a\n"north, south",[1..5),-,income * 0.1,\n'
        "not(north),>= 5,no,7.5%,\notherwise,,,9,\n",
        "income from;income to;day;valid from;rate;weight\n0;1.000,5;> 2020-01-01;2025-01-01;€ 3;0,8\n",
        "region \\ income,< 2,[2..10),>= 10\nnorth,3.50,6,11\nsouth,9,17.50,40\n",
    ],
    data: lambda: [
        'p,x,n,m,d,t,job,signs,child\nyes,1.5,3,"€1,200",2020-01-31,a,none,rash;fever,ann\n0,?,,(5),,"b\nc",2,,\n',
        "Title\n\np;x;n;m;d;t;job;signs;child\nno;1,5;3;5 %;31.01.2020;a;New York;none;\n",
    ],
    feel: lambda: [
        'if x in [1..5) and not(Full Name = "a") then -x ** 2 / 3 else sum([1, x])',
        'date("2020-01-31") + duration("P1M") > d or d.year between 1 and 2',
        "{a: 1, b: {c: decimal(x, 2)}}.b.c + (function(p) p * 2)(p: 3)",
        "< 5, not(1, 2), ]1..2], -, null, ? > 1",
        'some i in [1, 2][item > 1] satisfies min(i, floor(x)) = string length("a") /* c */',
        "years and months duration(d, date(2020, 1, 2)).years + modulo(x, 0) + (d - d).days",
    ],
    templates: lambda: [
        '<p>{{ value.t | upper }} {{ value["fee(bo)"] }}'
        "{% for a in advice %}{{ a }}{{ loop.index }}{% endfor %}",
        '{% if needed and not reasons %}{{ needed | join(" ") }}'
        "{% else %}{{ sections[0].title or 1 }}{% endif %}",
        (ROOT / "kbshell/pages/templates/letter.txt").read_text("utf-8"),
    ],
    catalogues: lambda: [
        re.sub(r'(msgid (".+"))\nmsgstr ""', r"\1\nmsgstr \2", kbshell.translate(questions(), "es"))
    ],
}


def mutated(text, words, chance):
    """The text with a few of its words replaced, added or dropped. Changed bytes seldom get past a lexer."""
    parts = words_of(text)
    for _ in range(chance.choice([1, 1, 2, 4])):
        at = chance.randrange(len(parts) + 1)
        pool = chance.choice([words, words, AWKWARD])
        parts[at : at + chance.choice([0, 1, 1, 1, 3])] = [chance.choice(pool)]
    return "".join(parts)


def words_of(text):
    return re.findall(r"\d[\d.-]*\d|\w+|\W", text)


def fuzz(target, seconds):
    import atheris

    seeds, found = SEEDS[target](), set()
    words = sorted({word for seed in seeds for word in words_of(seed)})

    def attempt(raw):
        text = raw.decode(errors="replace")
        try:
            with suppress(kbshell.KbshellError):
                target(text)
        except Exception as error:
            place = traceback.extract_tb(error.__traceback__)[-1]
            if (kind := (type(error), place.filename, place.lineno)) not in found:
                found.add(kind)
                print(
                    f"FINDING {target.__name__} {text!r}",
                    *traceback.format_exception(error, limit=-4),
                    flush=True,
                )

    def mutate(raw, size, seed):
        if seed % 5 == 0:
            return atheris.Mutate(raw, size)
        return mutated(raw.decode(errors="replace"), words, random.Random(seed)).encode()[:size]

    Path("corpus").mkdir()
    for number, seed in enumerate(seeds):
        attempt(seed.encode())  # this imports the modules, which can then be instrumented
        saved(f"corpus/{number}", seed)
    for name, module in [*sys.modules.items()]:
        if name.startswith("kbshell."):
            _instrument(atheris, module)
    flags = [
        f"-max_total_time={seconds}",
        "-timeout=30",
        "-max_len=3000",
        "-print_final_stats=1",
        "-verbosity=0",
    ]
    atheris.Setup([sys.argv[0], "corpus", *flags], attempt, custom_mutator=mutate)
    atheris.Fuzz()


def _instrument(atheris, module):
    owners = [module, *(each for each in vars(module).values() if isinstance(each, type))]
    for function in {
        each for owner in owners for each in vars(owner).values() if isinstance(each, FunctionType)
    }:
        if function.__module__ == module.__name__:
            atheris.instrument_func(function)


if __name__ == "__main__":
    warnings.simplefilter("ignore", UserWarning)
    os.chdir(tempfile.mkdtemp(prefix="kbshell-fuzz-"))
    fuzz({each.__name__: each for each in SEEDS}[sys.argv[1]], sys.argv[2] if sys.argv[2:] else 180)
