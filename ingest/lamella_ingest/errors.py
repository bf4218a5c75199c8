"""The one error that readers raise."""


class IngestError(Exception):
    """Input that cannot be read as it is. The message names the cause and the remedy."""


class NoMatchError(IngestError):
    """No row of a sheet names an item."""
