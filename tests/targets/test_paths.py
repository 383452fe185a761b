import re
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from runbook_core.contract.errors import DefinitionError
from runbook_core.targets.files import Files
from runbook_core.targets.template import file_token


def address(files, job="usage", output="export", version=1, dated=True):
    return files.address(job, output, version, dated)


@pytest.mark.parametrize(
    ("path", "cause"),
    [
        ("{itme}/{period}", "Did you mean 'item'?"),
        ("{item}/{date}", "Did you mean 'period'?"),
        ("{item.id}/{period}", "unknown placeholder {item.id}"),
        ("{}/{period}", "unknown placeholder {}"),
        ("{item:.3}/{period}", "format spec"),
        ("{item!r}/{period}", "format spec"),
        ("{item}/{period", "brace"),
        ("{{item}}/{period}", "brace"),
        ("/srv/{item}/{period}", "absolute"),
        ("s3://bucket/{item}/{period}", "absolute"),
        ("../{item}/{period}", "'..'"),
        ("{item}\\{period}", "not every store"),
        ("{item}/{period}/", "names no file"),
        ("{period}.csv", "no {item}"),
        ("{item}.csv", "no {period}"),
        ("{period}/{item}{version}", "nothing separates {item} from {version}"),
        ("{period}/{item}" + "x" * 100, "too little room"),
    ],
)
def test_a_bad_template_is_refused_with_its_cause(path, cause):
    with pytest.raises(DefinitionError, match=re.escape(cause)):
        address(Files("exports", path))


def test_a_second_version_needs_a_place_in_the_path():
    with pytest.raises(DefinitionError, match="version 2"):
        address(Files("exports", "{item}/{period}"), version=2)


def test_a_queue_needs_no_period():
    assert address(Files("/srv", "{item}.csv"), dated=False) == "/srv/{item}.csv"


@pytest.mark.parametrize("path", ["{period}/{item}_{output}.csv", "{period}/{output}_{item}.csv"])
def test_a_name_beside_the_id_may_not_hold_their_separator(path):
    """Item `a_daily` of `total` and item `a` of `daily_total` would share a file."""
    assert "total" in address(Files("exports", path), output="total")
    with pytest.raises(DefinitionError, match="ambiguous"):
        address(Files("exports", path), output="daily_total")


@pytest.mark.parametrize(
    ("root", "options", "cause"),
    [
        ("", {}, "folder or a URL"),
        (None, {}, "folder or a URL"),
        ("ftp://me:hunter2@host/x", {}, "ftp://"),
        ("s3://me:hunter2@bucket/x", {}, "credentials"),
        ("az://box/x?sig=hunter2", {}, "credentials"),
        ("s3:///x", {}, "s3://bucket/prefix"),
        (Path("s3://bucket/x"), {}, "one slash"),
        ("exports", {"paht": "{item}"}, "Did you mean 'path'?"),
    ],
)
def test_a_bad_root_is_refused_without_its_secret(root, options, cause):
    with pytest.raises(DefinitionError, match=re.escape(cause)) as refusal:
        Files(root, **options)
    assert "hunter2" not in str(refusal.value)


def test_all_spellings_of_a_place_have_one_address(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HOME", str(tmp_path))
    roots = ["usage", "usage/", "./x/../usage", "~/usage", tmp_path / "usage", (tmp_path / "usage").as_uri()]
    spellings = [Files(root, "{item}/{period}") for root in roots]
    spellings += [Files(".", "usage//./{item}/{period}"), Files(".", "{job}/{item}/{period}")]
    monkeypatch.chdir("/")
    assert set(map(address, spellings)) == {f"{tmp_path}/usage/{{item}}/{{period}}"}
    assert address(Files("S3://b//x/", "{item}/{period}")) == address(Files("s3://b", "x/{item}/{period}"))


def test_the_default_path_keeps_jobs_outputs_and_versions_apart():
    changes = [{}, {"job": "other"}, {"output": "other"}, {"version": 2}, {"dated": False}]
    assert len({address(Files("exports"), **change) for change in changes}) == len(changes)


@settings(derandomize=True, max_examples=300, deadline=None)
@given(st.sets(st.text("%2EF./#~ é\0", max_size=4) | st.text(max_size=300), min_size=2))
def test_no_two_ids_share_a_name_and_each_name_is_safe(ids):
    names = set(map(file_token, ids))
    assert len(names) == len(ids)
    assert all(re.fullmatch(rb"[^./\0#][^/\0#]{0,159}", name.encode()) for name in names)


def test_names_never_change_since_that_would_deliver_again():
    names = {"ATL": "ATL", "São Paulo": "São Paulo", "a.b@c": "a.b@c", "..": "%2E%2E", "a/b#1": "a%2Fb%231"}
    assert {item: file_token(item) for item in names} == names
    assert file_token("x" * 161) == "x" * 126 + "%~fdb7f3c40645e79ca4c5d1638753243c"


def test_defining_a_target_imports_no_store_library():
    script = """
import pickle, sys
from runbook_core.targets.files import Files
from runbook_core.targets.table import Table
targets = pickle.loads(pickle.dumps([Files("x"), Files("s3://b/x"), Table("postgres://127.0.0.1/x", "t")]))
repr(targets), targets[0].address("j", "o", 1, True), targets[1].address("j", "o", 1, True)
print(sorted({"obstore", "sqlalchemy"} & set(sys.modules)))
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "[]\n"
