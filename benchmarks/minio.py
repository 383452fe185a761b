"""A real S3 server on loopback. moto would time itself: it spends as long on a HEAD as on a PUT, one at a time."""

import os
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import boto3
from botocore.config import Config

from tests.support.postgres import free_port

BUCKET = "benchmark"


@contextmanager
def minio() -> Iterator[dict[str, Any]]:
    """Gives the options for `Files` and obstore. It needs `minio` on the PATH."""
    address, user, password = f"127.0.0.1:{free_port()}", "benchmark", "benchmark-secret"
    settings = {"MINIO_ROOT_USER": user, "MINIO_ROOT_PASSWORD": password, "MINIO_UPDATE": "off", "MINIO_BROWSER": "off"}
    with tempfile.TemporaryDirectory() as folder:
        command = [
            "minio",
            "server",
            "--quiet",
            "--certs-dir",
            f"{folder}/certs",
            "--address",
            address,
            f"{folder}/data",
        ]
        with subprocess.Popen(command, env=os.environ | settings) as server:
            try:
                time.sleep(1)
                boto3.Session(user, password, region_name="us-east-1").client(
                    "s3", endpoint_url=f"http://{address}", config=Config(retries={"max_attempts": 8}, proxies={})
                ).create_bucket(Bucket=BUCKET)
                yield {
                    "endpoint": f"http://{address}",
                    "region": "us-east-1",
                    "access_key_id": user,
                    "secret_access_key": password,
                    "client_options": {"allow_http": True},
                }
            finally:
                server.terminate()
