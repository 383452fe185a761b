"""Files in an object store."""

import os
import re
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache, cached_property
from itertools import chain, islice
from typing import TYPE_CHECKING, Any

from runbook_core.contract.errors import DefinitionError

if TYPE_CHECKING:
    from obstore.store import ObjectStore

_CONCURRENT_HEADS = 64
# A listing brings 1,000 names a request. It is given up once it has cost about as much as asking for each name.
_LISTED_PER_PATH = 20
_SECRET_OPTION = re.compile(r"secret|token|key|password", re.IGNORECASE)
_SIGNATURE = re.compile(r"(?<=[?&]sig=)[^&\s\"]+")
_first_process = cache(os.getpid)


class Bucket:
    """Creates objects under a prefix, by conditional put."""

    def __init__(self, url: str, prefix: str, options: Mapping[str, Any]) -> None:
        self._url = url
        self._prefix = f"{prefix}/" if prefix else ""
        self._options = options
        self.base = f"{url}/{self._prefix}"

    @property
    def _store(self) -> "ObjectStore":
        if _first_process() != os.getpid():
            raise DefinitionError(
                "This process was forked from one that had used a bucket, and obstore would hang in it. "
                "Start it with multiprocessing's 'spawn' or 'forkserver' method."
            )
        return self._client

    @cached_property
    def _client(self) -> "ObjectStore":
        from obstore.store import from_url

        return from_url(self._url, **self._options)

    def present(self, paths: Sequence[str]) -> set[str]:
        if not paths:
            return set()
        with self._secrets_masked():
            sizes, complete = self._list_shared_folder(paths)
            found = {path for path in paths if sizes.get(path)}
            # A listing shows the marker of a folder `a/` as an empty file `a`.
            unsure = [path for path in paths if path not in found and (path in sizes or not complete)]
            with ThreadPoolExecutor(_CONCURRENT_HEADS) as pool:
                found.update(path for path, held in zip(unsure, pool.map(self._holds, unsure), strict=True) if held)
            return found

    def create(self, path: str, data: bytes) -> None:
        from obstore.exceptions import AlreadyExistsError

        with self._secrets_masked():
            try:
                self._store.put(self._prefix + path, data, mode="create")
            except AlreadyExistsError:
                # S3 also answers so while a rival's put is in flight, and that may yet fail.
                if not self._holds(path):
                    raise

    def _list_shared_folder(self, paths: Sequence[str]) -> tuple[dict[str, int], bool]:
        """Sizes by path, and whether the listing covered all the paths.

        Something is always listed, if only the nothing below one file: HEAD can't tell a missing bucket from a
        missing file.
        """
        folders = {path.rpartition("/")[0] for path in paths}
        shared = len(folders) == 1 and len(paths) > 1
        limit = _LISTED_PER_PATH * len(paths)
        pages = self._store.list(self._prefix + (folders.pop() if shared else paths[0]), chunk_size=min(limit, 1000))
        listed = islice(chain.from_iterable(pages), limit)
        sizes = [(entry["path"].removeprefix(self._prefix), entry["size"]) for entry in listed]
        return dict(sizes), shared and len(sizes) < limit

    def _holds(self, path: str) -> bool:
        try:
            self._store.head(self._prefix + path)
        except FileNotFoundError:
            return False
        return True

    @contextmanager
    def _secrets_masked(self) -> Iterator[None]:
        """The store's errors quote the request's URL and the server's answer. Their type is kept as evidence."""
        try:
            yield
        except Exception as error:
            message = _SIGNATURE.sub("***", str(error))
            for name, value in {**self._options, **(self._options.get("config") or {})}.items():
                if value and isinstance(value, str) and _SECRET_OPTION.search(name):
                    message = re.sub(rf"(?<!\w){re.escape(value)}(?!\w)", "***", message)
            if message != str(error):
                error.args = (message,)
            raise
