"""Pieces and writer processes for the targets' tests."""

import multiprocessing

from runbook_core.contract.keys import escape_id, key_suffix
from runbook_core.contract.target import Piece

ODD_IDS = [
    *(".", "..", "../../up", "/etc/x", "a/b", "a%2Fb", "a\\b", "a|b", "%", "a#1", "a?b", "a+b", "{item}", "~"),
    *("a", "A", "a ", " a", "a.", "a b", "a\n", "\0", "\ud800", "\udc00", "\x1b[31m", "'; drop table usage; --"),
    *("東京", "\u00e9", "e\u0301", "a\u200c", "x" * 512, "x" * 511 + "y", "😀" * 512, "/" * 512),
]

# Not fork: obstore's threads would not survive it.
processes = multiprocessing.get_context("spawn")


def piece(item, period="2027-01-02", job="usage", output="export", version=1):
    return Piece(job, item, period, output, version, escape_id(item) + key_suffix(period, output, version))


def race(target, contents, items):
    """Have one process for each content write every item, all at the same moment."""
    barrier = processes.Barrier(len(contents), timeout=60)
    writers = [processes.Process(target=_write_all, args=(target, content, items, barrier)) for content in contents]
    for writer in writers:
        writer.start()
    for writer in writers:
        writer.join()
    assert [writer.exitcode for writer in writers] == [0] * len(writers)


def _write_all(target, content, items, barrier):
    for item in items:
        barrier.wait()
        location = target.write(piece(item), content)
        assert target.existing([piece(item)]) == {piece(item).key: location}
