"""Carrying what a dying process did to in-memory fakes over to the process that forked it.

A fake stands for the outside world, so it must outlive the crash.
"""

import io
import operator
import pickle
from collections import deque
from collections.abc import Iterable
from itertools import chain
from types import BuiltinMethodType, MethodType, SimpleNamespace
from typing import Any, NamedTuple

from runbook_core.contract.errors import DefinitionError
from runbook_core.testing.own_code import OwnCode

_OPEN_PER_PASS = "Supply a function that opens and yields it, so that each pass has its own and a crash ends it."


class _State(NamedTuple):
    """One object, one level deep."""

    contents: list[Any]
    """A mapping's keys and values alternate."""
    attributes: dict[str, Any]

    def parts(self) -> list[Any]:
        return [*self.contents, *self.attributes, *self.attributes.values()]


class Memory:
    """The containers and the user's own objects that can be reached from `roots`. Make it just before the fork."""

    def __init__(self, roots: Iterable[Any], own: OwnCode) -> None:
        self._own = own
        self._known: dict[int, Any] = {}
        self._before: dict[int, list[Any]] = {}
        waiting = list(roots)
        while waiting:
            value = waiting.pop()
            if id(value) not in self._known:
                self._known[id(value)] = value
                waiting += self._reach(value)

    def holds(self, value: object) -> bool:
        return id(value) in self._before

    def changes(self) -> bytes:
        """In the child. Objects from before the fork go by their ids, which are the same in both processes."""
        states = {key: self._state(self._known[key]) for key in self._before}
        changed = {key: state for key, state in states.items() if not _same(state.parts(), self._before[key])}
        known, buffer = self._known, io.BytesIO()

        class Pickler(pickle.Pickler):
            def persistent_id(self, value: Any) -> str | None:
                return str(id(value)) if id(value) in known else None

        try:
            Pickler(buffer).dump(changed)
        except (pickle.PicklingError, TypeError, AttributeError) as error:
            raise DefinitionError(
                f"The job put something into a supplied resource that can't outlive a crash ({error}). A fake may keep "
                f"whatever pickles. Is it a client? {_OPEN_PER_PASS}"
            ) from None
        return buffer.getvalue()

    def apply(self, changes: bytes) -> None:
        """In the parent, and in place, so that whoever holds a part of a fake sees the change."""
        known = self._known

        class Unpickler(pickle.Unpickler):
            def persistent_load(self, key: str) -> Any:
                return known[int(key)]

        for key, state in Unpickler(io.BytesIO(changes)).load().items():
            self._restore(known[key], state)

    def _reach(self, value: Any) -> list[Any]:
        if isinstance(value, tuple | frozenset):
            return list(value)
        if isinstance(value, MethodType | BuiltinMethodType):
            return [value.__self__]
        if isinstance(value, dict | list | set | deque | bytearray) or self._has_attributes(value):
            self._before[id(value)] = self._state(value).parts()
            return self._before[id(value)]
        if hasattr(type(value), "commit") and hasattr(type(value), "rollback"):
            kind = f"{type(value).__module__}.{type(value).__name__}"
            raise DefinitionError(f"A supplied resource is or holds an open {kind}. {_OPEN_PER_PASS}")
        return []

    def _has_attributes(self, value: Any) -> bool:
        return not isinstance(value, type) and (isinstance(value, SimpleNamespace) or self._own[type(value).__module__])

    def _state(self, value: Any) -> _State:
        contents = list(value) if isinstance(value, list | set | deque | bytearray) else []
        if isinstance(value, dict):
            contents = list(chain.from_iterable(list(value.items())))
        if not self._has_attributes(value):
            return _State(contents, {})
        state: Any = object.__getstate__(value) if hasattr(value, "__slots__") else getattr(value, "__dict__", None)
        in_dict, in_slots = state if isinstance(state, tuple) else (state, {})
        return _State(contents, {**(in_dict or {}), **in_slots})

    def _restore(self, value: Any, state: _State) -> None:
        for name in self._state(value).attributes.keys() - state.attributes.keys():
            object.__delattr__(value, name)
        for name, attribute in state.attributes.items():
            object.__setattr__(value, name, attribute)
        if isinstance(value, dict):
            value.clear()
            for key, entry in zip(state.contents[::2], state.contents[1::2], strict=True):
                value[key] = entry
        elif isinstance(value, list | set | deque | bytearray):
            value.clear()
            (value.update if isinstance(value, set) else value.extend)(state.contents)


def _same(these: list[Any], those: list[Any]) -> bool:
    return len(these) == len(those) and all(map(operator.is_, these, those))
