"""Lark's LALR tables for the grammar, as plain data. They are cached, so most runs never import lark."""

import json
from importlib import import_module
from pathlib import Path
from typing import Any, NamedTuple

from kbshell.language import entries

STARTS = ["statement", "clause", "ground"]
ABSENT = -1  # in a production's `children`, an optional part that is not there


class Production(NamedTuple):
    size: int
    name: str
    method: str  # the name of the `Builder`'s method for it
    inline: bool  # whether an only child stands for it
    children: list[int]  # the places of the symbols that are kept
    spliced: list[int]  # those among them that are lists of further children


class ParseTables(NamedTuple):
    starts: dict[str, int]
    actions: list[dict[str, int]]  # by state and symbol: the next state, or ~ the production to reduce by
    productions: list[Production]
    patterns: dict[str, str]  # the terminals that are regular expressions, by falling priority
    literals: dict[str, str]  # the type of each other terminal, by its text


def parse_tables() -> ParseTables:
    # importlib.resources would add a tenth to the start-up time, and wheels are never run zipped.
    grammar = Path(import_module("kbshell.grammars").__path__[0], "kb.lark").read_bytes()
    basis = grammar + Path(__file__).read_bytes()
    entry = entries.entry_path("grammar", basis)
    if (content := entries.fetch(entry, basis)) is None:
        entries.store(entry, basis, content := json.dumps(_compiled(grammar.decode())).encode())
    tables = ParseTables(*json.loads(content))
    return tables._replace(productions=[*map(Production._make, tables.productions)])


def _compiled(grammar: str) -> ParseTables:
    from lark import Lark

    lark = Lark(grammar, parser="lalr", lexer="basic", start=STARTS)
    table = lark.parse_interactive(start=STARTS[0]).parser_state.parse_conf.parse_table
    numbers = {rule: ~number for number, rule in enumerate(lark.rules)}
    rows = (table.states[state] for state in range(len(table.states)))
    terminals = sorted(lark.terminals, key=lambda each: -each.priority)
    return ParseTables(
        table.start_states,
        [{symbol: numbers.get(to, to) for symbol, (_, to) in row.items()} for row in rows],
        [*map(_production, lark.rules)],
        {each.name: each.pattern.to_regexp() for each in terminals if each.pattern.type == "re"},
        {each.pattern.value: each.name for each in terminals if each.pattern.type == "str"},
    )


def _production(rule: Any) -> Production:
    """As in lark's trees, punctuation is dropped and the helper rules of `*` and `+` are spliced in."""
    options, symbols = rule.options, enumerate(rule.expansion)
    children, spliced = [], []
    for is_absent in options.empty_indices or [False] * len(rule.expansion):
        place, symbol = (ABSENT, None) if is_absent else next(symbols)
        if not (symbol and symbol.is_term and symbol.filter_out) or options.keep_all_tokens:
            children.append(place)
        if symbol and not symbol.is_term and symbol.name.startswith("_"):
            spliced.append(place)
    name, inline = rule.origin.name, options.expand1 and not rule.alias
    return Production(len(rule.expansion), name, rule.alias or name, inline, children, spliced)
