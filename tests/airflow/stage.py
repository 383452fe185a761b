"""The outside world of one test's Dag, in files, so that the test and the task's processes share it."""

import json
import os
import time
from collections import Counter
from pathlib import Path
from typing import NamedTuple
from urllib.parse import quote


class Entry(NamedTuple):
    what: str
    pid: int
    at: float


class Stage:
    """Building one does no I/O, so a Dag's file may."""

    def __init__(self, name, root=None):
        self.folder = Path(root or os.environ["STAGE_ROOT"], name)

    def accounts(self):
        return range(1, self.setting("count", 3) + 1)

    def uploaded(self, key):
        return self._path(f"file {key}").exists()

    def upload(self, item, key):
        """Like most real uploads, it doesn't mind overwriting."""
        self.note("calls", item.id)
        if self._take(f"cue {item.id}") or self.setting("hold"):
            self._hang()
        if self.setting("slow") in (os.getpid(), "all"):
            time.sleep(self.setting("pause", 0.3))
        if item.id in self.setting("broken", []):
            raise PermissionError(f"the bucket of account {item.id} rejects our credential")
        self._path(f"file {key}").touch()
        self.note("uploads", key)

    def hang_at(self, item_id):
        """The next call for this item blocks until it is interrupted or `go` is set."""
        self._path(f"cue {item_id}").touch()

    def set(self, **settings):
        for name, value in settings.items():
            draft = self._path(f"draft {name}")
            draft.write_text(json.dumps(value))
            draft.replace(self._path(name))

    def setting(self, name, default=None):
        path = self._path(name)
        return json.loads(path.read_text()) if path.exists() else default

    def note(self, log, what):
        with self._path(f"{log}.log").open("a") as file:
            file.write(json.dumps([what, os.getpid(), time.time()]) + "\n")

    def entries(self, log):
        path = self._path(f"{log}.log")
        lines = path.read_text().split("\n")[:-1] if path.exists() else []
        return [Entry(*json.loads(line)) for line in lines]

    def noted(self, log):
        return [entry.what for entry in self.entries(log)]

    def uploads(self):
        """How often each key was uploaded."""
        return Counter(self.noted("uploads"))

    def _hang(self):
        self.note("hung", None)
        try:
            while not self.setting("go"):
                time.sleep(0.1)
        finally:
            self.note("woken", None)

    def _take(self, name):
        try:
            self._path(name).unlink()
        except FileNotFoundError:
            return False
        return True

    def _path(self, name):
        self.folder.mkdir(exist_ok=True)
        return self.folder / quote(name, safe=" ")
