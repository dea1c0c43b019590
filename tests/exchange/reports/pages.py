"""A page as a tree, and a base whose every word tries to be markup."""

from html.parser import HTMLParser
from xml.etree.ElementTree import TreeBuilder

import polars as pl

import kbshell
from kbshell.language import format_value

NAME = "<img src=x onerror=alert(1)>"
GOAL = "</title></svg>&amp;{{7*7}}"
YES = '"><script>alert(2)</script>'
NO = '\\N\\"]; %%{init}%% `a` *b* #35;'
VALUE = "]]><!-- žluť 漢字 $$x$$"
WORDS = (NAME, GOAL, YES, NO, VALUE)


def hostile(weight=0.9):
    name, goal, yes, no, value = map(format_value, WORDS)
    return kbshell.parse(
        f"""# {NAME} \x1b[31m
        ask {name}: one of {value}, plain "<script>alert(3)</script>".
        goal {goal}: one of {yes}, {no}.
        if {name} = {value} then {goal} = {yes} ({weight}) [source "{NAME}"].
        if {name} != {value} then {goal} = {no} (0.7).
        """
    )


HOSTILE_ROWS = pl.DataFrame({NAME: [VALUE, VALUE, "plain", YES], GOAL: [YES, NO, YES, NAME]})


class _Reader(HTMLParser):
    def __init__(self):
        super().__init__()
        self.tree = TreeBuilder()
        self.handle_data = self.tree.data

    def handle_starttag(self, tag, attributes):
        self.tree.start(tag, dict(attributes))
        if tag in ("meta", "input"):
            self.tree.end(tag)

    def handle_endtag(self, tag):
        assert self.tree.end(tag).tag == tag


def parsed(page):
    reader = _Reader()
    reader.feed(page)
    return reader.tree.close()


def text(element):
    return " ".join("".join(element.itertext()).split())


def having(element, name):
    """The elements of a class."""
    return [each for each in element.iter() if name in each.get("class", "").split()]
