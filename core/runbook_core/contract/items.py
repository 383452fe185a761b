"""The things that a job works on."""

from numbers import Integral
from typing import Any
from uuid import UUID

from runbook_core.contract.errors import DefinitionError


class Item:
    """One thing that a job works on. A lower `priority` goes first. `data` reaches the steps and is never stored."""

    __slots__ = ("data", "id", "priority")

    def __init__(self, id: str | int | UUID, priority: float = 0, data: Any = None) -> None:
        self.id: str = id if type(id) is str else id_text(id)
        self.priority = priority
        self.data = data

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Item) and (self.id, self.priority, self.data) == (other.id, other.priority, other.data)

    def __hash__(self) -> int:
        return hash(self.id)

    def __repr__(self) -> str:
        return f"Item({self.id!r})"

    def __str__(self) -> str:
        return self.id


def id_text(value: object) -> str:
    if isinstance(value, str):
        return str.__str__(value)  # An enum member's value, not its name.
    if type(value) is int or (isinstance(value, Integral | UUID) and not isinstance(value, bool)):
        return str(value)
    raise DefinitionError(
        f"An item's id must be a str, an int or a UUID, not {type(value).__name__}. "
        "To pass a whole record, list Item(record_id, data=record)."
    )
