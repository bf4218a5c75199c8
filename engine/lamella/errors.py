"""Errors that a user can cause or mend. Each message names the cause and the remedy."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager

from lamella_ingest.errors import IngestError


class LamellaError(Exception):
    """Base of every error that Lamella raises on purpose."""


class InputError(LamellaError, ValueError):
    """A file, value or option cannot be used as given."""


class NotFoundError(LamellaError, LookupError):
    """No archive, item, column or metric has that name."""


class ArchiveError(LamellaError):
    """The file is no archive, is damaged, or cannot be read or written."""


class BusyError(ArchiveError):
    """Another process held the archive for longer than the timeout."""


class MissingExtraError(LamellaError, ImportError):
    """An optional library is not installed."""


class TrainingError(LamellaError):
    """No trained flow passed its check, so nothing was stored."""


def some_of(names: Sequence[str], limit: int = 5) -> str:
    """The first few names, quoted, and how many more there are."""
    more = f" and {len(names) - limit:,} more" if len(names) > limit else ""
    return ", ".join(map(repr, names[:limit])) + more


def not_found(what: str, wanted: str, known: Iterable[str], remedy: str = "") -> NotFoundError:
    """An error that offers the closest known names."""
    import difflib

    names, key = list(known), wanted.casefold()
    close = [name for name in names if key and key in name.casefold()]
    # Fuzzy matching is slow, so in a large archive it sees only names that begin or end alike.
    alike = names if len(names) < 5000 else [n for n in names if n[:3] == wanted[:3] or n[-6:] == wanted[-6:]]
    close = sorted(close, key=len)[:3] or difflib.get_close_matches(wanted, alike[:5000], 3)
    hint = f"Did you mean {some_of(close)}?" if close else f"There are {some_of(names, 8)}." if names else ""
    return NotFoundError(" ".join(filter(None, [f"There is no {what} {wanted!r}.", hint, remedy])))


@contextmanager
def requiring_extra(extra: str) -> Iterator[None]:
    """Around imports of an optional library: say how to install it."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise MissingExtraError(
            f'This needs {error.name}. In the Lamella checkout, run: pip install ".[{extra}]"'
        ) from None


@contextmanager
def reading_input() -> Iterator[None]:
    """Let a reader's error out as one of Lamella's."""
    try:
        yield
    except IngestError as error:
        raise InputError(str(error)) from None
