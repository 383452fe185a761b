"""Making local files outlast a power cut, without a sync for each.

A file that gets its name before its content is on disk carries a checksum until then: its seal. So one that a power cut
has torn is never taken for whole.
"""

import errno
import os
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from contextvars import ContextVar
from functools import cache
from io import FileIO
from typing import Any, NamedTuple
from zlib import crc32

GROUP = 64
"""From this many names on, one sync of the file system is far cheaper than one for each."""
LARGE = 1 << 20
"""Bytes from which a file is synced by its writer, so that no commit of the ledger has much to wait for."""
_SEAL = "user.runbook.unsynced"

_failures: ContextVar[list[OSError]] = ContextVar("failures")


class _Name(NamedTuple):
    sealed_on: int | None
    """The device, for a sealed file."""
    failures: list[OSError]
    """Those of the pass that made it."""


Names = dict[str, _Name]


class Unsynced:
    """The names that may not be on disk yet. Any thread may use it."""

    def __init__(self) -> None:
        self.reset()

    def reset(self) -> None:
        self._names: Names = {}
        self._hurried = False
        # The system reports a failed write only once, so no two syncs of one kind may overlap.
        self._syncing_group, self._syncing_each = threading.Lock(), threading.Lock()

    def fill(self, file: FileIO, data: bytes) -> int | None:
        """Write the content and sync it. If a second file comes before a commit, seal it and return its device."""
        written = 0
        while written < len(data):
            written += file.write(memoryview(data)[written:])
        hurried, self._hurried = self._hurried, True
        if sys.platform == "linux" and hurried and len(data) < LARGE:
            status = os.fstat(file.fileno())
            with suppress(OSError):  # Not every file system has extended attributes.
                os.setxattr(file.fileno(), _SEAL, b"%d %d" % (status.st_mtime_ns, crc32(data)))
                return status.st_dev
        os.fsync(file.fileno())
        return None

    def add(self, path: str, sealed_on: int | None = None) -> None:
        """Writers wait for a full group, so a commit, which also renews the lease, never has many to sync."""
        self._names[path] = _Name(sealed_on, _failures.get([]))
        if len(self._names) >= GROUP:
            with self._syncing_group:
                if len(names := self._names.copy()) >= GROUP:
                    self._forget(synced := _sync_file_systems(names))
                    if len(synced) < len(names):
                        self._sync_each()

    def barrier(self) -> Callable[[], None]:
        """A function that syncs all names. It raises once the sync of any that this context added has failed."""
        failures: list[OSError] = []
        _failures.set(failures)

        def sync() -> None:
            self._hurried = False
            if self._names:
                self._sync_each()
            if failures:
                raise failures[0]

        return sync

    def is_torn(self, path: str) -> bool:
        """A file that was edited since it was sealed is its editor's, whatever it holds."""
        if sys.platform != "linux":
            return False
        try:
            sealed_at, checksum = map(int, os.getxattr(path, _SEAL).split())
        except OSError:
            return False
        with open(path, "rb") as file:
            status = os.fstat(file.fileno())
            os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)  # The cache outlives a failed write.
            if status.st_mtime_ns == sealed_at and crc32(file.read()) != checksum:
                return True
        self.add(path, status.st_dev)
        return False

    def _sync_each(self) -> None:
        with self._syncing_each:
            names, sync_folder = self._names.copy(), cache(_fsync)
            for path, name in names.items():
                if error := (name.sealed_on is not None and _fsync(path)) or sync_folder(os.path.dirname(path)):
                    name.failures.append(error)
                    self._names.pop(path, None)  # Its seal stays, to tell whether it is torn.
            self._forget(names)

    def _forget(self, names: Names) -> None:
        for path in names:
            if (name := self._names.pop(path, None)) and name.sealed_on is not None:
                with suppress(OSError):
                    os.removexattr(path, _SEAL)


unsynced = Unsynced()
"""One for the process, so that a pass also syncs a `Files` that is hidden in a user's own target."""
if sys.platform != "win32":
    os.register_at_fork(after_in_child=unsynced.reset)


def _fsync(path: str) -> OSError | None:
    try:
        _with_open(path, os.fsync)
    except OSError as error:
        if error.errno in (errno.EMFILE, errno.ENFILE):
            os.sync()  # It needs no descriptor.
        # A reader may have collected the file already, and some systems can't open or sync a folder.
        elif error.errno not in (errno.ENOENT, errno.ENOTDIR, errno.EACCES, errno.EINVAL):
            return OSError(error.errno, error.strerror, path)
    return None


def _sync_file_systems(names: Names) -> Names:
    """Of those that have a sealed file. Returns the names that this settled: none after a failure, whoever's it is."""
    devices = {name.sealed_on: path for path, name in names.items() if name.sealed_on is not None}
    with suppress(OSError):
        if not any(_with_open(os.path.dirname(path), _libc().syncfs) for path in devices.values()):
            return {path: name for path, name in names.items() if (name.sealed_on or os.stat(path).st_dev) in devices}
    return {}


def _with_open(path: str, sync: Callable[[int], int | None]) -> int | None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        return sync(descriptor)
    finally:
        os.close(descriptor)


@cache
def _libc() -> Any:
    import ctypes

    return ctypes.CDLL(None)
