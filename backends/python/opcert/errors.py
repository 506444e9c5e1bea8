"""The answers that a backend gives by raising. Any other exception is a failure."""


class UnsupportedError(Exception):
    """A valid request that this backend does not implement, or a device that is not there."""


class InvalidError(Exception):
    """The request breaks the op's rules."""


class DeviceLostError(Exception):
    """The device is gone: the case fails and the worker is replaced."""


class BadAccessError(Exception):
    """The kernel wrote where it must not: the case fails and the worker is replaced."""


def require(condition: object, reason: str) -> None:
    """Answers `unsupported`, with this reason, unless the condition holds."""
    if not condition:
        raise UnsupportedError(reason)
