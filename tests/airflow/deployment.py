"""A real Airflow on PostgreSQL: API server, scheduler, Dag processor and, on request, Celery workers."""

import json
import os
import secrets
import subprocess
import time
from contextlib import suppress

import httpx
import psutil

from tests.airflow.settings import AIRFLOW, environment
from tests.airflow.stage import Stage
from tests.support.postgres import free_port

PATIENCE_SECONDS = 300
USERS = {"admin": "admin", "viewer": "viewer", "outsider": "viewer", "no-logs": "viewer"}


def until(condition, what, patience=PATIENCE_SECONDS):
    """The first true value of `condition()`."""
    deadline = time.monotonic() + patience
    while not (value := condition()):
        assert time.monotonic() < deadline, f"Gave up waiting for {what}."
        time.sleep(0.5)
    return value


def kill_tree(pid):
    """SIGKILL a process that we started, with all that it started, as the loss of its machine would."""
    with suppress(psutil.NoSuchProcess):
        root = psutil.Process(pid)
        root.suspend()
        for process in [root, *root.children(recursive=True)]:
            with suppress(psutil.NoSuchProcess):
                process.kill()


class Deployment:
    """`ledger` is its Connection `runbook_default`."""

    def __init__(self, home, postgres, dags, **settings):
        self.home, self.ledger = home, postgres.new_database()
        self.url = f"http://127.0.0.1:{free_port()}"
        self.password = secrets.token_hex()
        database, broker = (postgres.new_database().replace("://", "+psycopg://") for _ in range(2))
        defaults = {
            "core__dags_folder": dags,
            "core__executor": "LocalExecutor,CeleryExecutor",
            "core__parallelism": 8,
            "core__dags_are_paused_at_creation": False,
            "core__execution_api_server_url": f"{self.url}/execution/",
            "core__auth_manager": "tests.airflow.auth.PerDagAuthManager",
            "core__simple_auth_manager_users": ",".join(f"{name}:{role}" for name, role in USERS.items()),
            "core__simple_auth_manager_passwords_file": home / "passwords.json",
            "database__sql_alchemy_conn": database,
            "api__base_url": self.url,
            "api__host": "127.0.0.1",
            "api__port": self.url.rpartition(":")[2],
            "api_auth__jwt_secret": secrets.token_hex(64),
            "celery__broker_url": f"sqla+{broker}",
            "celery__result_backend": f"db+{broker}",
            "celery__sync_parallelism": 1,
            "celery__operation_timeout": 60,
            "celery__worker_enable_remote_control": False,
            "dag_processor__min_file_process_interval": 3600,
            "dag_processor__dag_file_processor_timeout": PATIENCE_SECONDS,
            "dag_processor__stale_dag_threshold": 3600,
            "scheduler__task_instance_heartbeat_timeout": 30,
            "scheduler__task_instance_heartbeat_timeout_detection_interval": 2,
            "workers__min_heartbeat_interval": 2,
            "workers__execution_api_timeout": 60,
        }
        self._environment = environment(home, **{**defaults, **settings})
        self._processes = {}
        self._api = httpx.Client(base_url=f"{self.url}/api/v2", timeout=120, trust_env=False)

    def __enter__(self):
        try:
            self._start()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        for name in list(self._processes):
            self.kill(name)
        self._api.close()

    def start_worker(self, name, slots=2):
        """It has a disk of its own, in that `MACHINE_DISK` names a folder which no other process is told of."""
        if name not in self._processes:
            (disk := self.home / name).mkdir(exist_ok=True)
            options = ["--skip-serve-logs", "--without-mingle", "--without-gossip", "--concurrency", str(slots)]
            pid_file = disk / f"{secrets.token_hex(4)}.pid"
            self._spawn(name, "celery", "worker", *options, "--pid", pid_file, MACHINE_DISK=str(disk), C_FORCE_ROOT="1")

    def worker_of(self, pid):
        ancestors = {process.pid for process in psutil.Process(pid).parents()}
        return next(name for name, process in self._processes.items() if process.pid in ancestors)

    def kill(self, name):
        if process := self._processes.pop(name, None):
            kill_tree(process.pid)
            process.wait()

    def token(self, user):
        login = {"username": user, "password": self.password}
        return self._api.post(f"{self.url}/auth/token", json=login).raise_for_status().json()["access_token"]

    def call(self, method, path, **body):
        response = self._api.request(method, path, json=body or None)
        assert response.is_success, f"{method} {path}: {response.status_code} {response.text}"
        return response.json()

    def stage(self, dag_id):
        return Stage(dag_id, self.home / "stage")

    def trigger(self, dag_id, **body):
        run = self.call("POST", f"/dags/{dag_id}/dagRuns", **{"logical_date": None, **body})
        return DagRun(self, dag_id, run["dag_run_id"])

    def command(self, *words):
        subprocess.run([AIRFLOW, *words], env=self._environment, check=True, capture_output=True)

    def runs(self, dag_id):
        found = self.call("GET", f"/dags/{dag_id}/dagRuns?order_by=id")["dag_runs"]
        return [DagRun(self, dag_id, run["dag_run_id"]) for run in found]

    def _start(self):
        (self.home / "passwords.json").write_text(json.dumps(dict.fromkeys(USERS, self.password)))
        self._spawn("migrate", "db", "migrate")
        assert self._processes["migrate"].wait() == 0, (self.home / "migrate.log").read_text()
        del self._processes["migrate"]
        self._spawn("api-server", "api-server")
        self._spawn("dag-processor", "dag-processor")
        until(self._health, "the API server")
        self._api.headers["Authorization"] = f"Bearer {self.token('admin')}"
        url = httpx.URL(self.ledger)
        place = {"host": url.host, "port": url.port, "login": url.username, "schema": url.path[1:]}
        extra = json.dumps({"sslmode": "prefer"})
        self.call("POST", "/connections", connection_id="runbook_default", conn_type="postgres", extra=extra, **place)
        self._spawn("scheduler", "scheduler", "--skip-serve-logs")
        until(lambda: self._health()["scheduler"]["status"] == "healthy", "the scheduler")
        until(self._has_dags, "the Dags to be parsed")

    def _health(self):
        for name, process in self._processes.items():
            assert process.poll() is None, (self.home / f"{name}.log").read_text()
        with suppress(httpx.ConnectError):
            return self._api.get("/monitor/health").json()

    def _has_dags(self):
        assert self.call("GET", "/importErrors")["import_errors"] == []
        return self.call("GET", "/dags")["dags"]

    def _spawn(self, name, *words, **variables):
        with (self.home / f"{name}.log").open("a") as log:
            self._processes[name] = subprocess.Popen(
                [AIRFLOW, *map(os.fspath, words)],
                env={**self._environment, **variables},
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
            )


class DagRun:
    def __init__(self, airflow, dag_id, run_id):
        self._airflow, self.dag_id, self.run_id = airflow, dag_id, run_id
        self.path = f"/dags/{dag_id}/dagRuns/{run_id}"

    def details(self):
        return self._airflow.call("GET", self.path)

    def ended(self, patience=PATIENCE_SECONDS):
        """Its state, once that is final."""
        until(lambda: self.details()["state"] in ("success", "failed"), f"{self.path} to end", patience)
        return self.details()["state"]

    def instances(self, task_id):
        return self._airflow.call("GET", f"{self.path}/taskInstances?task_id={task_id}")["task_instances"]

    def task(self, task_id="export"):
        [instance] = self.instances(task_id)
        return instance

    def reaches(self, state, task_id="export"):
        until(lambda: self.task(task_id)["state"] == state, f"{self.dag_id}.{task_id} to be {state}")

    def clear(self, task_id="export"):
        body = {"dag_run_id": self.run_id, "task_ids": [task_id], "only_failed": False, "include_downstream": True}
        self._airflow.call("POST", f"/dags/{self.dag_id}/clearTaskInstances", dry_run=False, **body)

    def logs(self, task_id="export"):
        folder = self._airflow.home / "logs" / f"dag_id={self.dag_id}" / f"run_id={self.run_id}" / f"task_id={task_id}"
        return "".join(file.read_text() for file in sorted(folder.rglob("*.log")))
