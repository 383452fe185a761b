"""The protocol of a place where outputs land."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, Protocol, runtime_checkable


class Piece(NamedTuple):
    """One output of one item for one date."""

    job: str
    item: str
    period: str
    """The business date, or `-` in a queue job."""
    output: str
    version: int
    key: str


@runtime_checkable
class Target(Protocol):
    """Where outputs land. With `workers` above 1, both methods are called from several threads."""

    def existing(self, pieces: Sequence[Piece]) -> Mapping[str, str]:
        """The location of each of these pieces that is there in full, by key. They share one output and date."""

    def write(self, piece: Piece, content: Any) -> str:
        """Create the piece unless it is there, whole or not at all, and return its location."""


@runtime_checkable
class ExclusiveTarget(Target, Protocol):
    """A target whose `write` returns only once the piece is known to be there, so it isn't asked a second time."""

    def address(self, job: str, output: str, version: int, dated: bool) -> str:
        """Name, without I/O or secrets, the space that this output fills. Two outputs with one address collide.

        Raises `DefinitionError` if two of the output's own keys could land in one place.
        """
