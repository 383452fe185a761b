"""Making local files outlast a power cut, without a sync for each.

A file that gets its name before its content is on disk carries a checksum until then. So one that a power cut has torn
is never taken for whole.
"""

import errno
import os
import sys
from collections.abc import Callable
from contextlib import suppress
from typing import BinaryIO
from zlib import crc32

GROUP = 64
"""From this many names on, one sync of the file system is far cheaper than one for each."""
LARGE = 1 << 20
"""Bytes from which a file is synced by its writer, so that no commit of the ledger has much to wait for."""
_SEAL = "user.runbook.unsynced"


class Unsynced:
    """The names that may not be on disk yet. Any thread may use it."""

    def __init__(self) -> None:
        self._names: dict[str, bool] = {}
        """Whether each is that of a sealed file."""
        self._hurried = False

    def fill(self, file: BinaryIO, data: bytes) -> bool:
        """Write the content and sync it. If a second file comes before `sync`, seal it instead and return True."""
        file.write(data)
        file.flush()
        hurried, self._hurried = self._hurried, True
        if sys.platform == "linux" and hurried and len(data) < LARGE:
            with suppress(OSError):  # Not every file system has extended attributes.
                os.setxattr(file.fileno(), _SEAL, b"%d %d" % (os.fstat(file.fileno()).st_mtime_ns, crc32(data)))
                return True
        os.fsync(file.fileno())
        return False

    def add(self, path: str, *, sealed: bool = False) -> None:
        self._names[path] = sealed
        if sealed and len(self._names) >= GROUP:
            names = self._names.copy()
            with suppress(OSError):  # It may be a stranger's. If it is ours, `sync` meets it too.
                for folder in {os.stat(folder).st_dev: folder for folder in set(map(os.path.dirname, names))}.values():
                    _with_open(folder, _syncfs)
                self._forget(names)

    def sync(self) -> None:
        names, self._hurried = self._names.copy(), False
        try:
            for path in {*(path for path, sealed in names.items() if sealed), *map(os.path.dirname, names)}:
                _fsync(path)
        except OSError:
            self._forget(dict.fromkeys(names, False))  # A second sync would report success, so the seals must stay.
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
            os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)  # The cache outlives a failed write.
            if os.fstat(file.fileno()).st_mtime_ns == sealed_at and crc32(file.read()) != checksum:
                return True
        self.add(path, sealed=True)
        return False

    def _forget(self, names: dict[str, bool]) -> None:
        for path, unseal in names.items():
            if self._names.pop(path, False) and unseal:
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
    import ctypes

    if ctypes.CDLL(None, use_errno=True).syncfs(descriptor):
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
