"""How an import fails, as a whole or for one node."""


class ModelError(Exception):
    """The file or the flags are wrong."""


class UncheckableError(Exception):
    """opcert has no case for this node."""


class NoFitError(UncheckableError):
    """The node is not what this reader reads, and the next one may try."""


def need(condition: object, reason: str) -> None:
    if not condition:
        raise UncheckableError(reason)


def fit(condition: object) -> None:
    if not condition:
        raise NoFitError("no such op in opcert")
