"""Small phrases that many messages share."""

from collections.abc import Iterable


def nearest(name: str, known: Iterable[str]) -> str | None:
    """The known name that `name` is most likely a slip for."""
    from difflib import get_close_matches

    by_plain_form = {_plain(candidate): candidate for candidate in known}
    matches = get_close_matches(_plain(name[:200]), by_plain_form, n=1)
    return by_plain_form[matches[0]] if matches else None


def did_you_mean(name: str, known: Iterable[str], otherwise: str | None = None) -> str | None:
    match = nearest(name, known)
    return f"Did you mean `{match}`?" if match else otherwise


def count(number: int, noun: str, plural: str | None = None) -> str:
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def listing(items: Iterable[object], most: int = 8) -> str:
    names = [str(item) for item in items]
    more = f" and {len(names) - most} more" if len(names) > most else ""
    return ", ".join(names[:most]) + more


def quoted(names: Iterable[object], most: int = 8) -> str:
    """A listing with each name in backticks."""
    return listing((f"`{name}`" for name in names), most)


def _plain(name: str) -> str:
    return name.casefold().replace("_", "-")
