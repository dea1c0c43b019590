"""What a learned or revised base records of its data: where they came from, and how their cells lay."""

import hashlib
import os
import zlib
from collections.abc import Iterator, Mapping
from importlib.metadata import version

import numpy as np

from kbshell.consultation.compiled import CompiledBase
from kbshell.data.database import without_credentials
from kbshell.data.matching import Matched, read_for
from kbshell.data.options import AS_FOUND, ReadOptions, Source
from kbshell.data.sources import is_path
from kbshell.data.special_codes import evident_codes
from kbshell.data.table import Floats, Ints, Nominal, Numeric, Series, Table
from kbshell.language import format_statement
from kbshell.model import Kind, Prior, Profile, Provenance, Subtype, Theory, Value
from kbshell.scoring.attribution import reading_order
from kbshell.scoring.intervals import effective_rows
from kbshell.scoring.references import thresholds
from kbshell.scoring.risk import risk_network
from kbshell.scoring.scorers import rule_scorer
from kbshell.scoring.scores import part
from kbshell.scoring.weighting import weights_in_force

BINS = 10
MOST_VALUES = 20
MOST_ROWS = 100_000  # a profile is of a sample of no more
LEAST_ROWS, MOST_WORK = 5_000, 1_000_000  # and of fewer for a long base, by rows times conclusions


def recorded(
    theory: Theory,
    table: Table,
    source: Source,
    by: str,
    options: Mapping[str, object],
    seed: int | None = None,
    goal: str | None = None,
    reading: ReadOptions = AS_FOUND,
    weights: Floats | None = None,
) -> Theory:
    """The theory with a `learned` statement for this run, and profiles of the rows in `table`.

    The table holds the inputs and the goal. Options that are None, false or empty are not recorded.
    `weights` are those that the rows were learned with.
    """
    hashes = _row_hashes(table)
    is_named = is_path(source)
    if is_named and os.path.isfile(os.path.expanduser(source)):
        with open(os.path.expanduser(source), "rb") as file:
            digest = hashlib.file_digest(file, "sha256")
    else:
        digest = hashlib.sha256(np.sort(hashes).tobytes())
    chosen = {**vars(reading), "query": None, **options}  # a query may quote what a report must not show
    given = ", ".join(
        f"{key}={list(value) if isinstance(value, tuple) else value}"
        for key, value in sorted(chosen.items())
        if value or type(value) in (int, float)
    )
    name = os.path.basename(without_credentials(os.fspath(source)).rstrip("/\\?")) if is_named else "a frame"
    record = Provenance(
        "standard input" if name == "-" else name,
        digest.hexdigest(),
        len(table),
        by,
        given or None,
        seed,
        version("kbshell"),
    )
    if weights_in_force(Theory((record,)), "class_weights"):
        weights = None  # mixed with those, they describe no population
    elif weights is None and weights_in_force(Theory((record,))):
        weights = np.ones(len(table))  # they were counts, and the table has a row for each case
    old = {each.name: each for each in theory.all(Profile)}
    new = {each.name: each for each in profiles(theory, table, goal, hashes, weights)}
    # A few cases of feedback do not displace the profile of the thousands that were learned from.
    kept = old | {name: each for name, each in new.items() if name not in old or _displaces(each, old[name])}
    records = (*dict.fromkeys(each for each in theory.all(Provenance) if each != record), record)
    rest = (each for each in theory.statements if not isinstance(each, (Profile, Provenance)))
    return Theory((*rest, *records, *(each for name, each in kept.items() if name in theory.vocabulary)))


def _displaces(new: Profile, old: Profile) -> bool:
    return 4 * (sum(new.counts) + new.missing) >= min(sum(old.counts) + old.missing, 2000)


def profiles(
    theory: Theory,
    table: Table,
    goal: str | None = None,
    hashes: Ints | None = None,
    weights: Floats | None = None,
) -> Iterator[Profile]:
    """A profile of each input of the goal that the table has, and one of the goal's score."""
    if theory.is_relational or not theory.goals or not len(table):
        return
    goal, sample = goal or theory.goals[0], table
    conclusions = sum(len(rule.conclusions) for rule in theory.rules)
    most = min(MOST_ROWS, max(LEAST_ROWS, MOST_WORK // max(conclusions, 1)))
    if len(table) > most:  # chosen by content, so that the order of the rows changes nothing
        hashes = _row_hashes(table) if hashes is None else hashes
        chosen = np.argpartition(hashes, most)[:most]
        sample, weights = table.take(chosen), part(weights, chosen)
    needed = theory.needed_inputs([goal])
    options = ReadOptions(ignore=[each.name for each in needed if each.name not in table])
    rows = read_for(theory, sample, options, goal=goal, labelled=goal in table)
    classes, limits = _classes(rows.labels), thresholds(theory.vocabulary)
    for symbol in needed:
        if symbol.name in rows.inputs and symbol.subtype is not Subtype.TEXT:
            column = rows.inputs[symbol.name]
            typical = [_typical(column.take(members)) for members in classes.values()]
            if (overall := _typical(column)) is not None:
                typical = [overall if each is None else each for each in typical or [None]]
                codes = symbol.profile.codes if symbol.profile else ()
                profile = _profile(column, table[symbol.name], weights, codes).edited(typical=tuple(typical))
                if symbol.kind is Kind.DATE and not limits.get(symbol.name):
                    # New rows are always later. That matters only to a rule that names a day.
                    profile = profile.edited(range=None, cuts=(), counts=(sum(profile.counts),))
                yield profile
    score = score_column(theory, goal, rows)
    yield _profile(score, score, weights).edited(
        range=None, codes=(), classes=tuple(classes), rules=rules_checksum(theory, goal)
    )


def score_column(theory: Theory, goal: str, rows: Matched) -> Numeric:
    """A goal's number, its belief in the second of two classes, or else its belief in the likeliest.

    Hard rules are left out, so that adding a policy to a learned base does not move its score.
    """
    scorer = rule_scorer(CompiledBase(theory), goal, AS_FOUND)
    risk = None if theory.is_relational else risk_network(scorer.network, goal)
    beliefs = (risk.score(rows.inputs, goal) if risk else scorer.score(rows.inputs)).beliefs
    numbers = beliefs[:, -1] if beliefs.shape[1] <= 2 else beliefs.max(axis=1)
    is_date = theory.vocabulary[goal].kind is Kind.DATE
    return Numeric(goal, numbers.round(9), is_date)  # so that equal beliefs fall into one bin


def rules_checksum(theory: Theory, goal: str) -> str:
    """Of the priors, and of the rules and formulas that the goal's score rests on."""
    network = CompiledBase(theory).network()
    scored = (risk_network(network, goal) or network).theory
    symbols = reading_order(scored.vocabulary, scored.vocabulary[goal])
    rules = {rule.id: rule for symbol in symbols for rule, _ in symbol.rules}.values()
    formulas = (symbol.let for symbol in symbols if symbol.let)
    texts = {format_statement(each, None) for each in (*scored.all(Prior), *rules, *formulas)}
    return f"{zlib.crc32(' '.join(sorted(texts)).encode()):08x}"


def counts_in(profile: Profile, column: Series, weights: Floats | None = None) -> Ints:
    """How many cells fall into each of a profile's bins. Other values come next, and missing cells last.

    With weights the counts add up to about as many, and only an empty bin has none.
    """
    if isinstance(column, Nominal):
        size, places = len(profile.values), {value: place for place, value in enumerate(profile.values)}
        bins = np.array([*(places.get(value, size) for value in column.values), size + 1])[column.codes]
    else:
        size = len(profile.cuts) + 1
        bins = np.where(column.missing, size + 1, np.searchsorted(numbers_of(profile.cuts), column.numbers))
    if weights is None:
        return np.bincount(bins, minlength=size + 2)
    sums = np.bincount(bins, weights / weights.mean(), size + 2)
    return np.asarray(np.maximum(sums.round(), sums > 0), int)


def numbers_of(values: tuple[Value, ...]) -> Floats:
    column = Table.of({"": values})[""]
    assert isinstance(column, Numeric)
    return column.numbers


def _profile(column: Series, whole: Series, weights: Floats | None, codes: tuple[float, ...] = ()) -> Profile:
    """The bins come from a sample of a column, and the range from the whole of it.

    The `codes` of an earlier profile stay, however seldom they occur now.
    """
    if isinstance(column, Nominal):
        profile = Profile(column.name, values=tuple(_by_frequency(column))[:MOST_VALUES])
    elif len(numbers := column.numbers[~column.missing]):
        deciles = np.quantile(numbers, np.arange(1, BINS) / BINS, method="lower").tolist()
        cuts = {cut if column.is_date else float(f"{cut:.4g}") for cut in deciles}
        ends = whole.numbers if isinstance(whole, Numeric) else numbers
        greatest = np.nanmax(ends)
        inner = tuple(column.value(cut) for cut in sorted(cuts) if cut < greatest)
        codes = () if column.is_date else tuple(sorted({*codes, *map(int, evident_codes(numbers))}))
        usual = ends[~np.isin(ends, codes)] if codes and not np.isin(numbers, codes).all() else ends
        low, high = column.value(float(np.nanmin(usual))), column.value(float(np.nanmax(usual)))
        profile = Profile(column.name, (low, high), codes, cuts=inner)
    else:
        profile = Profile(column.name)
    *counts, other, missing = counts_in(profile, column, weights).tolist()
    effective = None if weights is None else round(effective_rows(len(column), weights))
    return profile.edited(counts=tuple(counts), other=other, missing=missing, effective=effective)


def _by_frequency(column: Nominal) -> list[Value]:
    counts = column.counts()
    return sorted(filter(counts.get, counts), key=lambda value: (-counts[value], str(value)))


def _classes(labels: Series | None) -> dict[Value, Ints]:
    """The rows of each class, the commonest first."""
    if not isinstance(labels, Nominal):
        return {}
    return {
        value: np.flatnonzero(labels.codes == labels.values.index(value)) for value in _by_frequency(labels)
    }


def _typical(column: Series) -> Value | None:
    """The commonest value, or the median."""
    if isinstance(column, Nominal):
        return next(iter(_by_frequency(column)), None)
    numbers = column.numbers[~column.missing]
    return column.value(float(np.quantile(numbers, 0.5, method="lower"))) if len(numbers) else None


def _row_hashes(table: Table) -> Ints:
    hashes = np.zeros(len(table), np.int64)
    for column in table:
        if isinstance(column, Nominal):
            cells = column.recoded(zlib.crc32(str(value).encode()) for value in column.values)
        else:
            cells = np.where(column.missing, np.inf, column.numbers).view(np.int64)
        hashes = (hashes ^ cells ^ (cells >> 32) ^ (hashes >> 29)) * 0x2545F4914F6CDD1D
    return hashes
