"""An S3-compatible server on loopback."""

import itertools
import logging
import threading
import time
from urllib.request import ProxyHandler, Request, build_opener

from moto.server import create_backend_app
from werkzeug.serving import make_server


class S3Server:
    """moto, in a thread. `requests` holds the method, path and query of all that it was asked."""

    def __init__(self, latency=0):
        self._latency = latency
        self.requests = []
        self.refusal = None
        """Set to `(method, status)` to answer all requests of that method so, quoting what they carried."""
        self._app = create_backend_app("s3")
        self._one_at_a_time = threading.Lock()
        self._numbers = itertools.count(1)

    def __enter__(self):
        logging.getLogger("werkzeug").setLevel(logging.ERROR)
        self._server = make_server("127.0.0.1", 0, self._answer, threaded=True)
        self.endpoint = f"http://127.0.0.1:{self._server.port}"
        threading.Thread(target=self._server.serve_forever, daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()

    @property
    def options(self):
        """For `Files` and obstore. With explicit credentials, neither looks for any elsewhere."""
        return {
            "endpoint": self.endpoint,
            "region": "us-east-1",
            "access_key_id": "dummy-id",
            "secret_access_key": "dummy-secret",
            "client_options": {"allow_http": True},
        }

    def new_bucket(self):
        """The `s3://` URL of a new, empty bucket."""
        name = f"bucket-{self._server.port}-{next(self._numbers)}"
        build_opener(ProxyHandler({})).open(Request(f"{self.endpoint}/{name}", method="PUT")).close()
        return f"s3://{name}"

    def _answer(self, environ, start_response):
        method = environ["REQUEST_METHOD"]
        self.requests.append((method, environ["PATH_INFO"], environ["QUERY_STRING"]))
        time.sleep(self._latency)
        if self.refusal and self.refusal[0] == method:
            environ["wsgi.input"].read(int(environ.get("CONTENT_LENGTH") or 0))
            start_response(self.refusal[1], [])
            return [f"{environ.get('HTTP_AUTHORIZATION')} {environ.get('HTTP_X_AMZ_SECURITY_TOKEN')}".encode()]
        # moto checks If-None-Match and stores in two steps. The lock makes them one, as they are in S3.
        with self._one_at_a_time:
            return self._app(environ, start_response)
