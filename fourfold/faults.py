"""Telling a fault that may pass from one that will not."""

from .errors import FourfoldError


class PassingError(FourfoldError):
    """A download or a remote failed. Flows try these again, and never bad data or settings."""
