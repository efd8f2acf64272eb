"""The one exception for problems that the user can fix."""


class HpeError(ValueError):
    """Bad input or a missing requirement. The message is one line, and the command line prints it as it is."""
