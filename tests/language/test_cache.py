"""A base from the cache is the base that its files hold, whatever has happened to either."""

import os
from concurrent.futures import ThreadPoolExecutor

import pytest

import kbshell
from kbshell import load
from kbshell.language import cache, lalr, load_theory
from tests.language.test_policy import POLICY
from tests.language.test_round_trip import EVERY_FORM


@pytest.fixture
def entries(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.setattr(cache, "FEWEST_RULES", 1)
    monkeypatch.chdir(tmp_path)
    return lambda: list(tmp_path.glob("cache/kbshell/base-*"))


@pytest.fixture
def main(tmp_path, entries):
    (tmp_path / "part.kb").write_text("if a then b (0.8).\n")
    (path := tmp_path / "main.kb").write_text('include "part.kb".\nif b then c.\n')
    load(path)
    return path


@pytest.mark.parametrize(
    "text", [EVERY_FORM, POLICY, "\ufeff% a\r\nif x = 2.5 # b\r\n then p.\r\nask x: number."], ids=range(3)
)
def test_every_form_comes_back_without_parsing(text, tmp_path, entries, monkeypatch):
    (path := tmp_path / "rules.kb").write_bytes(text.encode())
    fresh, read = cache.load_cached([path])
    monkeypatch.setattr("kbshell.language.loading.parse_statements", None)
    again, read_again = cache.load_cached([path])
    assert (repr(again), again.is_relational, read_again) == (repr(fresh), fresh.is_relational, read)
    assert [each.locate() for each in again.statements] == [each.locate() for each in fresh.statements]
    assert str(kbshell.KnowledgeBase(again)) == text
    assert len({each.id for each in (*fresh.statements, *again.statements)}) == 2 * len(fresh.statements)


@pytest.mark.parametrize("name", ["main.kb", "part.kb"])
def test_a_change_of_the_same_size_and_time_is_seen(main, name):
    before = (path := main.with_name(name)).stat()
    path.write_text(
        path.read_text().replace("if ", "if  ").replace("then ", "then z").replace("  ", " ")[:-1]
    )
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert path.stat().st_size == before.st_size
    assert load(main).theory == load_theory(main) and " z" in str(load(main))


def test_a_lost_part_and_a_link_that_moved_are_seen(main):
    main.with_name("link.kb").symlink_to("part.kb")
    main.with_name("other.kb").write_text("if e then f.")
    main.write_text('include "part.kb". include "link.kb".')
    assert load(main).size.rules == 1
    main.with_name("link.kb").unlink()
    main.with_name("link.kb").symlink_to("other.kb")
    assert load(main).size.rules == 2
    main.with_name("part.kb").unlink()
    with pytest.raises(kbshell.LanguageError, match="Cannot read"):
        load(main)


def test_a_damaged_entry_or_one_from_other_code_is_replaced(main, entries, monkeypatch):
    [entry] = entries()
    whole = entry.read_bytes()
    for damaged in (b"", whole[:-4], whole.replace(b"0.8", b"0.9")):
        entry.write_bytes(damaged)
        assert load(main).theory == load_theory(main) and entry.read_bytes() != damaged
    monkeypatch.setattr(cache, "_reader_digest", lambda: b"the next release")
    sealed = entry.read_bytes()[:32]
    assert load(main).theory == load_theory(main) and entry.read_bytes()[:32] != sealed


def test_it_is_never_needed_and_stays_small(main, entries, monkeypatch, tmp_path):
    monkeypatch.setattr("kbshell.language.entries.MOST_ENTRIES", 2)
    paths = [tmp_path / f"{number}.kb" for number in range(6)]
    for number, path in enumerate(paths):
        path.write_text(f"if a then b{number}.")
    with ThreadPoolExecutor(4) as pool:
        assert [kb.goals for kb in pool.map(load, paths * 10)] == [[f"b{n}"] for n in range(6)] * 10
    load(main)
    assert len(entries()) <= 2
    monkeypatch.setenv("XDG_CACHE_HOME", str(main))  # no folder can be made there
    assert load(main).theory == load_theory(main)


def test_the_parse_tables_come_back_without_lark_and_are_mended_when_damaged(entries, monkeypatch, tmp_path):
    fresh = lalr.parse_tables()
    [entry] = (tmp_path / "cache/kbshell").glob("grammar-*")
    whole, compiled = entry.read_bytes(), lalr._compiled
    monkeypatch.setattr(lalr, "_compiled", None)
    assert lalr.parse_tables() == fresh
    entry.write_bytes(whole.replace(b"NAME", b"LAME"))
    monkeypatch.setattr(lalr, "_compiled", compiled)
    assert lalr.parse_tables().patterns == fresh.patterns and b"LAME" not in entry.read_bytes()
