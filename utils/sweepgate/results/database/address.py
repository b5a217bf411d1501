"""Reading a database's address. No message repeats any part of one, since it may hold a password."""

import re
import shlex
from pathlib import Path

import sqlalchemy as sa

from sweepgate.core.errors import CannotCheck

_FORMS = "Give a file, `sqlite:///FILE` or `postgresql://USER@HOST/NAME`."
_POSTGRES = "postgresql+psycopg"
_KEYWORDS = re.compile(r"(?:host|hostaddr|port|dbname|user|password|sslmode|service)\s*=")
# What no file of results is called: an address that lost its scheme, a setting, or an unexpanded variable.
_NO_FILE_NAME = re.compile(
    r":/|:.*@|^[^/]*[@:]|[=;\"`\n\0]|^'|\$[{(A-Za-z]|^<|^postgres(?:ql)?//", re.IGNORECASE
)


def parse_address(address: str) -> sa.URL:
    """Spaces and quotes around it, as a copied secret often has, are no part of it."""
    text = address.strip()
    if len(text) > 1 and text[0] == text[-1] and text[0] in "\"'":
        text = text[1:-1].strip()
    text = re.sub(r"^jdbc:", "", text, flags=re.IGNORECASE)
    if _KEYWORDS.match(text):
        return _from_keywords(text)
    if not re.match(r"[\w+]+:/|sqlite:|postgres(?:ql)?:", text, re.IGNORECASE):
        return _file(text)
    scheme, _, rest = text.partition(":")
    try:
        url = sa.make_url(f"{scheme.lower()}:{rest}")
    except (sa.exc.ArgumentError, ValueError):
        raise _unusable("The database URL cannot be read.") from None
    kind = url.get_backend_name()
    if kind == "sqlite" and url.database and not (url.host or url.username):
        return _file(url.database).set(query=url.query)
    if kind not in ("postgres", "postgresql"):
        raise _unusable("The URL names no SQLite file or PostgreSQL database.")
    if re.search(r"[@=;&\s]", f"{url.host or ''}{url.database or ''}"):  # the rest of a password lands there
        raise _unusable("The database URL has a stray character. In a password, write `@` as `%40`.")
    return url.set(drivername=_POSTGRES)


def _file(name: str) -> sa.URL:
    if name == ":memory:":
        raise _unusable("A database in memory would vanish with the results.")
    if not name or _NO_FILE_NAME.search(name):
        raise _unusable("The database's address is neither a URL nor a plain file name.")
    return sa.URL.create("sqlite", database=str(Path(name).expanduser()))


def _from_keywords(text: str) -> sa.URL:
    """PostgreSQL's own form: `host=HOST user=USER dbname=NAME`."""
    try:
        given = dict(word.split("=", 1) for word in shlex.split(re.sub(r"^(\w+)\s*=\s*", r"\1=", text)))
        port = int(given.pop("port")) if "port" in given else None
    except ValueError:
        raise _unusable("The database's `keyword=value` address cannot be read.") from None
    user, password, host, name = (given.pop(key, None) for key in ("user", "password", "host", "dbname"))
    if re.search(r"[=;]", f"{host}{name}{user}"):
        raise _unusable("Put spaces between the parts of the database's `keyword=value` address.")
    return sa.URL.create(_POSTGRES, user, password, host, port, name, given)


def _unusable(cause: str) -> CannotCheck:
    return CannotCheck(cause, fix=_FORMS, rule="database")
