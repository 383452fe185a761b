import io
import os
import signal
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from runbook_core.contract.target import ExclusiveTarget
from runbook_core.targets.files import Files
from tests.targets.pieces import ODD_IDS, piece, processes, race

NOBODY = 65534
LARGE = 32 << 20


@pytest.fixture
def root(tmp_path):
    return tmp_path / "my exports %41 #1"


@pytest.fixture
def files(root):
    return Files(root, "{item}/{period}.csv")


def stored(folder):
    return {str(path) for path in folder.rglob("*") if not path.is_dir()}


def test_a_file_gets_its_natural_name_and_is_never_replaced(files, root):
    location = files.write(piece("ATL"), "first")
    assert isinstance(files, ExclusiveTarget)
    assert location == files.write(piece("ATL"), "second") == f"{root}/ATL/2027-01-02.csv"
    assert stored(root) == {location}
    assert Path(location).read_text() == "first"
    assert files.existing([piece("ATL"), piece("137")]) == {piece("ATL").key: location}


@pytest.mark.parametrize("path", ["{item}/{period}.csv", "{period}/{item}", "{item}/{job}-{period}-{item}.csv"])
def test_odd_ids_neither_collide_nor_escape(root, path):
    files = Files(root, path)
    pieces = [piece(item, "2027-01-02T03:00Z") for item in ODD_IDS]
    locations = {each.key: files.write(each, ascii(each.key)) for each in pieces}
    assert files.existing(pieces) == locations
    assert stored(root.parent) == stored(root) == set(locations.values())
    assert all(Path(location).read_text() == ascii(key) for key, location in locations.items())


def test_every_kind_of_content_is_stored_byte_for_byte(files, tmp_path):
    data = "é\r\n".encode()
    source = tmp_path / "source"
    source.write_bytes(data)
    just_filled = io.BytesIO()
    just_filled.write(data)
    with source.open("rb") as opened:
        contents = ["é\r\n", data, bytearray(data), source, opened, just_filled, iter(["é", b"\r\n"]), ["é\r\n"]]
        for number, content in enumerate(contents):
            assert Path(files.write(piece(str(number)), content)).read_bytes() == data


def test_an_empty_file_is_a_delivery(files):
    location = files.write(piece("a"), "")
    assert files.existing([piece("a")]) == {piece("a").key: location}


@pytest.mark.parametrize(
    ("content", "cause"), [(None, "returned None"), (7, "int"), ({"a": "b"}, "dict"), ({"a"}, "set"), (["a", 1], "int")]
)
def test_other_content_is_refused_and_leaves_nothing(files, root, content, cause):
    with pytest.raises(TypeError, match=cause):
        files.write(piece("a"), content)
    assert not root.exists()


def test_a_source_that_fails_midway_leaves_nothing(files, root):
    def chunks():
        yield "header"
        raise ConnectionError("gone")

    with pytest.raises(ConnectionError, match="gone"):
        files.write(piece("a"), chunks())
    assert not root.exists()


def test_asking_creates_nothing(files, root):
    assert files.existing([piece("a")]) == {}
    assert not root.exists()


def test_a_folder_that_may_not_be_read_is_not_taken_for_empty(files, root):
    files.write(piece("a"), "x")
    root.chmod(0)
    user = os.geteuid()
    os.seteuid(user or NOBODY)
    try:
        with pytest.raises(PermissionError):
            files.existing([piece("a")])
    finally:
        os.seteuid(user)
        root.chmod(0o700)


def test_a_folder_in_the_place_of_a_file_is_no_delivery(files, root):
    (root / "a/2027-01-02.csv").mkdir(parents=True)
    assert files.existing([piece("a")]) == {}
    with pytest.raises(FileExistsError, match="not a file"):
        files.write(piece("a"), "x")


@pytest.mark.parametrize("path", ["{item}/{period}", "{period}/{item}"])
@pytest.mark.parametrize(("first", "second"), [("ATL", "atl"), ("\u00e9", "e\u0301")])
def test_ids_that_the_file_system_folds_together_fail_loudly(root, monkeypatch, path, first, second):
    """A link that listings hide plays the folding file system: one entry answers to both names."""
    files = Files(root, path)
    location = Path(files.write(piece(first), "first"))
    entry = location if location.name == first else location.parent
    entry.with_name(second).symlink_to(entry)
    listdir = os.listdir
    monkeypatch.setattr(os, "listdir", lambda folder: [name for name in listdir(folder) if name != second])

    assert files.existing([piece(first), piece(second)]) == {piece(first).key: str(location)}
    with pytest.raises(FileExistsError, match="differs only in case"):
        files.write(piece(second), "second")
    assert files.write(piece(first), "again") == str(location)
    assert location.read_text() == "first"


def test_racing_processes_leave_one_whole_file_for_each_item(files, root):
    contents = [letter * 200_000 for letter in "abcd"]
    race(files, contents, [f"item-{number}" for number in range(100)])
    assert len(stored(root)) == 100
    assert all(Path(path).read_text() in contents for path in stored(root))


def test_racing_threads_all_get_the_location(files, root):
    with ThreadPoolExecutor(8) as pool:
        locations = set(pool.map(lambda number: files.write(piece(f"i{number // 8}"), "x"), range(800)))
    assert len(locations) == 100
    assert locations == stored(root)


def write_large_files(files):
    for number in range(20):
        files.write(piece(f"i{number}"), b"x" * LARGE)


def test_a_killed_writer_leaves_no_half_file_and_its_successor_tidies_up(root):
    files = Files(root, "{item}-{period}")
    root.mkdir()
    writer = processes.Process(target=write_large_files, args=(files,))
    writer.start()
    try:
        while not (half_written := freeze_midway(writer, root)):
            assert writer.is_alive()
    finally:
        writer.kill()
        writer.join()
    victim = piece(half_written.name.partition("-")[0])
    assert files.existing([victim]) == {}
    assert Path(files.write(victim, "whole")).read_text() == "whole"
    assert not half_written.exists()


def freeze_midway(writer, root):
    """Stop the writer if it has an unfinished file, and return that."""
    for staged in root.glob("*#1"):
        os.kill(writer.pid, signal.SIGSTOP)
        os.waitpid(writer.pid, os.WUNTRACED)
        if staged.exists() and not Path(str(staged).removesuffix("#1")).exists():
            return staged
        os.kill(writer.pid, signal.SIGCONT)
    return None
