"""What a check raises when it cannot be made. A wrong kernel raises none of these."""

from opcert_core import InputError, UnavailableError

__all__ = ["InputError", "TraceError", "UnavailableError"]


class TraceError(InputError):
    """The reference does something that no program can say."""
