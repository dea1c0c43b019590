"""XML as elements that know their place, and whether anything has read them."""

import codecs
import html
import math
import re
from collections.abc import Iterator, Sequence
from itertools import accumulate, count
from typing import NoReturn
from unicodedata import normalize
from xml.parsers import expat

from kbshell.errors import Diagnostic, KbshellError, LanguageError, did_you_mean, listing
from kbshell.model.source import Source, SourceFile

MOST_DEPTH, MOST_ELEMENTS, MOST_BYTES = 50, 500_000, 50 * 2**20

_DECLARED = re.compile(rb"\s*<\?xml[^>]{0,100}encoding\s*=\s*[\"']([\w.-]{1,40})")
_NUMBER = re.compile(r"[+-]?(?:[0-9]+(?:[.,][0-9]*)?|[.,][0-9]+)(?:[eE][+-]?[0-9]+)?")
_UTF_16 = (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)


class Element:
    __slots__ = ("attributes", "children", "file", "parts", "read", "start", "tag")

    def __init__(
        self, tag: str, file: SourceFile, start: int, attributes: dict[str, str] | None = None
    ) -> None:
        self.tag, self.file, self.start, self.attributes = tag, file, start, attributes or {}
        self.children: list[Element] = []
        self.parts: list[str] = []
        self.read = False

    @property
    def text(self) -> str:
        return normalize("NFC", "".join(self.parts).strip())

    @property
    def source(self) -> Source:
        end = self.start + len(self.tag) + 2
        return Source(self.file, self.start, self.start, end, end)

    def all(self, *path: str) -> list["Element"]:
        """The elements at the end of a path of tags."""
        found = [self]
        for tag in path:
            found = [child for each in found for child in each.children if child.tag == tag]
            for each in found:
                each.read = True
        return found

    def find(self, *path: str) -> "Element | None":
        """The one element at the end of a path, unless it is absent or empty."""
        found = [each for each in self.all(*path) if each.children or each.text]
        if len(found) > 1:
            raise found[1].fault(f"<{self.tag}> has more than one <{path[-1]}>.")
        return found[0] if found else None

    def need(self, tag: str) -> "Element":
        if found := self.find(tag):
            return found
        raise self.fault(f"<{self.tag}> has no <{tag}>.")

    def prose(self, tag: str) -> str:
        """A text for people. NEST's web front shows it as HTML."""
        found = self.find(tag)
        # `html.unescape` cannot take a character reference of thousands of digits.
        text = re.sub(r"&#?\w{1,10};", lambda name: html.unescape(name[0]), found.text if found else "")
        lines = re.split(r"(?i)<br ?/?>|</?p>|\n", re.sub(r"(?i)</?[biu]>", "", text))
        return "\n".join(filter(None, (" ".join(line.split()) for line in lines)))

    def choice(self, tag: str, known: Sequence[str], default: str | None = None) -> str:
        """One of some words."""
        found = self.find(tag) if default else self.need(tag)
        word = found.text.lower() if found else str(default)
        if word not in known:
            hint = did_you_mean(word, known) or f"Expected one of {listing(known)}."
            raise (found or self).fault(f"`{word}` has no meaning as <{tag}>.", hint)
        return word

    def number(self, text: str | None = None) -> float:
        """The element's text, or a part of it, with a decimal point or comma."""
        text = self.text if text is None else text.strip()
        if not _NUMBER.fullmatch(text) or math.isinf(number := float(text.replace(",", "."))):
            raise self.fault(f"<{self.tag}> takes a number, not `{text[:40]}`.")
        return number

    def weight(self, scale: float) -> float | None:
        """A weight from -1 to 1; None for `unknown`, which is the whole interval."""
        if (word := self.text.lower()) in ("unknown", "irrelevant", "default"):
            return 0 if word == "irrelevant" else None
        ends = {self.number(end) / scale for end in self.text.split(";")}
        if max(map(abs, ends)) > 1:
            raise self.fault(f"The weight {self.text} lies outside -{scale:g}..{scale:g}.")
        if len(ends) > 1 and ends != {-1, 1}:
            raise self.fault(f"The weight {self.text} is an interval.", "Write one number, or `unknown`.")
        return ends.pop() if len(ends) == 1 else None

    def unread(self) -> Iterator["Element"]:
        """What lies within and says something, though nothing has read it."""
        for child in self.children:
            if child.read:
                yield from child.unread()
            elif child.children or child.text:
                yield child

    def diagnose(self, message: str, hint: str = "") -> Diagnostic:
        return Diagnostic("import", message, self.source.locate(), hint)

    def fault(self, message: str, hint: str = "") -> LanguageError:
        return LanguageError([self.diagnose(message, hint)])


def is_xml(content: bytes) -> bool:
    return content[:1000].lstrip(b"\xef\xbb\xbf\xff\xfe\0 \t\r\n").startswith(b"<")


def parse_xml(content: bytes, name: str) -> Element:
    """The root of a document. No DTD is read, and no entity is expanded."""
    if len(content) > MOST_BYTES:
        raise KbshellError(f"{name} is larger than {MOST_BYTES // 2**20} MB, which is the limit for XML.")
    file = SourceFile(_decoded(content, name), name)
    lines = [0, *accumulate(len(line) + 1 for line in file.text.split("\n"))]
    blank = len(file.text) - len(file.text.lstrip())
    parser, nested = expat.ParserCreate(), [Element("", file, 0)]
    elements = count(1)
    parser.buffer_text = parser.specified_attributes = True

    def here() -> int:
        line, column = parser.CurrentLineNumber, parser.CurrentColumnNumber
        return column + blank if line == 1 else lines[min(line - 1 + skipped, len(lines) - 1)] + column

    def refuse(message: str) -> NoReturn:
        raise Element("", file, min(here(), len(file.text))).fault(message)

    def refuse_entity(entity: str, *_: object) -> None:
        refuse(f"The entity `{entity}` is not read. Write its text out.")

    def enter(tag: str, attributes: dict[str, str]) -> None:
        if len(nested) > MOST_DEPTH:
            refuse(f"Elements are nested more than {MOST_DEPTH} deep.")
        if next(elements) > MOST_ELEMENTS:
            refuse(f"There are more than {MOST_ELEMENTS:,} elements.")
        nested.append(Element(tag, file, here(), attributes))
        nested[-2].children.append(nested[-1])

    skipped = file.text.count("\n", 0, blank)
    parser.StartElementHandler, parser.EndElementHandler = enter, lambda _: nested.pop()
    parser.CharacterDataHandler = lambda text: nested[-1].parts.append(text)
    parser.EntityDeclHandler = parser.SkippedEntityHandler = refuse_entity
    try:
        parser.Parse(file.text[blank:], True)
    except expat.ExpatError as error:
        refuse(f"This is not well-formed XML: {expat.ErrorString(error.code)}.")
    return nested[0].children[0]


def _decoded(content: bytes, name: str) -> str:
    """NEST declares windows-1250 whatever it writes, so that counts only for what is not Unicode."""
    declared = _DECLARED.match(content)
    encodings = ["utf-16"] if content.startswith(_UTF_16) else ["utf-8-sig"]
    for encoding in encodings + ([declared[1].decode()] if declared else []):
        try:
            text = content.decode(encoding)
            text.encode()  # some codecs give lone surrogates
            return re.sub(r"\r\n?", "\n", text)
        except LookupError:
            problem = f"1: there is no encoding `{encoding}`."
        except ValueError as error:
            line = content.count(b"\n", 0, getattr(error, "start", 0)) + 1
            problem = f"{line}: this is not {encoding.removesuffix('-sig')} text."
    raise KbshellError(f"{name}:{problem} Save the file as UTF-8.")
