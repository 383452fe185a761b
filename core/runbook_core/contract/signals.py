"""What a step raises to say what went wrong."""

from typing import Any


class AbortRun(Exception):
    """Class A: going on is pointless or would write something wrong. The run stops, and is not retried."""


class AbandonItem(Exception):
    """Class B: this item can't be done now. It stays owed, and is not tried again in this run."""


class NotDelivered(Exception):
    """The call failed and nothing was sent, so a piece that can't be checked may be tried again."""


class SkipClaim(Exception):
    """A claim that work could not be done. It is refused unless it is a valid kind, with its evidence."""


class NeedsHuman(SkipClaim):
    """Only a person can supply `what`. `owner` says who, and `where` says where to get it."""

    def __init__(self, what: str = "", owner: str = "", where: str = "") -> None:
        super().__init__(what, owner, where)
        self.what, self.owner, self.where = what, owner, where

    def __str__(self) -> str:
        return f"needs {self.what} from {self.owner} ({self.where})"


class CeilingReached(SkipClaim):
    """One call can't emit more than `limit`. The step's next call gets `resume_from`, which must be JSON data."""

    def __init__(self, limit: Any = None, emitted: Any = None, resume_from: Any = None) -> None:
        super().__init__(limit, emitted, resume_from)
        self.limit, self.emitted, self.resume_from = limit, emitted, resume_from

    def __str__(self) -> str:
        return f"reached the ceiling of {self.limit} after {self.emitted}; resume from {self.resume_from}"


class ConnectionLost(SkipClaim):
    """The session or connection went away with `error`. The run fills in `last_step` if it is left out."""

    def __init__(self, error: BaseException | str = "", last_step: str | None = None) -> None:
        super().__init__(error, last_step)
        self.error, self.last_step = error, last_step

    def __str__(self) -> str:
        return f"connection lost: {self.error}"
