"""Errors that a user can cause or mend. Each message names the cause and the remedy."""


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


class TrainingError(LamellaError):
    """No trained flow passed its check, so nothing was stored."""
