"""The target that stores each piece as a file."""

import os
from collections.abc import Mapping, Sequence
from typing import Any
from urllib.parse import unquote

from runbook_core.contract.errors import DefinitionError, did_you_mean
from runbook_core.contract.target import Piece
from runbook_core.targets.bucket import Bucket
from runbook_core.targets.content import as_bytes
from runbook_core.targets.folder import Folder
from runbook_core.targets.template import PathTemplate

DEFAULT_PATH = "{job}/{output}/v{version}/{period}/{item}"
_BUCKET_SCHEMES = ("s3", "gs", "az")


class Files:
    """One file for each piece, in a local folder or under an `s3://`, `gs://` or `az://` URL.

    A file is created only if it is absent, whole or not at all. `options` go to obstore's `from_url`.
    """

    def __init__(self, root: str | os.PathLike[str], path: str = DEFAULT_PATH, **options: Any) -> None:
        self._template = PathTemplate(path)
        self._place = _place(root, self._template, options)

    @property
    def path(self) -> str:
        return self._template.text

    def __repr__(self) -> str:
        return f"Files({self._place.base!r}, path={self.path!r})"

    def address(self, job: str, output: str, version: int, dated: bool) -> str:
        return self._place.base + self._template.pattern(job, output, version, dated)

    def existing(self, pieces: Sequence[Piece]) -> Mapping[str, str]:
        paths = {piece.key: self._template.path(piece) for piece in pieces}
        present = self._place.present(list(paths.values()))
        return {key: self._place.base + path for key, path in paths.items() if path in present}

    def write(self, piece: Piece, content: Any) -> str:
        path = self._template.path(piece)
        self._place.create(path, as_bytes(content))
        return self._place.base + path


def _place(root: str | os.PathLike[str], template: PathTemplate, options: Mapping[str, Any]) -> Folder | Bucket:
    text = os.fspath(root) if isinstance(root, os.PathLike) else root
    if not isinstance(text, str) or not text.strip() or "\0" in text:
        raise DefinitionError(f"The root of Files must be a folder or a URL, not {root!r}.")
    scheme, is_url, rest = text.strip().partition("://")
    scheme = scheme.lower()
    if is_url and scheme != "file":
        return _bucket(scheme, rest, options)
    if is_url and not rest.startswith("/"):
        raise DefinitionError("A file:// root needs an absolute path, as in 'file:///srv/exports'.")
    if text.lower().startswith(tuple(f"{known}:/" for known in _BUCKET_SCHEMES)):
        raise DefinitionError("The root of Files is a URL with one slash, as a Path makes it. Give it as text.")
    if options:
        name = next(iter(options))
        raise DefinitionError(f"A local folder takes no option {name!r}.{did_you_mean(name, ['path'])}")
    return Folder(os.path.abspath(os.path.expanduser(unquote(rest) if is_url else text)), template.item_depths)


def _bucket(scheme: str, rest: str, options: Mapping[str, Any]) -> Bucket:
    """No message quotes the URL, which may hold a secret."""
    if scheme not in _BUCKET_SCHEMES:
        raise DefinitionError(f"Files can't write to {scheme}:// URLs, only to a folder, s3://, gs:// or az://.")
    name, _, prefix = rest.partition("/")
    if "@" in name or ":" in name or "?" in rest:
        raise DefinitionError("The root of Files holds credentials, a port or a query. Pass these as keywords instead.")
    folders = [folder for folder in prefix.split("/") if folder not in ("", ".")]
    if not name or ".." in folders:
        raise DefinitionError(f"The root of Files must read {scheme}://bucket/prefix, with no '..'.")
    return Bucket(f"{scheme}://{name}", "/".join(folders), options)
