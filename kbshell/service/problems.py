"""Refusals, as RFC 9457 has them."""

from collections.abc import Mapping
from http import HTTPStatus
from typing import Any


class Problem(Exception):
    """A refused request. `fields` gives the cause for each field at fault, by its path in the body."""

    def __init__(
        self,
        status: int,
        detail: str = "",
        fields: Mapping[tuple[str | int, ...], str] = {},
        headers: Mapping[str, str] = {},
    ) -> None:
        super().__init__(detail := detail or " ".join(fields.values()))
        self.status, self.detail, self.fields, self.headers = status, detail, fields, headers

    def within(self, *path: str | int) -> "Problem":
        """The same, for a part of a larger body."""
        fields = {(*path, *field): cause for field, cause in self.fields.items()}
        return Problem(self.status, self.detail, fields or {path: self.detail})

    def to_json(self) -> dict[str, Any]:
        errors = [
            {"field": str(path[-1]), "pointer": _pointer(path), "detail": cause}
            for path, cause in self.fields.items()
        ]
        title = HTTPStatus(self.status).phrase
        return {
            "type": "about:blank",
            "title": title,
            "status": self.status,
            "detail": self.detail,
            "errors": errors,
        }


def _pointer(path: tuple[str | int, ...]) -> str:
    return "#" + "".join(f"/{str(step).replace('~', '~0').replace('/', '~1')}" for step in path)
