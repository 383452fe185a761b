"""Real SIGKILLs: nothing is lost and nothing is doubled."""

import itertools
import signal

import pytest

from tests.support.crashes import Site, crash_at_point, start, storm


@pytest.fixture(params=["sqlite", "postgres"])
def new_url(request):
    if request.param == "sqlite":
        return lambda folder: f"sqlite:///{folder}/ledger.db"
    cluster = request.getfixturevalue("postgres")
    return lambda folder: cluster.new_database()


def test_kills_at_random_moments(new_url):
    tally = storm(40, new_url)
    assert (tally["kills"], tally["duplicated"], tally["lost"]) == (40, 0, 0)


@pytest.mark.parametrize("victim", ["first run", "reconcile-only run", "retry"])
def test_a_crash_before_and_after_every_commit_and_write(new_url, tmp_path, victim):
    for point in itertools.count():
        (folder := tmp_path / str(point)).mkdir()
        site = Site(folder, new_url(folder), items=2)
        if victim != "first run":
            start(crash_at_point, site, "first", 9).join()
            site = site.later()
            assert len(site.effects()) == 1
        process = start(crash_at_point, site, "first" if victim == "retry" else "second", point)
        process.join()
        tally = site.later().converge()
        assert (tally["duplicated"], tally["lost"], tally["released"]) == (0, 0, 0), f"at point {point}"
        if process.exitcode != -signal.SIGKILL:
            break
    assert (process.exitcode, point >= 8) == (0, True)
