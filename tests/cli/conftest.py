import sys

import pytest

from tests.support.desk import Desk


@pytest.fixture(autouse=True)
def no_import_outlives_its_test(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    yield
    for name, module in list(sys.modules.items()):
        if str(tmp_path) in str(getattr(module, "__dict__", {}).get("__file__")):
            del sys.modules[name]


@pytest.fixture
def desk(tmp_path):
    (folder := tmp_path / "my jobs").mkdir()
    return Desk(folder, folder / "ledger.db")


@pytest.fixture
def any_desk(tmp_path, ledger_url):
    return Desk(tmp_path, ledger_url)
