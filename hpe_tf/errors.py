"""The one exception for problems that the user can fix."""


class HpeError(ValueError):
    """Bad input or a missing requirement. The message is one line, and the command line prints it as it is."""


def refuse_newer(what: object, version: int, known: int) -> None:
    """Raise if `what` was stored in a later format version than this release knows."""
    if version > known:
        raise HpeError(f"{what} has format version {version}; upgrade hpe_tf to read it")
