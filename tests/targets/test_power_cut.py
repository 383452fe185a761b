"""Local files on a real ext4 file system, which is shut down as a power cut would leave it."""

import errno
import fcntl
import os
import resource
import shutil
import struct
import subprocess
from contextvars import copy_context
from pathlib import Path
from types import SimpleNamespace

import pytest

from runbook_core import Files, Runbook
from runbook_core.targets import durability
from tests.support.world import Killed
from tests.targets.pieces import piece

SHUTDOWN = 0x8004587D
KEEP_JOURNAL, LOSE_JOURNAL = 1, 2
PATHS = ["{period}/{item}.csv", "{item}/{period}.csv"]


class Disk:
    def __init__(self, folder):
        self.image, self.root = folder / "disk.img", folder / "disk"
        self.root.mkdir()
        subprocess.run(["mkfs.ext4", "-q", "-b4096", "-I256", "-N4096", self.image, "64M"], check=True)

    def mount(self):
        return subprocess.run(["mount", "-o", "loop,commit=600", self.image, self.root]).returncode == 0

    def unmount(self):
        subprocess.run(["umount", self.root], check=True)

    def cut_power(self, journal):
        """With the journal kept, the disk has every name, and only the content that was synced."""
        descriptor = os.open(self.root, os.O_RDONLY)
        fcntl.ioctl(descriptor, SHUTDOWN, struct.pack("I", journal))
        os.close(descriptor)

    def reboot(self):
        self.unmount()
        durability.unsynced.reset()
        assert self.mount()

    def files(self):
        return {path: path.read_text() for path in self.root.rglob("*.csv*")}


@pytest.fixture
def disk(tmp_path):
    if os.geteuid() or not Path("/dev/loop-control").exists() or not (disk := Disk(tmp_path)).mount():
        pytest.skip("mounting a disk image needs root and a loop device")
    yield disk
    disk.unmount()
    durability.unsynced.reset()


def content(item_id):
    return f"{item_id}\n" * 500


def exporter(world, root, path):
    book = Runbook("usage", schedule="0 2 * * *")
    book.items(lambda: world.ids)

    @book.output(target=Files(root / "exports/usage", path))
    def export(item, period):
        world.call("export", item, period)
        return content(item.id)

    return book


def whole(world, root, path):
    return {root / "exports/usage" / path.format(item=item, period="2026-03-01"): content(item) for item in world.ids}


@pytest.mark.parametrize("path", PATHS)
@pytest.mark.parametrize("count", [1, 20, 150])
def test_what_a_run_reported_outlasts_a_power_cut(world, disk, path, count):
    world.count_items(count)
    assert world.night(exporter(world, disk.root, path)).counts.done == count
    disk.cut_power(LOSE_JOURNAL)
    disk.reboot()
    assert disk.files() == whole(world, disk.root, path)


@pytest.mark.parametrize("path", PATHS)
@pytest.mark.parametrize("journal", [KEEP_JOURNAL, LOSE_JOURNAL])
@pytest.mark.parametrize("successor", ["engine-run", "a new run"])
def test_files_that_a_power_cut_tore_are_delivered_again(world, disk, monkeypatch, path, journal, successor):
    def cut_at_item_90(step, item, date):
        if item == "90":
            disk.cut_power(journal)
            return Killed()
        return None

    monkeypatch.setattr("runbook_core.run.holder.GROUP_SECONDS", 60)  # So that some files are sure to be unsynced.
    world.count_items(100)
    world.fault = cut_at_item_90
    assert world.one_pass(exporter(world, disk.root, path)) is None
    disk.reboot()
    expected = whole(world, disk.root, path)
    intact = {name for name, text in disk.files().items() if text == expected.get(name)}
    assert 0 < len(intact) < 89
    assert journal == LOSE_JOURNAL or len(disk.files()) == 89

    world.heal()
    world.clock.sleep(120)
    book = exporter(world, disk.root, path)
    if (report := world.one_pass(book, successor)).status == "reconcile_only":
        assert report.counts.done == len(intact)
        report = world.run(book)
    assert (report.status, len(world.tried())) == ("success", 100 - len(intact))
    assert disk.files() == expected


def test_files_that_cant_be_synced_are_not_recorded(world, disk, monkeypatch):
    def fail_at_the_last(step, item, date):
        if item == "10":
            disk.cut_power(KEEP_JOURNAL)

    monkeypatch.setattr("runbook_core.run.holder.GROUP_SECONDS", 60)
    world.fault = fail_at_the_last
    report = world.one_pass(exporter(world, disk.root, PATHS[0]), last=True)
    assert (report.status, report.counts.done) == ("aborted", 0)
    assert "could not be synced to disk" in report.cause


@pytest.mark.parametrize("path", PATHS)
def test_a_finished_run_leaves_no_seal(world, tmp_path, path):
    world.count_items(durability.GROUP + 10)
    world.night(exporter(world, tmp_path, path))
    assert not any(os.listxattr(name) for name in whole(world, tmp_path, path))


def test_a_file_that_someone_edited_after_a_crash_is_left_alone(world, tmp_path, monkeypatch):
    monkeypatch.setattr("runbook_core.run.holder.GROUP_SECONDS", 60)
    world.break_items(9, error=Killed())
    assert world.one_pass(exporter(world, tmp_path, PATHS[0])) is None
    edited = tmp_path / "exports/usage/2026-03-01/5.csv"
    assert os.listxattr(edited)
    edited.write_text("edited")
    os.utime(edited, (0, edited.stat().st_mtime + 1))
    world.heal()
    world.clock.sleep(120)
    assert world.one_pass(exporter(world, tmp_path, PATHS[0])).status == "success"
    assert (world.tried(), edited.read_text()) == (["9", "10"], "edited")
    assert not any(os.listxattr(name) for name in whole(world, tmp_path, PATHS[0]))


def test_files_on_blocks_that_cant_be_written_never_count_as_delivered(world, disk, tmp_path):
    """The image moves to a full tmpfs and gets a hole, which is then a few bad blocks."""
    (memory := tmp_path / "memory").mkdir()
    disk.unmount()
    subprocess.run(["mount", "-t", "tmpfs", "-o", "size=64M", "none", memory], check=True)
    try:
        disk.image = Path(shutil.copyfile(disk.image, memory / "disk.img"))
        subprocess.run(["fallocate", "-l64M", disk.image], check=True)
        subprocess.run(["fallocate", "--punch-hole", "-o12M", "-l64K", disk.image], check=True)
        (memory / "filler").write_bytes(bytes(64 << 10))
        assert disk.mount()
        world.count_items(3500)
        assert "could not be synced" in world.one_pass(exporter(world, disk.root, PATHS[0])).cause
        (memory / "filler").unlink()
        disk.reboot()
        world.clock.sleep(120)
        assert world.one_pass(exporter(world, disk.root, PATHS[0])).status == "success"
        assert disk.files() == whole(world, disk.root, PATHS[0])
    finally:
        subprocess.run(["umount", "--lazy", memory], check=True)


def test_files_inside_a_users_own_target_are_synced_too(world, disk):
    files = Files(disk.root / "exports/usage", PATHS[0])
    book = Runbook("usage", schedule="0 2 * * *")
    book.items(lambda: world.ids)
    target = SimpleNamespace(existing=files.existing, write=files.write)
    book.output(lambda item: content(item.id), name="export", target=target)
    assert world.night(book).counts.done == 10
    disk.cut_power(LOSE_JOURNAL)
    disk.reboot()
    assert disk.files() == whole(world, disk.root, PATHS[0])


def test_without_extended_attributes_each_file_is_synced_and_no_backlog_builds(disk, monkeypatch):
    def unsupported(*_):
        raise OSError(errno.ENOTSUP, "not supported")

    monkeypatch.setattr(os, "setxattr", unsupported)
    files = Files(disk.root, PATHS[1])
    locations = [files.write(piece(str(number)), "whole") for number in range(200)]
    assert len(durability.unsynced._names) < durability.GROUP
    disk.cut_power(KEEP_JOURNAL)
    disk.reboot()
    assert disk.files() == dict.fromkeys(map(Path, locations), "whole")


def test_a_process_that_is_out_of_descriptors_still_syncs(disk):
    sync, files = durability.unsynced.barrier(), Files(disk.root, PATHS[0])
    locations = [files.write(piece(str(number)), "whole") for number in range(5)]
    limits = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (0, limits[1]))
    try:
        sync()
    finally:
        resource.setrlimit(resource.RLIMIT_NOFILE, limits)
    disk.cut_power(LOSE_JOURNAL)
    disk.reboot()
    assert disk.files() == dict.fromkeys(map(Path, locations), "whole")


def test_a_group_on_one_disk_does_not_stand_for_the_names_on_another(disk, tmp_path):
    sync = durability.unsynced.barrier()
    large = Files(disk.root, PATHS[1]).write(piece("large"), "x" * durability.LARGE)
    for number in range(durability.GROUP):
        Files(tmp_path / "elsewhere", PATHS[0]).write(piece(str(number)), "small")
    disk.cut_power(LOSE_JOURNAL)
    sync()
    disk.reboot()
    assert list(disk.files()) == [Path(large)]


def test_a_failed_sync_stops_only_the_pass_that_wrote_the_file(disk):
    def write():
        sync = durability.unsynced.barrier()
        for name in "ab":
            Files(disk.root, PATHS[0]).write(piece(name), "whole")
        return sync

    bystanders_sync, writers_sync = durability.unsynced.barrier(), copy_context().run(write)
    disk.cut_power(LOSE_JOURNAL)
    bystanders_sync()
    with pytest.raises(OSError, match="Input/output error"):
        writers_sync()
