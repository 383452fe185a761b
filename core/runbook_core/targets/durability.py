"""Making local files outlast a power cut, without a sync for each.

A file that gets its name before its content is on disk carries a checksum until then. So one that a power cut has torn
is never taken for whole.
"""

import errno
import os
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from io import FileIO
from typing import Any
from zlib import crc32

GROUP = 64
"""From this many names on, one sync of the file system is far cheaper than one for each."""
LARGE = 1 << 20
"""Bytes from which a file is synced by its writer, so that no commit of the ledger has much to wait for."""
_SEAL = "user.runbook.unsynced"

Names = dict[str, int | None]
"""Paths, each with its device if it is that of a sealed file."""


class Unsynced:
    """The names that may not be on disk yet. Any thread may use it."""

    def __init__(self) -> None:
        self._names: Names = {}
        self._hurried = False

    def fill(self, file: FileIO, data: bytes) -> int | None:
        """Write the content and sync it. If a second file comes before `sync`, seal it and return its device."""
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

    def add(self, path: str, device: int | None = None) -> None:
        self._names[path] = device
        if device is not None and len(self._names) >= GROUP:
            names = self._names.copy()
            with suppress(OSError):  # It may be a stranger's. If it is ours, `sync` meets it too.
                for sealed in {device: path for path, device in names.items() if device is not None}.values():
                    _with_open(os.path.dirname(sealed), _syncfs)
                self._forget(names)

    def sync(self) -> None:
        names, self._hurried = self._names.copy(), False
        sealed = [path for path, device in names.items() if device is not None]
        try:
            for path in {*sealed, *map(os.path.dirname, names)}:
                _fsync(path)
        except OSError:
            self._forget(dict.fromkeys(names))  # A second sync would report success, so the seals must stay.
            raise
        self._forget(names)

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

    def _forget(self, names: Names) -> None:
        for path, device in names.items():
            if self._names.pop(path, None) is not None and device is not None:
                with suppress(OSError):
                    os.removexattr(path, _SEAL)


def _with_open(path: str, sync: Callable[[int], None]) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        sync(descriptor)
    finally:
        os.close(descriptor)


def _fsync(path: str) -> None:
    try:
        _with_open(path, os.fsync)
    except OSError as error:
        # A reader may have collected the file already, and some systems can't open or sync a folder.
        if error.errno not in (errno.ENOENT, errno.EACCES, errno.EINVAL):
            raise OSError(error.errno, error.strerror, path) from None


def _syncfs(descriptor: int) -> None:
    if _libc().syncfs(descriptor):
        raise OSError("syncfs failed")


@cache
def _libc() -> Any:
    import ctypes

    return ctypes.CDLL(None)
