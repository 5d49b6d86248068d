"""A plain HTTP client that follows no redirect and knows no proxy."""

import json
from contextlib import closing
from http.client import HTTPConnection, HTTPMessage
from typing import NamedTuple
from urllib.parse import urlencode

from tests.support.daemon import wait_until

TOKEN = "token-of-the-test"


class Answer(NamedTuple):
    status: int
    headers: HTTPMessage
    text: str

    @property
    def json(self):
        return json.loads(self.text)


class Client:
    """Of a Daemon's web listener."""

    def __init__(self, daemon, token=TOKEN):
        self.port = daemon.port("web")
        self.headers = {"Authorization": f"Bearer {token}"} if token else {}

    def request(self, path, body=None, headers=None, **query):
        """POST if there is a body, else GET. A dict is sent as JSON."""
        headers = self.headers | (headers or {})
        if isinstance(body, dict):
            body, headers["Content-Type"] = json.dumps(body), "application/json"
        path += f"?{urlencode(query)}" if query else ""
        with closing(HTTPConnection("127.0.0.1", self.port, timeout=120)) as connection:
            connection.request("GET" if body is None else "POST", path, body, headers)
            response = connection.getresponse()
            return Answer(response.status, response.headers, response.read().decode())

    def api(self, name, body=None, **query):
        answer = self.request(f"/api/{name}", body, **query)
        assert answer.status == 200, answer.text
        return answer.json

    def wait_until_stored(self):
        """Until every decision that was made so far is in the database."""
        wait_until(lambda: not self.api("decisions", limit=1)["notices"])
