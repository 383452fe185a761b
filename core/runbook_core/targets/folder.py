"""Files in a local folder."""

import os
import stat
from collections.abc import Sequence
from contextlib import suppress
from io import FileIO
from itertools import count
from unicodedata import normalize

from runbook_core.targets.durability import unsynced


class Folder:
    """Creates files under an absolute root, and tells apart ids that the file system takes for one name."""

    def __init__(self, root: str, item_depths: Sequence[int]) -> None:
        self.base = os.path.join(root, "")
        self._item_depths = item_depths
        self._listings: dict[str, set[str]] = {}

    def present(self, paths: Sequence[str]) -> set[str]:
        self._listings = {}
        return {path for path in paths if self._holds(path, self._listings)}

    def create(self, path: str, data: bytes) -> None:
        self._claim_folders(path)
        try:
            self._link_in(path, data)
        except OSError as error:
            # Not only "already exists": the winner of a race may have swept our staging file away.
            if not self._holds(path, {}):
                if os.path.lexists(self.base + path):
                    raise _taken(self.base + path) from error
                raise
        self._sweep(path)

    def _link_in(self, path: str, data: bytes) -> None:
        """A hard link gives a finished file its name, and fails if the name is taken.

        obstore does the same, but on threads that a forked process lacks, where it would hang for ever.
        """
        final = self.base + path
        try:
            staging = _staging_file(final)
        except FileNotFoundError:
            _make_folders(os.path.dirname(final))
            staging = _staging_file(final)
        try:
            with staging:
                device = unsynced.fill(staging, data)
            try:
                os.link(staging.name, final)
            except FileExistsError:
                if not (self._has_file(path, {}) and unsynced.is_torn(final)):
                    raise
                os.replace(staging.name, final)
        finally:
            with suppress(FileNotFoundError):
                os.unlink(staging.name)
        unsynced.add(final, device)

    def _holds(self, path: str, listings: dict[str, set[str]]) -> bool:
        return self._has_file(path, listings) and not unsynced.is_torn(self.base + path)

    def _has_file(self, path: str, listings: dict[str, set[str]]) -> bool:
        try:
            if not stat.S_ISREG(os.stat(self.base + path).st_mode):
                return False
        except (FileNotFoundError, NotADirectoryError):
            return False
        names = path.split("/")
        return all(_spelled_so(self._parent(names, depth), names[depth], listings) for depth in self._item_depths)

    def _claim_folders(self, path: str) -> None:
        """Make the item's folders first, so that its file never lands in the folder of an id in another case."""
        names = path.split("/")
        for depth in self._item_depths:
            if depth < len(names) - 1:
                self._claim_folder(self._parent(names, depth), names[depth])

    def _claim_folder(self, parent: str, name: str) -> None:
        if _make_folders(parent + name):
            return
        # The remembered listing spares one for each write, but may be older than the folder.
        if not (_spelled_so(parent, name, self._listings) or _spelled_so(parent, name, {})):
            raise _taken(parent + name)

    def _sweep(self, path: str) -> None:
        """Remove the staging files of killed writers. Now that the file is there, nobody needs them."""
        for number in count(1):
            staged = f"{self.base}{path}#{number}"
            if not os.access(staged, os.F_OK):
                return
            with suppress(OSError):
                os.unlink(staged)

    def _parent(self, names: list[str], depth: int) -> str:
        return self.base + "/".join([*names[:depth], ""])


def _make_folders(folder: str) -> bool:
    """False if it was there."""
    if os.access(folder, os.F_OK):
        return False
    if (parent := os.path.dirname(folder)) != folder:
        _make_folders(parent)
    try:
        os.mkdir(folder)
    except FileExistsError:
        return False
    unsynced.add(folder)
    return True


def _staging_file(path: str) -> FileIO:
    number = 1
    while True:
        try:
            return FileIO(f"{path}#{number}", "x")
        except FileExistsError:
            number += 1


def _other_spellings(name: str) -> set[str]:
    if name.isascii():
        return {name.swapcase()} - {name}
    return {name.swapcase(), normalize("NFC", name), normalize("NFD", name)} - {name}


def _spelled_so(parent: str, name: str, listings: dict[str, set[str]]) -> bool:
    """Whether an entry that answers to this name really has it. Lists the parent only if it might fold names."""
    if not any(os.access(parent + other, os.F_OK) for other in _other_spellings(name)):
        return True
    if parent not in listings:
        listings[parent] = set(os.listdir(parent))
    return name in listings[parent]


def _taken(path: str) -> FileExistsError:
    return FileExistsError(
        f"The name {path!r} is taken by something else: an id that differs only in case or Unicode form, which this"
        " file system can't tell apart, or an entry that is not a file."
    )
