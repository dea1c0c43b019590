"""What an operator chooses."""

from ipaddress import ip_address
from typing import NamedTuple

DEFAULT_STORE = "kbshell-decisions.db"


class Settings(NamedTuple):
    paths: tuple[str, ...]
    store: str = DEFAULT_STORE
    host: str = "127.0.0.1"
    names: tuple[str, ...] = ()  # further host names under which it is reached, as through a proxy
    public: bool = False  # whether anyone who can reach it may consult in a browser
    token: str | None = None  # in place of the one that was generated
    keep_days: float | None = None  # after which decisions are deleted

    @property
    def is_exposed(self) -> bool:
        """Whether people on other machines may reach it."""
        return bool(self.names) or not is_loopback(self.host)


def is_loopback(host: str) -> bool:
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"
