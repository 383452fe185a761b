"""A real `dagster dev`: daemon, webserver and code servers, driven through GraphQL as the UI drives them."""

import json
import os
import signal
import subprocess
import sys
import time
import urllib.request
from collections import Counter
from contextlib import suppress
from pathlib import Path

import dagster as dg

from runbook_core import load_report
from tests.support.postgres import free_port

EXAMPLE = Path(__file__).parents[2] / "examples/dagster_project"
DEADLINE_SECONDS = 480
SETTINGS = {
    "telemetry": {"enabled": False},
    "nux": {"enabled": False},
    "run_retries": {"enabled": True, "max_retries": 0},
    "run_queue": {"max_concurrent_runs": -1, "dequeue_interval_seconds": 1},
    "code_servers": {"local_startup_timeout": DEADLINE_SECONDS},
}


class Daemon:
    def __init__(self, home, shared_ledger):
        self.home, self.shared_ledger, self.port = home, shared_ledger, free_port()
        self.url = f"http://127.0.0.1:{self.port}"

    def __enter__(self):
        cases = {"relative_path": str(Path(__file__).with_name("deployed.py")), "location_name": "cases"}
        (self.home / "workspace.yaml").write_text(json.dumps({"load_from": [{"python_file": cases}]}))
        (self.home / "dagster.yaml").write_text(json.dumps(SETTINGS))
        self.instance = dg.DagsterInstance.from_config(str(self.home))
        environment = {
            **os.environ,
            "DAGSTER_HOME": str(self.home),
            "DAGSTER_GRPC_TIMEOUT_SECONDS": str(DEADLINE_SECONDS),
            # Each run and step is a new process, and compiling Dagster would be most of its work.
            "PYTHONDONTWRITEBYTECODE": "",
            "PYTHONPYCACHEPREFIX": str(self.home / "bytecode"),
            "CASES": str(self.home),
            "SHARED_LEDGER": self.shared_ledger,
            "RUNBOOK_LEDGER": str(self.home / "example.db"),
            "USAGE_EXPORTS": str(self.home / "exports"),
        }
        command = [sys.executable, "-m", "dagster", "dev", "--host", "127.0.0.1", "--port", str(self.port)]
        command += ["-w", "workspace.yaml", "-w", EXAMPLE / "workspace.yaml"]
        with (self.home / "log").open("w") as log:
            self._process = subprocess.Popen(
                command, cwd=self.home, env=environment, stdout=log, stderr=log, start_new_session=True
            )
        try:
            self.until(self._loaded, "the code locations")
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        self._process.send_signal(signal.SIGINT)
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(20)
        with suppress(ProcessLookupError):
            os.killpg(self._process.pid, signal.SIGKILL)
        self._process.wait()
        self.instance.dispose()

    def until(self, look, what):
        deadline = time.monotonic() + DEADLINE_SECONDS
        while not (found := look()):
            if time.monotonic() > deadline or self._process.poll() is not None:
                raise TimeoutError(f"Gave up waiting for {what}.\n{(self.home / 'log').read_text()[-3000:]}")
            time.sleep(1)
        return found

    def ask(self, query, **variables):
        body = json.dumps({"query": query, "variables": variables}).encode()
        request = urllib.request.Request(f"{self.url}/graphql", body, {"Content-Type": "application/json"})
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request) as response:
            answer = json.load(response)
        assert not answer.get("errors"), answer
        return next(iter(answer["data"].values()))

    def launch(self, job, tags=None, run_config=None):
        selector = {"repositoryLocationName": "cases", "repositoryName": "__repository__", "jobName": job}
        metadata = {"tags": [{"key": key, "value": value} for key, value in (tags or {}).items()]}
        launched = self.ask(
            "mutation ($p: ExecutionParams!) { launchRun(executionParams: $p) "
            "{ __typename ... on LaunchRunSuccess { run { runId } } ... on Error { message } } }",
            p={"selector": selector, "executionMetadata": metadata, "runConfigData": run_config or {}},
        )
        assert "run" in launched, launched
        return launched["run"]["runId"]

    def terminate(self, run_id):
        self.ask("mutation ($id: String!) { terminateRun(runId: $id) { __typename } }", id=run_id)

    def ended(self, run_id):
        self.until(lambda: self.instance.get_run_by_id(run_id).is_finished, f"the end of run {run_id}")
        return self.instance.get_run_by_id(run_id).status.value

    def instigator(self, name):
        return next((each for each in self.instance.all_instigator_state() if each.instigator_name == name), None)

    def count(self, run_id, event_type):
        return len(self.instance.all_logs(run_id, of_type=dg.DagsterEventType[event_type]))

    def _loaded(self):
        with suppress(OSError):
            entries = self.ask(
                "{ workspaceOrError { ... on Workspace { locationEntries { loadStatus "
                "locationOrLoadError { ... on PythonError { message cause { message } } } } } } }"
            )["locationEntries"]
            assert not any(entry["locationOrLoadError"] for entry in entries), entries
            return [entry["loadStatus"] for entry in entries] == ["LOADED"] * 2
        return False


class Case:
    """One job of deployed.py."""

    def __init__(self, daemon, name):
        self.daemon, self.name, self.folder = daemon, name, daemon.home / name
        self.ledger = daemon.shared_ledger if name.startswith("shard") else self.folder / "ledger.db"

    def set(self, flag):
        (self.folder / flag).touch()

    def clear(self, flag):
        (self.folder / flag).unlink()

    def launch(self, **tags):
        return self.daemon.launch(f"{self.name}_by_hand", tags=tags)

    def launch_and_hold(self, item="4"):
        """Returns once that item is written, and its call hangs."""
        self.set(f"hold-{item}")
        run_id = self.launch()
        self.during(run_id, (self.folder / "holding").exists, f"item {item}")
        return run_id

    def during(self, run_id, look, what):
        """Wait for something that the run does before it ends."""
        self.daemon.until(lambda: look() or self.daemon.instance.get_run_by_id(run_id).is_finished, what)
        assert look(), f"The run ended before {what}:\n{self.daemon.instance.all_logs(run_id)[-3:]}"

    def calls(self):
        """Each call's item, process and parent process."""
        file = self.folder / "calls"
        return [line.split() for line in file.read_text().splitlines()] if file.exists() else []

    def kill(self, item="4", *, parent=False):
        _, step, worker = next(call for call in self.calls() if call[0] == item)
        for process in [worker] * parent + [step]:
            os.kill(int(process), signal.SIGKILL)
        self.clear(f"hold-{item}")

    def writes(self):
        """How many outputs were written once, how many twice, and so on."""
        return dict(Counter(Counter((self.folder / "writes").read_text().split()).values()))

    def runs(self, job):
        return self.daemon.instance.get_runs(dg.RunsFilter(job_name=f"{self.name}_{job}"))[::-1]

    def report(self):
        return load_report(self.name, ledger=self.ledger)

    def materializations(self, suffix=""):
        found = self.daemon.instance.fetch_materializations(dg.AssetKey(self.name + suffix), 100, ascending=True)
        return [record.asset_materialization for record in found.records]

    def observations(self):
        found = self.daemon.instance.fetch_observations(dg.AssetKey(self.name), 100, ascending=True)
        return [record.asset_observation for record in found.records]
