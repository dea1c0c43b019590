"""The envelope of every JSON file that kbshell saves: its format, its version and perhaps a checksum."""

import json
from collections.abc import Callable
from typing import Any, NamedTuple

from kbshell.errors import KbshellError
from kbshell.files import PathLike


class Envelope(NamedTuple):
    """One kind of file. Every version from 1 up to the present one must keep opening."""

    kind: str
    version: int
    checksum: Callable[[bytes], object] | None = None  # for content that must not be edited

    @property
    def heading(self) -> dict[str, Any]:
        return {"format": f"kbshell {self.kind}", "version": self.version}

    def text(self, content: dict[str, Any]) -> str:
        document = self.heading | self._seal(content) | content
        return json.dumps(document, separators=(",", ":")) + "\n"

    def parse(self, text: str, path: PathLike) -> dict[str, Any]:
        try:
            document = json.loads(text.removeprefix("\ufeff"))
        except (ValueError, RecursionError):
            raise KbshellError(f"{path} is damaged, or is not a {self.kind} as kbshell saves it.") from None
        return self.content(document, path)

    def content(self, document: Any, path: PathLike) -> dict[str, Any]:
        """What a parsed file holds, once its format, version and checksum are found right."""
        name = self.heading["format"]
        if not isinstance(document, dict) or document.get("format") != name:
            raise KbshellError(f'{path} is JSON, but not a {self.kind}, whose "format" is "{name}".')
        if not isinstance(version := document.get("version"), int) or version < 1:
            raise KbshellError(f'{path} has no valid "version". This kbshell writes {self.version}.')
        if version > self.version:
            raise KbshellError(f"{path} has version {version}, of a later kbshell. Upgrade to open it.")
        content = {key: item for key, item in document.items() if key not in (*self.heading, "checksum")}
        if not self._seal(content).items() <= document.items():
            raise KbshellError(f"{path} has been damaged or edited since it was saved.")
        return content

    def _seal(self, content: dict[str, Any]) -> dict[str, object]:
        return {"checksum": self.checksum(json.dumps(content).encode())} if self.checksum else {}
