"""The address that data comes from, and which parts of it may be shown or committed."""

import re
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath
from typing import Literal
from urllib.parse import quote, unquote, urlsplit

from fourfold.core.errors import FourfoldError

Kind = Literal["store", "web", "database"]

_SCHEME = re.compile(r"\s*([a-z][\w+:-]+)://", re.IGNORECASE)
_STORES = {"s3": "s3", "gs": "gs", "az": "azure", "azure": "azure"}  # as DVC spells them
_ESCAPES = "In a password, write @ as %40, / as %2F, ? as %3F and # as %23."
_HIDDEN = "***"
# Shorter values in a query string, such as `csv`, are no secret, and are common words in errors.
_SHORTEST_TOKEN = 8


@dataclass(frozen=True)
class Origin:
    kind: Kind
    address: str = field(repr=False)
    query: str | None = None

    @property
    def public(self) -> str:
        """Nothing marks a token in a query string, so all of that stays private."""
        if self.kind == "database":
            return f"the {re.split('[+:]', self.address)[0]} database"
        if self.kind == "store":
            return self.address
        parts = urlsplit(self.address)
        return f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path}"

    @property
    def is_private(self) -> bool:
        return self.public != self.address

    def file_name(self, pipeline: str) -> str:
        if self.kind == "database":
            return f"{pipeline}.csv"
        path = unquote(urlsplit(self.address).path) if self.kind == "web" else self.address
        # DVC, git and the shell each give a meaning to some marks.
        return re.sub(r"[^\w.-]|^\.|\.(?=dvc$)", "_", PurePosixPath(path).name) or pipeline

    def without_secrets(self, text: str) -> str:
        """A driver's message, which may quote the address, or one to which it was redirected."""
        text = re.sub(r"(?<=://)\S*@", "", text)
        text = re.sub(r"(://[^\s?]*)\?\S*", r"\1", text)
        secrets = re.findall(r"://[^:/]*:([^@]+)@", self.address)
        for key, value in re.findall(r"[?&]([^=&]*)=([^&]+)", self.address):
            if len(value) >= _SHORTEST_TOKEN or key.lower() in ("password", "pwd"):
                secrets.append(value)
        forms = {form for each in secrets for form in (each, unquote(each), quote(unquote(each)))}
        for form in sorted(forms, key=len, reverse=True):
            text = re.sub(rf"(?<![^\W_]){re.escape(form)}(?![^\W_])", _HIDDEN, text)
        return text


def without_addresses(words: list[str]) -> list[str]:
    """A command line that is safe to show."""
    return [re.sub(r"(?s)(?<=://).*", _HIDDEN, word) for word in words]


def origin_of(data: str, query: str | None) -> Origin | None:
    """None for a path on this machine. No error quotes `data`, which may hold a password."""
    found = _SCHEME.match(data)
    if not found:
        if query is None:
            return None
        raise FourfoldError(
            "With --query, --data takes a database's URL, such as sqlite:///shop.db or "
            "postgresql://USER:PASSWORD@HOST/DATABASE."
        )
    scheme, rest = found[1].lower(), data[found.end() :].strip()
    if scheme not in (*_STORES, "http", "https"):
        return _database(scheme, rest, query)
    if query is not None:
        raise FourfoldError(
            f"--query is for databases, and {scheme}:// names a file. Leave it out."
        )
    return _store(scheme, rest) if scheme in _STORES else _web(scheme, rest)


def _store(scheme: str, rest: str) -> Origin:
    if not re.fullmatch(r"[\w.-]+(/[^?#]*)?", rest):
        raise FourfoldError(
            f"Write the address as {scheme}://BUCKET/PATH, with no key, ? or # in it. "
            "Credentials come from the environment, as for the store's own tools."
        )
    return Origin("store", f"{_STORES[scheme]}://{rest.rstrip('/')}")


def _web(scheme: str, rest: str) -> Origin:
    try:
        parts = urlsplit(f"{scheme}://{rest}")
        is_sound = bool(parts.hostname) and parts.port != 0 and not parts.netloc.endswith(":")
    except ValueError:
        pass
    else:
        if is_sound:
            return Origin("web", parts._replace(fragment="").geturl())
    raise FourfoldError(f"Write the address as {scheme}://HOST/PATH. {_ESCAPES}")


def _database(scheme: str, rest: str, query: str | None) -> Origin:
    from sqlalchemy.engine import make_url
    from sqlalchemy.exc import ArgumentError

    if not query or not query.strip():
        raise FourfoldError(
            "--data takes a path, an s3://, gs://, az:// or https:// address, or a database's URL "
            'with a query, as in --query "select * from customers".'
        )
    scheme = re.sub(r"^postgres\b", "postgresql", scheme)  # as hosting services spell it
    try:
        url = make_url(f"{scheme}://{rest}")
    except ArgumentError, ValueError:
        url = None
    if url and url.get_backend_name() == "sqlite":
        # SQLite would make a missing file, and a schedule runs in another folder.
        file = Path(url.database or "").expanduser().absolute()
        if not file.is_file():
            raise FourfoldError(
                f"There is no SQLite file at '{file}'. Write sqlite:///RELATIVE/PATH or "
                "sqlite:////ABSOLUTE/PATH."
            )
        return Origin("database", url.set(database=str(file)).render_as_string(False), query)
    # The rest of a password with a bare @ would be shown as the host's name.
    if not url or "@" in f"{url.host}{url.database}{url.query.keys()}":
        raise FourfoldError(
            f"Write the database's URL as DIALECT://USER:PASSWORD@HOST:PORT/DATABASE. {_ESCAPES}"
        )
    return Origin("database", f"{scheme}://{rest}", query)
