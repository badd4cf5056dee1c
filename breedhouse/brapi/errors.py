"""The ways in which a server fails a pull."""

from breedhouse.errors import BreedhouseError

_AGAIN = "Pull again later; if it still fails, tell the server's administrator"


class ServerError(BreedhouseError):
    """The server did not give what was asked for."""

    def __init__(self, place: str, cause: str, remedy: str = _AGAIN) -> None:
        super().__init__(f"{place}: {cause}. {remedy}.")
        self.place = place
        self.cause = cause


class NotOfferedError(ServerError):
    """The server lacks this call, or refuses these parameters."""


class GaveUpError(ServerError):
    """Every attempt failed, for a cause that may pass."""


class UnreachableError(GaveUpError):
    """No connection could be made."""


class StopPullError(ServerError):
    """No more requests may follow: the server asks for a long wait, or has refused the login."""
