"""Finding the jobs in a user's file or module."""

import importlib
import importlib.util
import os
import sys
import traceback
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, redirect_stdout
from importlib.machinery import SourceFileLoader
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING, NoReturn

from runbook_core.contract.errors import DefinitionError, did_you_mean
from runbook_core.decide.masking import Masker, secret_values
from runbook_core.decide.symptoms import read_error

if TYPE_CHECKING:
    from runbook_core.runbook import Runbook

SOURCE = "FILE.py[:NAME]"


def load_job(source: str) -> "Runbook":
    book, *others = load_jobs(source)
    if others:
        names = ", ".join(each.name for each in (book, *others))
        raise DefinitionError(f"{source} defines {len(others) + 1} jobs: {names}. Name one, as in {source}:{book.name}")
    return book


def load_jobs(source: str) -> "list[Runbook]":
    """The job that `:NAME` means, by its own name or its variable's, or else all of them."""
    place, name = _split(source)
    module, found_at = _imported(place)
    variables = dict(_runbooks_in(module))
    books = list(dict.fromkeys(variables.values()))
    if not books:
        raise DefinitionError(f"{place} defines no job. It needs a Runbook(...) in a variable at its top level.")
    for book in books:
        book.source = f"{found_at}:{book.name}"
    if not name:
        return books
    known = variables | {book.name: book for book in books}
    if sum(book.name == name for book in books) > 1:
        raise DefinitionError(f"{place} defines two jobs named {name!r}. Rename one: they would share their records.")
    alike = {book for label, book in known.items() if label.casefold() == name.casefold()}
    if name not in known and len(alike) != 1:
        hint = did_you_mean(name, known) or f" It has: {', '.join(book.name for book in books)}."
        raise DefinitionError(f"{place} defines no job named {name!r}.{hint}")
    return [known.get(name) or alike.pop()]


def _split(source: str) -> tuple[str, str]:
    """Both a path and a job's name may hold a colon."""
    ends = [place for place, character in enumerate(f"{source}:") if character == ":"]
    end = next((end for end in ends if os.path.isfile(os.path.expanduser(source[:end]))), ends[0])
    return source[:end], source[end + 1 :].strip()


def _runbooks_in(module: ModuleType) -> "Iterator[tuple[str, Runbook]]":
    from runbook_core.runbook import Runbook

    for name, value in list(vars(module).items()):
        if isinstance(value, Runbook):
            yield name, value
        elif type(value) in (list, tuple, dict) and not name.startswith("__"):
            members = value.values() if isinstance(value, Mapping) else value
            yield from ((f"{name}[{book.name}]", book) for book in members if isinstance(book, Runbook))


def _imported(place: str) -> tuple[ModuleType, str]:
    """The module, and the words that find it again from any folder."""
    path = Path(place).expanduser().absolute()
    if path.is_file():
        with _as_users_code(place):
            return _import_file(path), os.path.normpath(path)
    if place.endswith(".py") or not all(part.isidentifier() for part in place.split(".")):
        if path.is_dir():
            raise DefinitionError(f"{place} is a folder. Name the file that defines the job.")
        nearest = did_you_mean(path.name, (file.name for file in path.parent.glob("*.py")))
        raise DefinitionError(f"There is no file {place!r}.{nearest}")
    _search_first(Path.cwd())
    with _as_users_code(place):
        module = importlib.import_module(place)
    file = getattr(module, "__file__", None)
    return module, file if file and _import_name(Path(file)) == (Path.cwd(), place) else place


def _import_name(path: Path) -> tuple[Path, str]:
    """The folder from which Python would import the file, and its dotted name there."""
    root, parts = path.parent, [] if path.name == "__init__.py" else [path.stem]
    while (root / "__init__.py").is_file() and root.name.isidentifier():
        root, parts = root.parent, [root.name, *parts]
    return root, ".".join(parts)


def _import_file(path: Path) -> ModuleType:
    root, name = _import_name(path)
    _search_first(root)
    if root != path.parent:
        sys.path.append(str(path.parent))
        if path.stem.isidentifier():
            return importlib.import_module(name)
    if name in sys.modules or name in sys.stdlib_module_names or not name.isidentifier():
        name = "_runbook_job"
    loader = SourceFileLoader(name, str(path))
    spec = importlib.util.spec_from_file_location(name, path, loader=loader)
    assert spec, "a loader was given"
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    loader.exec_module(module)
    return module


def _search_first(folder: Path) -> None:
    if str(folder) not in sys.path:
        sys.path.insert(0, str(folder))


@contextmanager
def _as_users_code(place: str) -> Iterator[None]:
    """Importing may print, fail or exit. It may not start a run, least of all under `check` or `--dry-run`."""
    from runbook_core.runbook import Runbook

    def refuse(*_: object, **__: object) -> NoReturn:
        raise DefinitionError('It runs the job when it is imported. Put that under `if __name__ == "__main__":`.')

    run, Runbook.run = Runbook.run, refuse  # type: ignore[method-assign]
    try:
        with redirect_stdout(sys.stderr):
            yield
    except (Exception, SystemExit) as error:
        raise DefinitionError(_failure(place, error)) from None
    finally:
        Runbook.run = run  # type: ignore[method-assign]


def _failure(place: str, error: BaseException) -> str:
    """It says where, but quotes no line of code, which may hold a secret."""
    if isinstance(error, ModuleNotFoundError) and f"{place}.".startswith(f"{error.name}."):
        nearest = did_you_mean(f"{place}.py", (file.name for file in Path.cwd().glob("*.py")))
        return f"There is no file or module {place!r}.{nearest or ' Name the Python file that defines the job.'}"
    mask = Masker(secret_values(os.environ))
    frames = [frame for frame in traceback.extract_tb(error.__traceback__) if frame.name == "<module>"]
    where = f" (line {frames[-1].lineno} of {frames[-1].filename})" if frames else ""
    if isinstance(error, SyntaxError):
        return mask(f"Can't import {place} (line {error.lineno} of {error.filename}): SyntaxError: {error.msg}")
    return f"Can't import {place}{where}: {read_error(error, mask).text.removeprefix('DefinitionError: ')}"
