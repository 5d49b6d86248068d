import re
import socket
import stat
from pathlib import Path
from urllib.parse import urlencode

import pytest

from tests.support import mails
from tests.support.daemon import Daemon
from tests.support.http import TOKEN, Client

PRIVATE = mails.message("ham", 500, extra="confidential")


def log_in(daemon, token=TOKEN, **form):
    return Client(daemon, None).request("/login", urlencode({"token": token} | form))


def browser_like(daemon, token=TOKEN):
    client = Client(daemon, None)
    client.headers["Cookie"] = log_in(daemon, token).headers["Set-Cookie"].partition(";")[0]
    return client


@pytest.mark.parametrize("token", [None, "wrong", TOKEN[:-1], " ", "é"])
def test_without_the_token_there_is_no_data_and_no_learning(daemon, client, arrive, token):
    key = arrive(PRIVATE)
    before = client.api("status")
    stranger = Client(daemon, token)
    pages = ["/", "/uncertain", "/model", f"/messages/{key}", "/nowhere", "/health/../model"]
    answers = [stranger.request(path) for path in pages]
    answers.append(stranger.request(f"/messages/{key}/feedback", "label=spam"))
    assert all('type="password"' in answer.text for answer in answers)
    answers += [stranger.request(path) for path in ("/metrics", "/api/status", "/api/decisions")]
    answers += [stranger.request(f"/api/{name}", PRIVATE) for name in ("classify", "feedback")]
    assert {answer.status for answer in answers} == {401}
    assert not any(re.search("confidential|office.example", answer.text) for answer in answers)
    assert client.api("status") == before


def test_health_is_open_and_metrics_take_the_token(daemon, client):
    assert Client(daemon, None).request("/health").json["status"] == "ok"
    assert "mailfilter_labels" in client.request("/metrics").text


def test_the_cookie_is_not_the_token_and_cannot_be_prolonged(daemon):
    assert "Set-Cookie" not in log_in(daemon, "wrong").headers
    cookie = log_in(daemon).headers["Set-Cookie"]
    assert "HttpOnly" in cookie
    assert "SameSite=Lax" in cookie
    assert TOKEN not in cookie
    client = browser_like(daemon)
    assert client.request("/").status == 200
    client.headers["Cookie"] = client.headers["Cookie"].replace("=", "=9")
    assert client.request("/").status == 401


def test_the_cookie_alone_changes_nothing(daemon, client, arrive):
    key = arrive(mails.message("ham", 501))
    before = client.api("status")["corrections"]
    victim = browser_like(daemon)
    path = f"/messages/{key}/feedback"
    assert victim.request(path, "label=ham").status == 403
    assert victim.request(path, "label=ham&form_key=guess").status == 403
    assert victim.request("/api/feedback", "", label="ham", id=key).status == 403
    assert victim.request(path, label="ham").status == 405
    assert client.request(path, "label=ham", {"Sec-Fetch-Site": "cross-site"}).status == 403
    assert client.api("status")["corrections"] == before
    form_key = re.search(r'name="form_key" value="(\w+)"', victim.request("/").text)[1]
    assert victim.request(path, f"label=ham&form_key={form_key}").status == 303
    assert client.api("status")["corrections"] == before + 1


def test_logging_out_ends_that_session_on_every_worker_and_no_other(daemon):
    leaving, staying = browser_like(daemon), browser_like(daemon)
    assert leaving.request("/logout", "").status == 303
    assert {leaving.request("/").status for _ in range(20)} == {401}
    assert staying.request("/").status == 200
    assert leaving.request("/logout", "").status == 303


def test_guessing_tokens_is_throttled_but_one_stale_token_is_not(tmp_path):
    with Daemon(tmp_path / "site.db", "web", workers=1, web_token=TOKEN) as daemon:
        logged_in = browser_like(daemon)
        assert {Client(daemon, "stale").request("/metrics").status for _ in range(30)} == {401}
        guesses = [Client(daemon, f"guess {n}").request("/api/status") for n in range(12)]
        assert [answer.status for answer in guesses] == [401] * 9 + [429] * 3
        assert 0 < int(guesses[-1].headers["Retry-After"]) <= 60
        assert log_in(daemon).status == 429
        assert logged_in.request("/").status == 200


@pytest.mark.parametrize(
    "back", ["//x.invalid", "/\\x.invalid", "https://x.invalid", "/\t/x.invalid", "/\r\nA: b"]
)
def test_a_login_leads_only_to_our_own_pages(daemon, back):
    assert log_in(daemon, back=back).headers["Location"] == "/"
    assert log_in(daemon, back="/?sender=a").headers["Location"] == "/?sender=a"


def test_a_bare_daemon_makes_a_token_keeps_it_and_drops_idle_clients(tmp_path):
    with Daemon(tmp_path / "site.db", "web", workers=2) as first:
        file = Path(first.wait_for(r"token for the review page is in (\S+)")[0])
        token = file.read_text().strip()
        assert len(token) >= 32
        assert token not in first.log
        assert stat.S_IMODE(file.stat().st_mode) == 0o600
        assert {Client(first, token).request("/model").status for _ in range(20)} == {200}
        assert "No mail has come through yet" in Client(first, token).request("/").text
    with Daemon(tmp_path / "site.db", "web", workers=1, client_timeout=1) as second:
        assert Client(second, token).request("/uncertain").status == 200
        with socket.create_connection(("127.0.0.1", second.port("web")), timeout=60) as idle:
            idle.sendall(b"GET / HT")
            assert idle.recv(100) == b""
