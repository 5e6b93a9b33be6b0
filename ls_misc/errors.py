"""The errors that ls-misc raises on purpose.

Each message is complete as it stands: it says what happened, to which item, and what to do.

::

    LsMiscError
    ├── InputError          votes, a file, a labeling config or a setting cannot be used
    │   ├── TooLargeError   ... because it is past a limit, or would not fit in memory
    │   └── TooFewVotesError    ... because no task has enough votes yet
    └── ServerError         Label Studio refused a request or could not be reached
        ├── AuthError
        ├── NotFoundError
        └── UnavailableError
"""


class LsMiscError(Exception):
    """Base class of every error that ls-misc raises on purpose."""


class InputError(LsMiscError, ValueError):
    """Votes, a file, a labeling config or a setting cannot be used.

    The message is the ``problem`` and then the ``hint``. They are kept apart so that a caller for
    whom the hint does not hold can give another, without searching or editing the text.

    Attributes
    ----------
    hint
        What to do about the problem, unless ``problem`` says that too.
    option
        The option that the error is about, or that the hint names, such as ``--encoding``.
    """

    def __init__(self, problem: str, *, hint: str = "", option: str | None = None) -> None:
        # A hint that offers several options has a line for each.
        separator = "\n" if "\n" in hint else " "
        super().__init__(f"{problem}{separator}{hint}" if hint else problem)
        self.problem, self.hint, self.option = problem, hint, option


class TooLargeError(InputError):
    """The input is past a stated limit, or the work would not fit in memory."""


class TooFewVotesError(InputError):
    """No task has enough votes for a prediction yet."""


class ServerError(LsMiscError):
    """Label Studio refused a request or could not be reached.

    ``detail`` is the reason in the server's own words, if it gave one.
    """

    def __init__(self, message: str, *, status: int | None = None, detail: str = "") -> None:
        super().__init__(message)
        self.status, self.detail = status, detail


class AuthError(ServerError):
    """The token is wrong, revoked, or of a kind that the server has turned off."""


class NotFoundError(ServerError):
    """The project, task or prediction does not exist."""


class UnavailableError(ServerError):
    """The server timed out or failed. A write that ends this way may still have been applied."""
